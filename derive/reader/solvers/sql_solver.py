"""Proves a query: its aggregates are moments of each group's complete rows, and its result solves them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from derive.algebra import Expr, equal, mean, number, ones, scalar, size, substitute, vstack
from derive.codegen import sql
from derive.codegen.request import Request, fold
from derive.program.model import Model
from derive.reader.errors import Stop, Unsupported
from derive.reader.solvers import sql_text
from derive.reader.solvers.moments import COUNT, Moments, Role
from derive.reader.solvers.solution import Solver, prove_solution
from derive.reader.solvers.sql_text import only
from derive.reader.solvers.sql_values import (
    NO_ROWS,
    OUT_OF_RANGE,
    Column,
    Expressions,
    Passing,
    Relation,
    Stored,
    Value,
    guards_in,
    is_nothing,
)
from derive.reader.solvers.stages import Broken, establish

MAX_COLUMNS = 1600  # PostgreSQL's limit


class SqlSolver:
    """The result's columns are the keys, the count and the parameters, in order, whatever their names."""

    def __init__(self, source: str, claim: Request | None) -> None:
        dialect = claim.dialect if claim else "sqlite" if "AS NUMERIC" in source.upper() else "duckdb"
        self.expressions, self.claim = Expressions(dialect), claim
        self.keys: list[Stored] = []
        self.steps: dict[str, Relation] = {}
        self.first_fit: list[Expr] = []
        self.passes: list[int] = []  # where the aggregates of each start
        result = self._read(sql_text.with_plain_sums(sql_text.parse(source, dialect), dialect))
        if not result.is_grouped or any(keys != set(self.keys) for keys in self.expressions.partitions):
            raise Broken("the query must aggregate once, and its windows must use the keys of its GROUP BY")

        self.names, values = list(result.columns or ()), list((result.columns or {}).values())
        self.columns = [stored for stored in self.expressions.used if stored != self.expressions.weight]
        if claim:
            self._compare(claim)
        self.results = [value for value in values[len(self.keys) :] if isinstance(value, Value)]
        if values != [*self.keys, *self.results] or len(self.results) < 2:
            raise Broken("the result must be the keys, the count and the parameters, in this order")
        *xs, y = (repr(stored.name) for stored in self.columns)
        groups = f" for each {', '.join(repr(key.name) for key in self.keys)}" if self.keys else ""
        groups += f", with the weights {self.expressions.weight.name!r}" if self.expressions.weight else ""
        self.subject = (
            f"the {dialect} query of {y} on {', '.join(xs)} in {'.'.join(map(repr, self.table))}{groups}"
        )

    def _read(self, query: exp.Select) -> Relation:
        """Each SELECT must read the one before it, and the first one the table."""
        if chain := query.args.get("with_"):
            only(chain, "expressions")
        steps, source = chain.expressions if chain else [], None
        names = []
        for step in steps:
            only(step, "this", "alias", "materialized")
            only(step.args["alias"], "this")
            names.append(self.expressions.name(step.args["alias"].this))
            read = self._union if type(step.this) is exp.Union else self._select
            source = self.steps[names[-1]] = read(step.this, source, names[-1])
        result = self._select(query, source, "the result", "with_", "order")
        if len({*names, self.table[-1]}) <= len(names):
            raise Broken("a step has the name of another step, or of the table")
        if order := query.args.get("order"):
            only(order, "expressions")
            self.expressions.keys([item.this for item in order.expressions], source or result)
        return result

    def _union(self, union: exp.Expr, fits: Relation | None, name: str) -> Relation:
        """The rows of an earlier step, and for each group a blank row that holds its first fit."""
        only(union, "this", "expression")
        first, second = union.this, union.expression
        for select in (first, second):
            if type(select) is not exp.Select or not select.args.get("from_"):
                raise sql_text.at(
                    Unsupported("each side of UNION ALL must be a plain SELECT ... FROM"), select
                )
            only(select, "expressions", "from_")
        read, table = self.expressions, first.args["from_"].this
        rows = self._source(table, self.steps.get(read.name(table.this), fits))
        if (
            not fits
            or rows.is_grouped
            or not self._source(second.args["from_"].this, fits).is_grouped
            or read.guesses
        ):
            raise sql_text.at(Unsupported("UNION ALL is read once, of rows and then of their groups"), union)
        if len(first.expressions) != len(second.expressions):
            raise Broken("the sides of UNION ALL have different numbers of columns")
        columns: dict[str, Column] = {}
        for left, right in zip(first.expressions, second.expressions, strict=True):
            row, fit = (
                None if is_nothing(item.unalias()) else read.lookup(item, side)
                for item, side in ((left, rows), (right, fits))
            )
            label = read.name(left.args.get("alias") or left.this)
            if row is None and isinstance(fit, Value) and label not in columns:
                self.first_fit.append(fit.e)
                read.guesses.append(scalar(f"guess {len(read.guesses)}"))
                columns[label] = Passing("guess", Value(read.guesses[-1], True, fit.nulls | {NO_ROWS}))
                continue
            is_blanked = fit is None and isinstance(row, Value) and row.nulls >= read.used.keys()
            if row is None or label in columns or not (is_blanked or row == fit):
                raise sql_text.at(
                    Broken("a group's row must be blank, but for its keys, means and fit"), left
                )
            columns[label] = row
        return Relation(name, columns)

    def _select(self, select: exp.Expr, previous: Relation | None, name: str, *clauses: str) -> Relation:
        if type(select) is not exp.Select or not select.args.get("from_"):
            raise sql_text.at(Unsupported("each step must be a plain SELECT ... FROM"), select)
        only(select, "expressions", "from_", "group", *clauses)
        source = self._source(select.args["from_"].this, previous)
        group = select.args.get("group")
        grouping = bool(group) or any(type(f.parent) is not exp.Window for f in _aggregates(select))
        if grouping and source.is_grouped:
            raise sql_text.at(Broken("this aggregates the groups once more"), select)
        if group:
            only(group, "expressions")
        if grouping:
            keys = self.expressions.keys(group.expressions, source) if group else []
            if self.passes and keys != self.keys:
                raise sql_text.at(Broken("the two passes have different groups"), select)
            self.keys = keys
            self.passes.append(len(self.expressions.sums))
        columns: dict[str, Column] = {}
        for item in select.expressions:
            for label, value in self._items(item, source, grouping):
                is_key = isinstance(value, Stored)
                replaces_key = isinstance(old := (source.columns or {}).get(label), Stored) and old != value
                if label in columns or replaces_key or (grouping and is_key and value not in self.keys):
                    raise sql_text.at(Broken(f"the column {label} is ambiguous here"), item)
                columns[label] = value
        if len(columns) > MAX_COLUMNS:
            raise Unsupported(f"a step has more than {MAX_COLUMNS} columns")
        return Relation(name, columns, grouping or source.is_grouped)

    def _source(self, table: exp.Expr, previous: Relation | None) -> Relation:
        if type(table) is not exp.Table:
            raise sql_text.at(Unsupported("FROM must name a table or the step before"), table)
        if previous:
            only(table, "this")
            if self.expressions.name(table.this) != previous.name:
                raise sql_text.at(Unsupported("each step must read the one before it"), table)
            return previous
        only(table, "this", "db", "alias")
        self.table = [
            self.expressions.name(table.args[part]) for part in ("db", "this") if table.args.get(part)
        ]
        if alias := table.args.get("alias"):
            only(alias, "this")
        return Relation(self.expressions.name((alias or table).this), None)

    def _items(self, item: exp.Expr, source: Relation, grouping: bool) -> Iterator[tuple[str, Column]]:
        if type(item) is exp.Star and source.columns is not None and not grouping:
            only(item)
            yield from source.columns.items()
            return
        if type(item) not in (exp.Alias, exp.Column):
            raise sql_text.at(Unsupported("give this column a name with AS"), item)
        node = item.this if type(item) is exp.Alias else item
        try:
            label = self.expressions.name(item.args.get("alias") or item.this)
            found = self.expressions.lookup(node, source) if type(node) is exp.Column else None
            found = found or self.expressions.extreme(node, source)
            if isinstance(found, Passing) and grouping:
                raise Unsupported("this column is not read beside GROUP BY")
        except Stop as stop:
            raise sql_text.at(stop, item) from None
        yield (
            label,
            found if isinstance(found, Stored | Passing) else self.expressions.value(node, source, grouping),
        )

    def _compare(self, claim: Request) -> None:
        def folded(*names: str | None) -> list[str]:
            return [fold(name, claim.dialect) for name in names if name]

        columns = list(map(Stored, folded(*claim.x_columns, claim.y)))
        if self.table != folded(claim.schema, claim.table):
            raise Broken("the query reads another table than the header says")
        if sorted(self.columns) != sorted(columns):
            raise Broken("the query reads other columns than the header says")
        if self.expressions.weight != (Stored(*folded(claim.weight)) if claim.weights else None):
            raise Broken("the query has other weights than the header says")
        if self.keys != list(map(Stored, folded(*claim.by))):
            raise Broken("the query has other groups than the header says")
        self.columns = columns

    def _check_names(self, model: Model) -> None:
        """A column may be renamed, but not to what another one would be called."""
        *xs, y = (stored.name for stored in self.columns)
        by, dialect = tuple(key.name for key in self.keys), self.expressions.dialect
        request = Request(
            "sql", degree=model.degree, intercept=model.intercept, x=tuple(xs), y=y, by=by, dialect=dialect
        )
        usual = [fold(name, dialect) for name in request.result_columns]
        for name, expected in zip(self.names, usual, strict=True):
            if name != expected and name in usual:
                raise Broken(f"the column named {name} holds {expected}")

    def models(self) -> Iterator[Model]:
        """Those that the numbers of columns allow."""
        return Model.with_sizes(len(self.columns) - 1, len(self.results) - 1)

    def on_rows(self, rows: Sequence[Sequence[Expr]]) -> list[Expr]:
        """The parameters for these rows, if every test on them passes."""
        read = self.expressions
        data = {
            read.used[stored]: vstack(*values) for stored, *values in zip(self.columns, *rows, strict=True)
        }
        data |= {guess: number(0) for guess in read.guesses}
        data |= {read.used[read.weight]: ones(len(rows))} if read.weight else {}
        data |= {origin: mean(data[column]) for column, origin in read.origins.items()}
        data |= {size("n"): number(len(rows)), ones("n"): ones(len(rows))}
        data |= {symbol: substitute(value, data) for symbol, value in read.sums.items()}
        return list(substitute(vstack(*(value.e for value in self.results[1:])), data).args)

    def prove(self, moments: Moments) -> tuple[str, ...]:
        read = self.expressions
        raw = [read.used[stored] for stored in self.columns]
        if len(read.origins) != len(raw) * moments.is_shifted:
            raise Stop(f"the query must centre {'every' if moments.is_shifted else 'no'} column")
        origins = [read.origins[column] for column in raw if moments.is_shifted]
        roles = {origin: Role("origin", c) for c, origin in enumerate(origins)}
        if len(read.guesses) not in (0, moments.model.terms):
            raise Stop("a first pass must give a coefficient for each term")
        moments = replace(
            moments, weights=read.weight and read.used[read.weight], guesses=tuple(read.guesses)
        )
        for start, stop in zip(self.passes, [*self.passes[1:], None], strict=True):
            symbols = list(read.sums)[start:stop]
            found = moments.identify([read.sums[symbol] for symbol in symbols], raw, origins)
            if None in found:
                raise Stop("an aggregate is no count or sum of the model's columns or of their products")
            roles |= {symbol: role for symbol, role in zip(symbols, found, strict=True) if role}
        expected = moments.of_rows((roles[symbol] for symbol in read.sums), raw, origins)
        establish(
            [
                (equal(*pair), "each aggregate is a moment")
                for pair in zip(read.sums.values(), expected, strict=True)
            ]
        )

        count, *params = self.results
        if roles.get(count.e) != (Role("rows") if read.weight else COUNT) or count.nulls:
            raise Broken("the column after the keys must count the complete rows")
        if any(NO_ROWS not in value.nulls for value in params):
            raise Broken("a parameter is not NULL for a group without rows")
        self._check_names(moments.model)
        withheld = [(value.e, guards_in(value.nulls)) for value in params]
        if any(roles[e].kind != "sum" or roles[e].j != roles[e].k for e in read.floored):
            raise Broken("only a sum of squares may be held to a least size")
        if read.weight and not all(OUT_OF_RANGE in value.nulls and read.tests_weights for value in params):
            raise Broken("a group with a negative weight gets parameters")
        extra = prove_solution(
            Solver(roles, read.guards, withheld, read.divisors, first_fit=self.first_fit), moments
        )
        return (
            *extra,
            *[f"the parameters are NULL if {OUT_OF_RANGE}"] * (read.has_range or bool(read.floored)),
        )


def provable_part(source: str, claim: Request) -> str:
    """Statistics and a model's columns are not read, so a query with either must be the one that its header
    makes. Returns that query without them."""
    query = sql_text.parse(source, claim.dialect)
    if not (matched := claim.edition_that(lambda r: query == sql_text.parse(sql.render(r), r.dialect))):
        raise Stop("this query is verified only as it was generated, apart from comments and layout")
    return sql.render(matched.plain, statistics=False)


def _aggregates(select: exp.Select) -> Iterator[exp.Expr]:
    for item in select.expressions:
        yield from item.find_all(exp.AggFunc)
