"""A torch or NumPy solver with weights, ridge or standard errors: one QR of scaled, centred, stacked rows."""

from collections.abc import Iterator

from derive.codegen.arrays import TORCH, Library, define
from derive.program.model import Features, Model

POWERS = "x = {module}.stack([x**k for k in range(1, DEGREE + 1)], {axis}=-1)"
# The columns of a polynomial about a centre, and how the `rows` of their result become those for powers of x.
SHIFTED_POWERS = (
    ["x = x - centre", POWERS],
    [
        "# Horner's scheme turns the powers of x - centre into powers of x.",
        "for start in range(DEGREE):",
        "    for k in reversed(range(start, DEGREE)):",
        "        rows[k] = rows[k] - centre * rows[k + 1]",
    ],
)
RAW_POWERS = (
    [
        "# The penalty is on the powers of x itself. These are x**k - centre**k, with no cancellation.",
        "powers = [x - centre]",
        "for k in range(1, DEGREE):",
        "    powers.append(x * powers[-1] + centre**k * powers[0])",
        "x = {module}.stack(powers, {axis}=-1)",
    ],
    ["for k in range(1, DEGREE + 1):", "    rows[0] = rows[0] - centre**k * rows[k]"],
)


def functions(intercept: bool, features: Features, library: Library, edition: int) -> list[str]:
    """`by_qr` and what it calls. With `features.ridge` it takes any penalty, as further rows."""
    solving = [
        "Q, R = {module}.linalg.qr(x)",
        "R = unless_dependent(R, offsets, x.shape[-2])",
        "return " + library.triangular_solve.format(matrix="R", right="Q.mT @ y", upper=True) + ", R",
    ]
    inputs = ("x", "y", *["weights"] * features.weights, *["penalty", "target"] * features.ridge)
    summary = "The parameters as a column, for x of (..., n, p), and y and any weights of (..., n, 1)."
    if features.ridge:
        summary += " The penalty is the sum of the squares of penalty @ coefficients - target."
    if features.stderr:
        summary += " Beside it is a matrix whose product with its transpose is their covariance."
    return [
        define(name, names, results, words, [line.format(**vars(library)) for line in lines], library.array)
        for name, names, results, words, lines in (
            ("solve", ("x", "y", "offsets"), 2, "Plain least squares, and the R of its QR.", solving),
            ("by_qr", inputs, 1, summary, _statements(intercept, features, edition)),
        )
    ]


def _statements(intercept: bool, features: Features, edition: int) -> Iterator[str]:
    rows = "{axis}=-2, {keep}=True"

    def mean(name: str) -> str:
        return f"(weights * {name}).sum({rows}) / total" if features.weights else f"{name}.mean({rows})"

    if intercept:
        yield f"total = weights.sum({rows})" if features.weights else "total = x.shape[-2]"
        yield from (f"centre = {mean('x')}", f"mean_y = {mean('y')}", "x, y = x - centre, y - mean_y")
        if edition == 1:
            yield f"x = x - {mean('x')}"
        else:
            yield from (f"left_x = {mean('x')}  # the rounding error of the centre", f"left_y = {mean('y')}")
            yield "x, y, centre, mean_y = x - left_x, y - left_y, centre + left_x, mean_y + left_y"
    if features.weights:
        yield "x, y = {module}.sqrt(weights) * x, {module}.sqrt(weights) * y"
    if features.ridge:
        yield "# Each member of a batch gets the rows of the penalty."
        yield "x = {concatenate}([x, penalty + {module}.zeros_like(x[..., :1, :])], {axis}=-2)"
        yield "y = {concatenate}([y, target + {module}.zeros_like(y[..., :1, :])], {axis}=-2)"
    offsets = "centre * total**0.5" if intercept else "0 * x[..., :1, :]"
    yield f"slopes, {'R' if features.stderr else '_'} = solve(x, y, {offsets})"
    solution = "{concatenate}([mean_y - centre @ slopes, slopes], {axis}=-2)" if intercept else "slopes"
    if not features.stderr:
        yield f"return {solution}"
        return
    count = f"(weights > 0).sum({rows})" if features.weights else "x.shape[-2]"
    yield f"rss = ((y - x @ slopes) ** 2).sum({rows})"
    yield f"freedom = {{module}}.zeros_like(rss) + {count} - x.shape[-1]" + " - 1" * intercept
    yield "sigma = {module}.sqrt(rss / {module}.where(freedom > 0, freedom, {module}.nan))"
    yield "spread = sigma * {module}.linalg.inv(R)"
    if intercept:
        yield "top = {concatenate}([sigma / total**0.5, -centre @ spread], {axis}=-1)"
        yield "spread = {concatenate}([top, {concatenate}([0 * slopes, spread], {axis}=-1)], {axis}=-2)"
    yield f"return {{concatenate}}([{solution}, spread], {{axis}}=-1)"


def results(features: Features) -> str:
    """The last statement of `fit`, given what `by_qr` returned."""
    return (
        "return result[..., 0]" + ", {module}.sqrt((result[..., 1:] ** 2).sum({axis}=-1))" * features.stderr
    )


def body_of_fit(model: Model, features: Features, library: Library, edition: int) -> list[str]:
    """The statements of `fit` that follow its checks."""
    lines, is_shifted = [], model.degree > 1 and model.intercept and (edition > 1 or not features.ridge)
    powers, unshifting = RAW_POWERS if features.ridge else SHIFTED_POWERS
    if features.weights:
        lines.append("weights = {module}.where(weights >= 0, weights, {module}.nan)")
    if is_shifted:
        mean = "(weights * x).sum({axis}=-1, {keep}=True) / weights.sum({axis}=-1, {keep}=True)"
        lines += [f"centre = {mean if features.weights else 'x.mean({axis}=-1, {keep}=True)'}", *powers]
    elif model.degree > 1:
        lines.append(POWERS)
    else:
        lines += ["x = x[..., None]"] if model.predictors == 1 else ["if x.ndim == 1:", "    x = x[:, None]"]
    arguments = ["x", "y[..., None]", *["weights[..., None]"] * features.weights]
    if features.ridge:
        like = ", dtype=x.dtype, device=x.device" * (library is TORCH)
        lines.append(f"penalty = ridge**0.5 * {{module}}.eye(x.shape[-1]{like})")
        arguments += ["penalty", "0 * penalty[:, :1]"]
    lines.append(f"result = by_qr({', '.join(arguments)})")
    if is_shifted:
        lines += [
            "rows = [result[..., k, :] for k in range(DEGREE + 1)]",
            *unshifting,
            "result = {module}.stack(rows, {axis}=-2)",
        ]
    return [line.format(**vars(library)) for line in (*lines, results(features))]
