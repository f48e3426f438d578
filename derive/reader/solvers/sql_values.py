"""The SQL expressions that are read, each with its type and with the reasons why it may be NULL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from sqlglot import exp

from derive.algebra import Expr, column, number, ones, scalar, size, total
from derive.codegen.request import fold
from derive.reader.errors import Stop, Unsupported
from derive.reader.run import current
from derive.reader.solvers import sql_text
from derive.reader.solvers.solution import Guard
from derive.reader.solvers.sql_text import only
from derive.reader.solvers.stages import Broken
from derive.targets.parsing import REAL_LITERAL

OPERATIONS = {exp.Add: "add", exp.Sub: "sub", exp.Mul: "mul", exp.Div: "div"}


class Stored(NamedTuple):
    """A column as the table holds it, of unknown type. It can be a key, or be cast."""

    name: str


NO_ROWS = "the group has no complete row"
OUT_OF_RANGE = "the group has a negative weight, or values that would overflow or underflow"
ZERO_WEIGHT = "the row has weight 0"
NARROWEST_RANGE = Fraction(10) ** 7  # a test of size must accept this and its reciprocal
LARGEST_FLOOR = Fraction(10) ** -150  # that a sum of squares may be held to
Nulls = frozenset[Stored | Guard | str]


class Value(NamedTuple):
    """It is NULL exactly if one of `nulls` applies: a stored column is NULL, a guard fails, or `NO_ROWS`.

    `e` is a scalar if it is the same throughout a group, and otherwise a column over the complete rows.
    """

    e: Expr
    is_double: bool
    nulls: Nulls = frozenset()


class Passing(NamedTuple):
    """A column that can be handed on, and has one use. A group's "least" weight or largest "size" can be
    tested. A "guess", which one blank row of each group holds, can be handed to the other rows."""

    kind: str
    value: Value


Column = Value | Stored | Passing


@dataclass
class Relation:
    """What a SELECT reads. Without `columns` it is the user's table."""

    name: str
    columns: Mapping[str, Column] | None
    is_grouped: bool = False


def _of_groups(nulls: Nulls) -> Nulls:
    """The reasons why an aggregate of such a value may be NULL."""
    return guards_in(nulls) | {NO_ROWS} | (nulls & {OUT_OF_RANGE})


def guards_in(nulls: Nulls) -> frozenset[Guard]:
    return frozenset(cause for cause in nulls if isinstance(cause, Guard))


@dataclass
class Expressions:
    """Evaluates expressions, and records what the proof needs of them."""

    dialect: str
    used: dict[Stored, Expr] = field(default_factory=dict)  # the columns that were cast, in order
    origins: dict[Expr, Expr] = field(default_factory=dict)  # a symbol for the mean of each column
    sums: dict[Expr, Expr] = field(default_factory=dict)  # what the symbol of each aggregate stands for
    guesses: list[Expr] = field(default_factory=list)  # a symbol for each coefficient of a first pass
    weight: Stored | None = None  # a row where this is 0 is incomplete
    has_range: bool = False
    tests_weights: bool = False
    floored: list[Expr] = field(default_factory=list)  # aggregates that must not be tiny
    partitions: list[frozenset[Stored]] = field(default_factory=list)
    guards: list[Guard] = field(default_factory=list)
    divisors: list[tuple[Expr, frozenset[Guard]]] = field(default_factory=list)

    def name(self, identifier: exp.Expr | None) -> str:
        if type(identifier) is not exp.Identifier:
            raise Unsupported("a plain name is needed here")
        return fold(identifier.this if identifier.quoted else identifier.this.lower(), self.dialect)

    def lookup(self, node: exp.Expr, source: Relation) -> Column:
        if type(node) is not exp.Column:
            raise sql_text.at(Unsupported("a column's name is needed here"), node)
        only(node, "this", "table")
        name, table = self.name(node.this), node.args.get("table")
        if table and self.name(table) != source.name:
            raise Unsupported("this is not the table that the SELECT reads")
        if source.columns is None:
            if not table:
                raise Unsupported("qualify it: a bare name that the table lacks can be an alias or a string")
            return Stored(name)
        if name not in source.columns:
            raise Broken(f"{source.name} has no column {name}")
        return source.columns[name]

    def keys(self, nodes: list[exp.Expr], source: Relation) -> list[Stored]:
        found = [self.lookup(node, source) for node in nodes]
        if not all(isinstance(key, Stored) for key in found):
            raise sql_text.at(Broken("rows may be grouped or ordered by stored columns only"), nodes[0])
        return [key for key in found if isinstance(key, Stored)]

    def value(self, node: exp.Expr, source: Relation, grouping: bool = False) -> Value:
        """With `grouping`, `source` holds rows and the value is one of a whole group."""
        current().step()
        try:
            return self._value(node, source, grouping)
        except Stop as stop:
            raise (stop if stop.line else sql_text.at(stop, node)) from None

    def _value(self, node: exp.Expr, source: Relation, grouping: bool) -> Value:
        match type(node):
            case exp.Paren:
                return self.value(node.this, source, grouping)
            case exp.Literal if (literal := _literal(node)) is not None:
                return Value(number(literal), is_double=False)
            case exp.Div if type(node.this) is type(node.expression) is exp.Window and not source.is_grouped:
                return self._weighted_mean(node.this, node.expression, source)
            case exp.Neg:
                inner = self.value(node.this, source, grouping)
                return inner._replace(e=-inner.e)
            case kind if kind in OPERATIONS:
                left, right = (self.value(side, source, grouping) for side in (node.this, node.expression))
                return self._arithmetic(
                    OPERATIONS[kind], left, right, per_group=grouping or source.is_grouped
                )
            case exp.Sum | exp.Count | exp.Min | exp.Max if grouping:
                return self._aggregate(node, source)
            case _ if grouping:
                raise Unsupported(
                    "beside GROUP BY, only keys, SUM, COUNT, MIN and arithmetic on them are read"
                )
            case exp.Column:
                if isinstance(found_value := self.lookup(node, source), Stored):
                    raise Broken(
                        "cast this column first: if it holds integers, a division drops the remainder"
                    )
                if isinstance(found_value, Passing):
                    raise Unsupported("this column is read only in its usual test or window")
                return found_value
            case exp.Cast if self.dialect != "sqlite" or source.columns is not None:
                return self._cast(node, source)
            case exp.Cast:
                raise Broken("SQLite casts text that is no number to 0, so test the value first")
            case exp.Case:
                return self._case(node, source)
            case exp.Window if not source.is_grouped:
                return self._window(node, source)
        raise Unsupported("this kind of expression is not read")

    def _arithmetic(self, op: str, left: Value, right: Value, per_group: bool) -> Value:
        nulls = left.nulls | right.nulls
        if op == "div":
            if not (left.is_double or right.is_double):
                raise Broken("this division could be integral, and drop the remainder; cast one side")
            if right.e.op != "number" and not (per_group and NO_ROWS in nulls):
                raise Unsupported("this divisor could be zero, which is an error in PostgreSQL")
            self.divisors.append((right.e, guards_in(nulls)))
        return Value(Expr(op, left.e, right.e), left.is_double or right.is_double, nulls)

    def _cast(self, node: exp.Expr, source: Relation) -> Value:
        only(node, "this", "to")
        if not _is_cast_to(node, exp.DataType.Type.DOUBLE):
            raise Unsupported("the only cast that is read is to DOUBLE PRECISION")
        if type(node.this) is exp.Column and isinstance(stored := self.lookup(node.this, source), Stored):
            if source.columns is not None:
                raise Unsupported("a stored column is cast in the first SELECT only")
            return Value(
                self.used.setdefault(stored, column(f"column {stored.name}")), True, frozenset([stored])
            )
        return self.value(node.this, source)._replace(is_double=True)

    def _case(self, node: exp.Expr, source: Relation) -> Value:
        only(node, "ifs")
        if len(node.args["ifs"]) != 1:
            raise Unsupported("a CASE may have one WHEN, and no ELSE")
        test, result = node.args["ifs"][0].this, node.args["ifs"][0].args["true"]
        if self.dialect == "sqlite" and source.columns is None and _casts_if_number(test, result):
            return self._cast(result, source)
        value = self.value(result, source)
        return value._replace(nulls=value.nulls | self._failures(test, source))

    def _failures(self, test: exp.Expr, source: Relation) -> Nulls:
        """The reasons why a test is false or NULL."""
        match type(test):
            case exp.Paren:
                return self._failures(test.this, source)
            case exp.And:
                return self._failures(test.this, source) | self._failures(test.expression, source)
            case exp.Not if _tests_null(test.this, negated=False):
                return self.value(test.this.this, source).nulls
            case exp.Is if _tests_null(test, negated=True):
                return self.value(test.this, source).nulls
            case exp.NEQ if _literal(test.expression) == 0 and not source.is_grouped:
                return self._weight(self.value(test.this, source))
            case exp.Or | exp.GT if not source.is_grouped and (extreme := self._range_test(test, source)):
                self.has_range = True
                return extreme.nulls | {OUT_OF_RANGE}
            case exp.GT if source.is_grouped:
                left, right = (self.value(side, source) for side in (test.this, test.expression))
                if left.e in self.sums and right.e.op == "number" and 0 < right.e.data <= LARGEST_FLOOR:
                    self.floored.append(left.e)
                    return left.nulls | {OUT_OF_RANGE}
                nulls, place = left.nulls | right.nulls, sql_text.at(Stop(""), test)
                self.guards.append(Guard(left.e, right.e, guards_in(nulls), place.line or 0, place.construct))
                return nulls | {self.guards[-1]}
        raise Unsupported("the tests that are read are IS NOT NULL, AND, and > on a group's values")

    def _weight(self, value: Value) -> Nulls:
        """A row of weight 0 adds nothing to a weighted sum, so from here on it is as if that were NULL."""
        stored = next((stored for stored, e in self.used.items() if e is value.e), None)
        if stored is None or self.weight not in (None, stored) or value.nulls != {stored}:
            raise Unsupported("only the weight is compared with 0")
        self.weight = stored
        return frozenset([stored, ZERO_WEIGHT])

    def _range_test(self, test: exp.Expr, source: Relation) -> Value | None:
        """`least > 0`, or `size = 0 OR size BETWEEN small AND large`."""
        first = test.this if type(test) is exp.Or else test
        if (
            type(first) not in (exp.EQ, exp.GT)
            or type(first.this) is not exp.Column
            or _literal(first.expression) != 0
        ):
            return None
        if not isinstance(found := self.lookup(first.this, source), Passing):
            return None
        if type(test) is exp.GT:
            self.tests_weights |= found.kind == "least"
            return found.value if found.kind == "least" else None
        between = test.expression
        if found.kind != "size" or type(first) is not exp.EQ or type(between) is not exp.Between:
            return None
        only(between, "this", "low", "high")
        low, high = (_literal(between.args[end]) for end in ("low", "high"))
        is_wide = (
            low is not None and high is not None and low <= 1 / NARROWEST_RANGE and high >= NARROWEST_RANGE
        )
        return found.value if is_wide and between.this == first.this else None

    def extreme(self, node: exp.Expr, source: Relation) -> Passing | None:
        """MIN(weight) or MAX(ABS(column)), over a window."""
        if type(node) is not exp.Window or source.is_grouped:
            return None
        if type(node.this) is exp.Min:
            kind, value = "least", self._of_complete_rows(node.this, source)
        elif type(node.this) is exp.Max and type(node.this.this) is exp.Abs:
            only(node.this, "this")
            kind, value = "size", self._of_complete_rows(node.this.this, source)
        else:
            return None
        self._partition(node, source)
        if value.e not in (
            self.used.values() if kind == "size" else [self.weight and self.used[self.weight]]
        ):
            raise Unsupported("only the least weight and the size of a column are read")
        return Passing(kind, value._replace(nulls=_of_groups(value.nulls)))

    def _partition(self, window: exp.Expr, source: Relation) -> None:
        only(window, "this", "partition_by", "over")
        self.partitions.append(frozenset(self.keys(window.args.get("partition_by") or [], source)))

    def _of_complete_rows(self, node: exp.Expr, source: Relation) -> Value:
        only(node, "this", "big_int")
        if type(node.this) is exp.Star:
            raise Broken("this counts the incomplete rows too")
        value = self.value(node.this, source)
        incomplete = {*self.used, *[ZERO_WEIGHT] * (self.weight is not None)}
        if source.columns is None or value.nulls - _of_groups(value.nulls) != incomplete:
            raise Broken("an aggregate skips only its own NULLs, so this is not over the complete rows alone")
        return value

    def _window(self, node: exp.Expr, source: Relation) -> Value:
        self._partition(node, source)
        if type(node.this) is exp.Avg:
            return self._origin(self._of_complete_rows(node.this, source))
        if type(node.this) is exp.Max and type(node.this.this) is exp.Column:
            only(node.this, "this")
            if isinstance(found := self.lookup(node.this.this, source), Passing) and found.kind == "guess":
                return found.value
        raise Unsupported("the only windows that are read are the mean of a column, and those of the tests")

    def _weighted_mean(self, above: exp.Expr, below: exp.Expr, source: Relation) -> Value:
        for window in (above, below):
            self._partition(window, source)
            if type(window.this) is not exp.Sum:
                raise Unsupported("a weighted mean is a SUM over a SUM")
        products, weights = (self._of_complete_rows(window.this, source) for window in (above, below))
        if not (
            self.tests_weights
            and OUT_OF_RANGE in weights.nulls
            and products.e.op == "mul"
            and products.e.args[0] is weights.e
        ):
            raise Unsupported("a weighted mean is SUM(weight * column) / SUM(weight), for positive weights")
        if self.weight is None or self._column_of(weights.e) is not self.used[self.weight]:
            raise Broken("this divides by a sum that could be zero")
        return self._origin(products._replace(e=products.e.args[1]))

    def _column_of(self, e: Expr) -> Expr:
        """The column of the table that this is, perhaps with a constant added and taken away."""
        if e.op == "sub" and e.args[0].op == "add" and e.args[0].args[1] is e.args[1]:
            e = e.args[0].args[0]
        if e not in self.used.values():
            raise Unsupported("the only mean that is read is that of a column")
        return e

    def _origin(self, value: Value) -> Value:
        """A mean serves as an origin only, so the proof holds however it is rounded."""
        e = self._column_of(value.e)
        return Value(
            self.origins.setdefault(e, scalar(f"mean of {e.data[0]}")), True, _of_groups(value.nulls)
        )

    def _aggregate(self, node: exp.Expr, source: Relation) -> Value:
        if node.this is None or node.this.find(exp.Window):
            raise Unsupported("this aggregate is not read")
        if type(node) in (exp.Min, exp.Max):
            only(node, "this")
            value = self.value(node.this, source)
            if value.e not in (*self.origins.values(), *self.guesses) or value.nulls != _of_groups(
                value.nulls
            ):
                raise Unsupported("MIN and MAX are read only of a mean or a guess, which all rows share")
            return value
        value, symbol = self._of_complete_rows(node, source), scalar(f"aggregate {len(self.sums)}")
        if type(node) is exp.Count:
            if _of_groups(value.nulls) != {NO_ROWS}:
                raise Broken("this counts no row of a group that is declined")
            self.sums[symbol] = size("n")
            return Value(symbol, is_double=False)
        self.sums[symbol] = total(value.e * ones("n") if value.e.is_scalar else value.e)
        return Value(symbol, value.is_double, _of_groups(value.nulls))


def _literal(node: exp.Expr) -> Fraction | None:
    is_number = type(node) is exp.Literal and not node.is_string
    return Fraction(found[0]) if is_number and (found := REAL_LITERAL.fullmatch(node.this)) else None


def is_nothing(node: exp.Expr) -> bool:
    return _is_cast_to(node, exp.DataType.Type.DOUBLE) and type(node.this) is exp.Null


def _is_cast_to(node: exp.Expr, kind: object) -> bool:
    return type(node) is exp.Cast and node.to.this == kind and not node.to.expressions


def _casts_if_number(test: exp.Expr, result: exp.Expr) -> bool:
    """SQLite's way to skip text: WHEN CAST(c AS NUMERIC) = c THEN CAST(c AS ...)."""
    if not (
        type(test) is exp.EQ
        and type(result) is exp.Cast
        and _is_cast_to(test.this, exp.DataType.Type.DECIMAL)
    ):
        return False
    return type(result.this) is exp.Column and test.this.this == test.expression == result.this


def _tests_null(node: exp.Expr, negated: bool) -> bool:
    is_test = type(node) is exp.Is and type(node.expression) is exp.Null
    return is_test and bool(node.args.get("negate")) == negated
