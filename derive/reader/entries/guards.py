"""Tells a guard on degenerate data from any other test.

A guard compares a spread with zero or with a tolerance. A spread keeps one sign on ordinary data, and fades
as x or y becomes constant, as the fit becomes perfect, or as the rows dwindle to one. Samples decide this,
and they decide only what may be stated as an extra condition. Both sides of any other test must be proved.
"""

import random
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from derive import algebra
from derive.algebra import Expr
from derive.algebra.exact import Evaluator
from derive.reader.entries.cells import Cell, Row, expression, indices, select
from derive.reader.entries.exact import sign
from derive.reader.entries.samples import vanishes
from derive.reader.run import current

WEIGHTS, RIDGE = algebra.column("w"), algebra.scalar("λ")  # always positive
TINY, HUGE = Fraction(1, 10**4), 10**7  # a constant beyond these is a tolerance
LARGEST_FACTOR = 100  # a spread's formula holds no larger constant
FADED, HAIR = Fraction(1, 10**7), Fraction(1, 10**25)  # of a spread, when the data is a hair from degenerate
DEGENERATE = ("x is 0", "x is 1", "y is 0", "y is x", "y is -x", "one row")
OF_RANK = ("det", "cond")


def usual_sign(test: str, left: Cell, right: Cell, of_all: bool) -> int | None:
    """The sign of left - right on ordinary data, if `left test right` is a guard.

    With `of_all`, the test asks whether all entries are zero or small at once, so their signs do not matter.
    """
    free = indices(left, right)
    gap = expression(left - right, *free)
    for side, other, direction in ((right, left, 1), (left, right, -1)):
        e = expression(other, *indices(other))
        if isinstance(side, Fraction) and side >= HUGE and "cond" in _functions_in(e):
            return -direction
        if _is_tiny(expression(side, *indices(side))):
            # A gap that vanishes identically, as in a test of symmetry, is within any tolerance.
            return -direction if vanishes(other) else direction if _spread_sign(e, of_all) == 1 else None
        if side == 0 and test in (("<", ">=") if direction > 0 else (">", "<=")) and _spread_sign(1 - e) == 1:
            return direction if _one_sign(e) == 1 else None  # such as R² < 0, which rounding alone causes
    if vanishes(left - right):
        return 0
    return _spread_sign(gap, of_all and test in ("==", "!="))


def _functions_in(e: Expr) -> set[str]:
    symbols = set(algebra.symbols(e))
    return {name for ((name, *_), _), symbol in current().unknowns.items() if symbol in symbols}


def _spread_sign(e: Expr, any_signs: bool = False) -> int | None:
    if _functions_in(e) & set(OF_RANK):
        return 1 if all(map(_functions_in, algebra.symbols(e))) and not _has_offset(e) else None
    for ((name, *_), (argument, *_)), symbol in reversed(current().unknowns.items()):
        if name in ("max", "min", "abs") and symbol in algebra.symbols(e):
            stand_in = argument if name == "abs" else _like_an_extreme(name, argument)
            e = algebra.substitute(e, {symbol: stand_in}) if stand_in.shape == symbol.shape else e
    return None if _functions_in(e) else _sampled_spread_sign(e, any_signs)


def _has_offset(e: Expr) -> bool:
    return e.op in ("add", "sub") or any(map(_has_offset, e.args))


def _like_an_extreme(name: str, values: Expr) -> Expr:
    """A formula that vanishes when the maximum or minimum does, or when the two meet."""
    if values.op == "sqrt":  # absolute values
        first = select(values, Row(0, str(values.rows[0])))
        return first.T if name == "min" else algebra.sqrt(algebra.total(values**2)).T
    deviation = algebra.sqrt(algebra.total((values - algebra.mean(values)) ** 2))
    return (algebra.mean(values) + (deviation if name == "max" else -deviation)).T


@lru_cache(maxsize=1024)
def _sampled_spread_sign(e: Expr, any_signs: bool) -> int | None:
    if any(node.op == "number" and abs(node.data) > LARGEST_FACTOR for node in algebra.walk(e)):
        return None
    if set(algebra.symbols(e)) == {WEIGHTS}:
        return None  # equal weights are not degenerate
    kinds = [kind for kind in DEGENERATE if not (any_signs and kind.endswith("x"))]
    if not any(any(abs(value) < FADED for value in _sample(e, 0, kind)) for kind in kinds):
        return None
    return 1 if any_signs else _one_sign(e) if all(map(_one_sign, _factors(e))) else None


def _factors(e: Expr) -> list[Expr]:
    """What is zero when `e` is. So |a| and a² are spreads only if a is one."""
    if e.op in ("sqrt", "pow", "neg", "transpose", "div"):
        return _factors(e.args[0])
    return [factor for arg in e.args for factor in _factors(arg)] if e.op == "mul" else [e]


def _one_sign(e: Expr) -> int | None:
    signs = {sign(value) for seed in range(12) for value in _sample(e, seed)}
    return signs.pop() or None if len(signs) == 1 else None


def _sample(e: Expr, seed: int, kind: str | None = None) -> list[Fraction]:
    """The entries of `e` on random data of several scales and centres, or on nearly degenerate data."""
    current().step()
    generator, symbols = random.Random(seed), algebra.symbols(e)
    names = {part for node in algebra.walk(e.core) for part in node.rows + node.cols if isinstance(part, str)}
    sizes = dict.fromkeys(names | {"p"}, 2) | {"n": 1 if kind == "one row" else 4 + len(symbols)}
    length = Evaluator({}, sizes).length
    data: dict[Expr, Any] = {}
    x = np.arange(sizes["n"]).astype(object)[:, None]
    for symbol in sorted(symbols, key=lambda symbol: symbol.data[0] == "y"):
        name, (rows, cols) = symbol.data[0], map(length, symbol.shape)
        noise = np.array([[Fraction(generator.randint(-999, 999)) for _ in range(cols)] for _ in range(rows)])
        if name.startswith("index_"):
            data[symbol] = list(range(rows))
        elif offset := re.fullmatch(r"unit_\w+\[(-?\d)\]", name):
            data[symbol] = [int(row == int(offset[1]) % rows) for row in range(rows)]
        elif symbol in (WEIGHTS, RIDGE):
            data[symbol] = abs(noise) + 1
        elif name == "y" and kind in ("y is 0", "y is x", "y is -x"):
            data[symbol] = HAIR * noise + {"y is 0": 0, "y is x": 1, "y is -x": -1}[kind] * x[:, :1]
        elif name[0] in "xX" and kind in ("x is 0", "x is 1"):
            data[symbol] = HAIR * noise + int(kind[-1])
        else:
            data[symbol] = (noise + 5000 * (seed % 3 - 1)) * Fraction(1000) ** generator.randint(-2, 0)
        x = data[symbol] if name[0] in "xX" else x
    try:
        return list(Evaluator(data, sizes)(e).flat)
    except ArithmeticError:
        return []


def _is_tiny(e: Expr) -> bool:
    match e.op:
        case "number":
            return 0 < e.data <= TINY
        case "mul" | "matmul" | "transpose" | "block":
            return any(map(_is_tiny, e.args))
        case "div" | "pow" | "sqrt":
            return _is_tiny(e.args[0])
    return e.op == "add" and all(map(_is_tiny, e.args))
