"""The functions with which a torch or NumPy solver turns data down. Each returns its first argument or NaN.

None branches on a value, so the solver still compiles as one graph. The verifier knows them by their text: a
released one must stay readable, so to change one, add a new one beside it.
"""

from derive.codegen.arrays import Library

FLOATS = {
    "np": '''\
def floats(values: np.ndarray) -> np.ndarray:
    """In float64. A date or a duration would turn into a count of whatever unit it is stored in."""
    values = np.asarray(values)
    if values.dtype.kind in "mM":
        raise TypeError("dates and durations have no unit here; divide by one, like np.timedelta64(1, 's')")
    return np.asarray(values, dtype=np.float64)
''',
    "torch": '''\
def floats(values: torch.Tensor) -> torch.Tensor:
    """Integers could wrap around, and dates would depend on the unit that they are stored in."""
    if not (isinstance(values, torch.Tensor) and values.is_floating_point()):
        raise TypeError("the data must be floating point tensors; convert integers with .double()")
    return values
''',
}
UNLESS_CONSTANT = '''\
def unless_constant(s_xx: {array}, x: {array}, mean_x: {array}) -> {array}:
    """NaN where x varies by no more than its own rounding."""
    rounding = 2 * {module}.finfo(x.dtype).eps * mean_x
    varies = (x != x[..., :1]).any({axis}=-1, {keep}=True) & (s_xx > x.shape[-1] * rounding**2)
    return {module}.where(varies, s_xx, {module}.nan)
'''
UNLESS_DEPENDENT = '''\
def unless_dependent(R: {array}, offsets: {array}, rows: int) -> {array}:
    """NaN where the earlier columns leave no more of some column than rounding error.

    R is from the QR of the columns, and `offsets` are the lengths of what centring took from them.
    """
    is_regular = (R.diagonal(0, -2, -1) != 0).all({axis}=-1)[..., None, None]
    inverse = {module}.linalg.inv({module}.where(is_regular, R, {module}.nan))
    eps = {module}.finfo(R.dtype).eps
    growth = min(16 + rows / 16, 2 / eps**0.5)  # of the error of QR, which is worst where values repeat
    noise = eps * (growth * abs(R).sum({axis}=-2, {keep}=True) + 2 * abs(offsets))
    return {module}.where((noise @ abs(inverse) < 1).all({axis}=-1, {keep}=True), R, {module}.nan)
'''


def guards(library: Library) -> dict[str, str]:
    """The source of each, by its name."""
    return {
        "floats": FLOATS[library.module],
        "unless_constant": UNLESS_CONSTANT.format(**vars(library)),
        "unless_dependent": UNLESS_DEPENDENT.format(**vars(library)),
    }
