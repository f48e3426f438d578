"""From SQL text to one syntax tree. What the engines and the parser might read differently is refused."""

import re
import sqlite3
from contextlib import closing

import sqlglot
from sqlglot import exp

from derive.reader.errors import BadInput, Stop, Unsupported

LEXEME = re.compile(
    r"""(?P<name>"(?:[^"]|"")*") | (?P<comment>--[^\r\n]* | /\*(?:(?!/\*).)*?\*/) |
    (?P<code>(?:[A-Za-z0-9_ \t\n(),.;+*<>=]|\r\n|-(?!-)|/(?!\*))+) | .""",
    re.VERBOSE | re.DOTALL,
)


def parse(source: str, dialect: str) -> exp.Select:
    code = "".join(map(_without_comment, LEXEME.finditer(source)))
    try:
        statements = [statement for statement in sqlglot.parse(code, dialect) if statement]
    except sqlglot.errors.SqlglotError as error:
        place = getattr(error, "errors", None) or [{"line": 1, "description": error}]
        raise BadInput(f"this is not SQL: line {place[0]['line']}: {place[0]['description']}") from None
    if len(statements) != 1 or type(query := statements[0]) is not exp.Select:
        raise Unsupported("the file must hold a single SELECT statement")
    _check_grammar(code)
    return query


def with_plain_sums(query: exp.Select, dialect: str) -> exp.Select:
    """Over the reals, DuckDB's compensated FSUM is SUM."""
    for call in list(query.find_all(exp.Anonymous)) if dialect == "duckdb" else ():
        if call.name.upper() == "FSUM" and len(call.expressions) == 1:
            call.replace(exp.Sum(this=call.expressions[0]))
    return query


def _without_comment(found: re.Match[str]) -> str:
    if found["comment"]:
        return " " + "\n" * found[0].count("\n")
    if not found.lastgroup:
        line = found.string.count("\n", 0, found.start()) + 1
        raise Unsupported("strings, nested comments and this character are not read").at(
            line, ascii(found[0])
        )
    return found[0]


def _check_grammar(code: str) -> None:
    """sqlglot forgives stray words and commas, so a real engine parses the text too. Nothing is run."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("EXPLAIN " + code.replace("AS MATERIALIZED (", "AS ("))  # too new for some
        except sqlite3.Error as error:  # a missing table is noticed only once the grammar has passed
            if re.match("near |incomplete input|unrecognized token", str(error)):
                raise BadInput(f"this is not SQL that all three engines take: {error}") from None


def only(node: exp.Expr, *parts: str) -> None:
    """Refuse any clause, modifier or argument but these."""
    for part, value in node.args.items():
        if value and part not in parts:
            shown = value if isinstance(value, exp.Expr) else node
            raise at(Unsupported(f"{part.strip('_').upper()} is not read here"), shown)


def at(stop: Stop, node: exp.Expr) -> Stop:
    near: exp.Expr | None = node
    while near and not (lines := [part.meta["line"] for part in near.walk() if "line" in part.meta]):
        near = near.parent
    return stop.at(min(lines, default=1), node.sql()[:80])
