"""A model as the user typed it, read as an objective to minimise."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from derive.algebra import UNIT, Expr, every_part, total, variables
from derive.language import functions, syntax
from derive.language.reading import Vocabulary, read
from derive.models.linearity import require_linear, require_quadratic

MAX_UNKNOWNS = 13
Names = str | Iterable[object]


@dataclass(frozen=True, kw_only=True)
class Model:
    text: str
    objective: Expr
    is_equation: bool
    unknowns: tuple[Expr, ...]
    constants: tuple[Expr, ...]
    data: tuple[Expr, ...]  # columns and matrices, in the order of the text
    definite: tuple[Expr, ...]

    @property
    def names(self) -> list[str]:
        return [symbol.data[0] for symbol in (*self.unknowns, *self.constants, *self.data)]


def read_model(
    text: str, unknowns: Names, constants: Names = (), matrices: Names = (), definite: Names = ()
) -> Model:
    tree = syntax.parse(text)
    options = {"--for": unknowns, "--const": constants, "--matrix": matrices, "--definite": definite}
    declared = {option: syntax.name_list(names, option) for option, names in options.items()}
    _check_declarations(declared, syntax.names_in(tree))
    sought, fixed, wide, square = declared.values()
    sides = _sides(tree)
    vectors = [name for name in _used_as_vectors(tree, (*wide, *square)) if name in sought]
    all_declared = (*sought, *fixed, *wide, *square)
    n_counts_rows = len(sides) == 1 and "n" not in (*_inside_sums(tree), *all_declared)
    if "pi" not in all_declared and "pi" in _added(tree):
        raise ValueError("pi is the number π, but it stands where a column would; if it is data, rename it")
    vocabulary = Vocabulary(
        scalars=[name for name in (*sought, *fixed) if name not in vectors],
        matrices=wide,
        square=square,
        vectors=vectors,
        columns=[] if n_counts_rows else ["n"],
    )
    taken = [name for name in syntax.names_in(tree) if name != "n" or not n_counts_rows]
    (values,) = read([sides], vocabulary, taken)
    symbols = {symbol.data[0]: symbol for symbol in variables(*values)}
    if lost := [name for name in all_declared if name not in symbols]:
        raise ValueError(f"{lost[0]} occurs only as a size, so the model does not depend on it")
    _check_sizes(values, [e for name, e in symbols.items() if name not in sought])
    return Model(
        text=text,
        objective=_objective(values, [symbols[name] for name in sought]),
        is_equation=len(sides) == 2,
        unknowns=tuple(symbols[name] for name in sought),
        constants=tuple(symbols[name] for name in fixed),
        data=tuple(symbol for name, symbol in symbols.items() if name not in (*sought, *fixed)),
        definite=tuple(symbols[name] for name in square),
    )


def _check_declarations(declared: dict[str, tuple[str, ...]], used: list[str]) -> None:
    if not 1 <= len(declared["--for"]) <= MAX_UNKNOWNS:
        raise ValueError(f"--for names from 1 to {MAX_UNKNOWNS} unknowns; for more, use a matrix: y = X@b")
    seen: dict[str, str] = {}
    for option, names in declared.items():
        for name in names:
            if name not in used:
                raise ValueError(
                    f"{option} names {name}, which the model does not use; it has {', '.join(used)}"
                )
            if (other := seen.setdefault(name, option)) not in (option, "--matrix"):
                raise ValueError(f"{name} is named by both {other} and {option}; it can be only one of them")


def _check_sizes(sides: list[Expr], data: list[Expr]) -> None:
    needed = {dim for e in every_part(*sides) for dim in (*e.shape, e.data if e.op == "size" else UNIT)}
    if needed - {UNIT} - {dim for e in data for dim in e.shape}:
        raise ValueError(
            "no data gives one of the model's sizes: a vector of unknowns must meet some data, and so must a "
            "column whose length is taken"
        )


def _sides(tree: ast.expr) -> list[ast.expr]:
    match tree:
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
            return [left, right]
        case ast.Compare():
            raise ValueError(
                "a model is one equation or one objective; add up the sums of squares of several"
            )
    return [tree]


def _inside_sums(tree: ast.expr) -> list[str]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return syntax.names_in(*(call for call in calls if getattr(call.func, "id", "") in functions.OVER_ROWS))


def _added(tree: ast.AST) -> Iterator[str]:
    """The names that are a whole side or a whole term, other than in an angle."""
    match tree:
        case ast.Call(func=ast.Name(id="sin" | "cos" | "tan")):
            return
        case ast.Compare() | ast.BinOp(op=ast.Add() | ast.Sub()):
            yield from (part.id for part in ast.iter_child_nodes(tree) if isinstance(part, ast.Name))
    for part in ast.iter_child_nodes(tree):
        yield from _added(part)


def _used_as_vectors(tree: ast.expr, matrices: tuple[str, ...]) -> Iterator[str]:
    """The names that stand by themselves beside @ or .T, or in what a matrix is applied to."""
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(left=ast.Name(id=name), op=ast.MatMult(), right=right) if name in matrices:
                yield from _summands(right)
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                yield from (side.id for side in (left, right) if isinstance(side, ast.Name))
            case ast.Attribute(value=ast.Name(id=name)):
                yield name


def _summands(tree: ast.expr) -> Iterator[str]:
    match tree:
        case ast.Name(id=name):
            yield name
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
            yield from (*_summands(left), *_summands(right))


def _objective(sides: list[Expr], unknowns: list[Expr]) -> Expr:
    if len(sides) == 1:
        if not sides[0].is_scalar:
            raise ValueError(
                "an objective is a single number, but this has one for each row. Write an equation with =, "
                "or put sum() around the terms, and name each single number with --const"
            )
        require_quadratic(sides[0], unknowns)
        return sides[0]
    require_linear(*sides, unknowns=unknowns)
    difference = sides[0] - sides[1]
    if difference.rows == UNIT or difference.cols != UNIT:
        raise ValueError("the sides of an equation must be columns, with a value for each row of data")
    return total(difference**2)
