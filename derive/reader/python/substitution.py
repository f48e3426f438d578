"""Forward and back substitution, written out as the textbook's loop, for a matrix of any size.

Each turn reads what earlier turns wrote, so this is no running sum. It is recognised by its spelling instead,
and read as the triangular solve that it is. On a dataset, the loop itself is followed.
"""

import ast
import re

import numpy as np

from derive.reader.arrays import linalg, shapes
from derive.reader.arrays.array import Array, whole
from derive.reader.arrays.values import LOST
from derive.reader.entries.sizes import is_fixed, length, linear
from derive.reader.python.expressions import evaluate
from derive.reader.python.objects import External, Scope

COUNT = r"(?P<count>\w+|len\(\w+\)|\w+\.shape\[-?\d\])"
FORWARD = (rf"range\({COUNT}\)",)
BACKWARD = (rf"range\({COUNT} - 1, -1, -1\)", rf"reversed\(range\({COUNT}\)\)")
STEP = r"(?P<unknowns>\w+)\[{i}\] = \((?P<right>\w+)\[{i}\] - (?P<known>.+)\) / (?P<matrix>\w+)\[{i}, {i}\]"
PRODUCTS = (
    "{} @ {}",
    "{}.dot({})",
    "np.dot({}, {})",
    "torch.dot({}, {})",
    "np.sum({} * {})",
    "({} * {}).sum()",
)
MODULES = {"np": External("numpy"), "torch": External("torch")}


def solve_by_substitution(loop: ast.For, scope: Scope) -> bool:
    """Have the effect of the loop, if it is one of these."""
    match loop:
        case ast.For(ast.Name(i), _, [ast.Assign([ast.Subscript()], ast.BinOp(op=ast.Div()))], []):
            over = ast.unparse(loop.iter)
        case _:
            return False
    step = re.fullmatch(STEP.format(i=i), ast.unparse(loop.body[0]).replace("][", ", "))
    order = next(filter(None, (re.fullmatch(pattern, over) for pattern in FORWARD + BACKWARD)), None)
    if not step or not order or not _has_usual_names(loop, scope):
        return False
    lower = order.re.pattern in FORWARD
    transposed = _spellings(step["matrix"], step["unknowns"], i, order["count"], lower).get(step["known"])
    if transposed is None or {i, "j"} & {step["matrix"], step["unknowns"], step["right"], order["count"]}:
        return False
    matrix, right, unknowns, count = (
        evaluate(ast.copy_location(ast.parse(text, mode="eval").body, loop), scope)
        for text in (step["matrix"], step["right"], step["unknowns"], order["count"])
    )
    if not _fit(matrix, right, unknowns) or linear(whole(count)) != linear(length(unknowns.axes[0])):
        return False
    unknowns.write(linalg.solve(linalg.triangle(shapes.swap(matrix) if transposed else matrix, lower), right))
    scope.bind(i, LOST)
    return True


def _spellings(matrix: str, unknowns: str, i: str, count: str, lower: bool) -> dict[str, bool]:
    """Ways to write the sum over the unknowns found so far, and whether each reads a column of the matrix."""
    found, indices = (f":{i}", f"range({i})") if lower else (f"{i} + 1:", f"range({i} + 1, {count})")
    spellings: dict[str, bool] = {}
    for transposed, entry in ((False, f"{matrix}[{i}, {{}}]"), (True, f"{matrix}[{{}}, {i}]")):
        texts = [product.format(entry.format(found), f"{unknowns}[{found}]") for product in PRODUCTS]
        texts += [f"sum(({entry.format('j')} * {unknowns}[j] for j in {indices}))"] * (i != "j")
        spellings |= dict.fromkeys(texts, transposed)
    return spellings


def _has_usual_names(loop: ast.For, scope: Scope) -> bool:
    for name in {node.id for node in ast.walk(loop) if isinstance(node, ast.Name)}:
        if name in ("range", "reversed", "sum") and scope.owner(name):
            return False
        if name in MODULES and not ((owner := scope.owner(name)) and owner.names[name] == MODULES[name]):
            return False
    return True


def _fit(matrix: object, right: object, unknowns: object) -> bool:
    """The size is a symbol, and writing the unknowns disturbs nothing that is still to be read."""
    if not (isinstance(matrix, Array) and isinstance(right, Array) and isinstance(unknowns, Array)):
        return False
    others = (matrix,) if right is unknowns else (matrix, right)
    return (
        unknowns.is_float
        and unknowns.ndim == 1
        and not is_fixed(*unknowns.axes)
        and (matrix.axes, right.axes) == (unknowns.axes * 2, unknowns.axes)
        and not any(np.shares_memory(unknowns.store, other.store) for other in others)
    )
