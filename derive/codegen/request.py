"""What a standalone file is asked to be, and the command in its first line that says so."""

import argparse
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

from derive.program.model import MAX_BOUNDED_DEGREE, MAX_DEGREE, MAX_PREDICTORS, Features, Model

if TYPE_CHECKING:
    from derive.program.columns import Columns

SCALAR = ("c", "rust", "js")  # the targets that spell a program
TARGETS = ("torch", "numpy", *SCALAR, "sql")
DIALECTS = ("duckdb", "postgres", "sqlite")
LONGEST_POSTGRES_NAME = 63  # bytes
MAX_FLOAT32_DEGREE = 3  # of a named form, whose higher pivots come near the tolerance for all data
# Some files verify only as generated, so the text of each earlier edition can still be written. The second
# corrects the means of torch and NumPy code, and has the tolerance in SQL grow with the rows. The third
# compensates DuckDB's sums for several terms instead.
EDITION = 3
# The options that only some targets take.
TAKEN_BY = {
    "name": ("c",),
    "dtype": SCALAR,
    "tolerance": SCALAR,
    "forget": SCALAR,
    "ridge": ("torch", "numpy", *SCALAR),
    **dict.fromkeys(("table", "schema", "x", "y", "by", "dialect", "weight"), ("sql",)),
}
SAID_BY_A_MODEL = ("form", "predictors", "degree", "intercept", "x", "y", "weight", "weights", "ridge")
SPELLED = {
    "formula": "model",
    "unknowns": "for",
    "constants": "const",
}  # options that are not named as the field
# With elimination, these line forms take more columns.
ELIMINATING = {**dict.fromkeys(SCALAR, "welford"), "sql": "covariance"}
# Whatever kind of comment holds it, and however it is indented, the line is a claim.
FIRST_LINE = re.compile(
    r"(?i:generated\s+by):?\s+`?derive\s+code\s+(.*?)(?:`|\s*\*/|\s*\"{3})?\s*$", re.MULTILINE
)


@dataclass(frozen=True)
class Request:
    """The options of `derive code`. `output` is the file's name without its folder."""

    target: str
    form: str | None = None
    predictors: int | None = None
    degree: int = 1
    intercept: bool = True
    name: str = "fit"
    dtype: str = "float64"
    table: str = "data"
    schema: str | None = None
    x: tuple[str, ...] = ()
    y: str = "y"
    by: tuple[str, ...] = ()
    dialect: str = "duckdb"
    weight: str = "w"
    weights: bool = False
    ridge: bool = False
    forget: bool = False
    stderr: bool = False
    formula: str | None = None
    unknowns: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    output: str | None = None
    tolerance: float | None = None
    edition: int = EDITION

    def __post_init__(self) -> None:
        choices = {"target": TARGETS, "dialect": DIALECTS, "dtype": ("float64", "float32")}
        for option, allowed in choices.items():
            if (value := getattr(self, option)) not in allowed:
                raise ValueError(f"there is no {option} {value!r}; choose one of {', '.join(allowed)}")
        for option in self._changed():
            if self.target not in (targets := TAKEN_BY.get(option, TARGETS)):
                raise ValueError(f"--{option} applies to --target {', '.join(targets)} only")
        self._check_formula()
        self._check_features()
        self._check_tolerance()
        self._check_sizes()
        self._check_names()

    def _check_formula(self) -> None:
        if (self.formula is None) != (not self.unknowns) or (self.constants and self.formula is None):
            raise ValueError("--model and --for go together, as in --model 'y = a + b*log(x)' --for a,b")
        if self.formula is not None and (stray := [o for o in self._changed() if o in SAID_BY_A_MODEL]):
            option = {"form": "FORM", "intercept": "--no-intercept"}.get(stray[0], f"--{stray[0]}")
            raise ValueError(f"{option} does not go with --model, which states its own columns and weights")

    def _check_features(self) -> None:
        for option, value in self.features._asdict().items():
            if type(value) is not bool:
                raise ValueError(
                    f"{option} is True or False, not {value!r}; the solver takes its value when it runs"
                )
            if value and self.form:
                raise NotImplementedError(
                    f"a named form is the plain textbook formula; for --{option}, name none"
                )
        if self.ridge and self.stderr:
            raise NotImplementedError("a ridge fit has no standard errors; leave out --ridge or --stderr")
        if "weight" in self._changed() and not self.weights:
            raise ValueError("--weight names the column for --weights; add that")

    def _check_tolerance(self) -> None:
        if self.tolerance is None:
            return
        if not self.form:
            raise ValueError("--tolerance is for a named form; the bounded solver tests its own bound")
        from derive.program.formulas import TOLERANCES  # --help does without the forms

        low, high = TOLERANCES[self.dtype]
        if type(self.tolerance) is not float or not float(low) <= self.tolerance <= float(high):
            raise ValueError(f"in {self.dtype}, --tolerance is from {low} to {high}, not {self.tolerance!r}")

    def _check_sizes(self) -> None:
        for option, size in (("predictors", self.predictors), ("degree", self.degree)):
            if size is not None and (type(size) is not int or size < 1):
                raise ValueError(f"--{option} must be a whole number from 1 up, not {size!r}")
        if self.x and self.predictors not in (None, len(self.x)):
            raise ValueError(f"--predictors is {self.predictors}, but --x names {len(self.x)}; leave it out")
        predictors = self.model.predictors or 1
        if self.degree > 1 and predictors > 1:
            raise ValueError("--degree needs a single predictor; for more, add their powers as columns")
        if self.degree > (most := MAX_BOUNDED_DEGREE if self.is_bounded else MAX_DEGREE):
            raise NotImplementedError(f"the degree is limited to {most}; `numeric fit` goes higher")
        if self.form and self.dtype == "float32" and self.degree > MAX_FLOAT32_DEGREE:
            raise NotImplementedError(
                f"a named form in float32 is limited to degree {MAX_FLOAT32_DEGREE}; name none"
            )
        if predictors > MAX_PREDICTORS + (not self.intercept) and self.target in ELIMINATING:
            raise NotImplementedError(
                f"{self.target} is limited to {MAX_PREDICTORS} predictors; torch and NumPy take any number"
            )

    def _check_names(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", self.name):
            raise ValueError(f"--name takes a letter and up to 39 letters, digits or _, not {self.name!r}")
        for name in (self.table, self.schema, *self.x, self.y, self.weight, *self.by):
            if name is not None and not (isinstance(name, str) and re.fullmatch("[^\0\ud800-\udfff]+", name)):
                raise ValueError(f"{name!r} cannot name a table or column: it must be text without NUL")
        for names in (self.columns, self.by):
            folded = [fold(name, self.dialect) for name in names]
            if repeated := [name for name in folded if folded.count(name) > 1]:
                raise ValueError(
                    f"to {self.dialect}, the column {repeated[0]!r} is named twice; name each once"
                )

    @property
    def model(self) -> Model:
        is_open = self.target not in ELIMINATING and self.degree == 1
        return Model(len(self.x) or self.predictors or (None if is_open else 1), self.degree, self.intercept)

    @cached_property
    def own_model(self) -> "Columns | None":
        """What --model states. The first use proves that its columns are that model."""
        if self.formula is None:
            return None
        from derive.models.regression import regression  # these load SymPy, which --help does without
        from derive.program.columns import Columns

        found = regression(self.formula, self.unknowns, self.constants)
        if not found.data:
            raise NotImplementedError("the model has no data, so there are no rows for a solver to take")
        if found.penalties and (self.stderr or self.target == "sql"):
            what = "has no standard errors" if self.stderr else "is not written in SQL"
            raise NotImplementedError(f"a model with a penalty {what}; leave the penalty out")
        names = [fold(name, self.dialect) for name in (*found.data, *found.constants)]
        if self.target == "sql" and len(set(names)) < len(names):
            raise ValueError(f"two names of the model are the same column to {self.dialect}; rename one")
        return Columns(found)

    @property
    def plain(self) -> "Request":
        """The solver to which a model's columns are given."""
        if not (own := self.own_model):
            return self
        unstated = replace(self, formula=None, unknowns=(), constants=())
        return replace(
            unstated, predictors=own.model.predictors, intercept=own.model.intercept, weights=own.is_weighted
        )

    @property
    def features(self) -> Features:
        return Features(self.weights, self.ridge, self.forget, self.stderr)

    @property
    def is_bounded(self) -> bool:
        return self.target in SCALAR and self.form is None

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that a query reads."""
        return (*self.x_columns, self.y, *[self.weight] * self.weights)

    @property
    def x_columns(self) -> tuple[str, ...]:
        count = self.predictors or 1
        return self.x or (("x",) if count == 1 else tuple(f"x{j + 1}" for j in range(count)))

    @property
    def result_columns(self) -> list[str]:
        """The names in a query's result: the keys, and then ours, which give way to them."""
        labels = range(1, self.degree + 1) if self.degree > 1 else self.x_columns
        slopes = [f"coef_{label}" for label in labels] if self.model.terms > 1 else ["slope"]
        names, own = list(self.by), self.own_model
        params = list(own.regression.unknowns) if own else [*["intercept"] * self.intercept, *slopes]
        for name in ["n", *params, *["r2", *(f"stderr_{name}" for name in params)] * self.stderr]:
            names.append(unlike(name, names, self.dialect))
        return names

    @property
    def is_shifted(self) -> bool:
        """Whether the code measures the rows from an origin of its own."""
        if self.target in ELIMINATING:
            return self.intercept and self.form in (None, ELIMINATING[self.target])
        return self.intercept and self.degree > 1 and self.form in (None, "centred")

    def _changed(self) -> list[str]:
        options = (field for field in fields(self) if field.name != "edition")
        return [field.name for field in options if getattr(self, field.name) != field.default]

    def edition_that(self, matches: Callable[["Request"], bool]) -> "Request | None":
        """This request in the latest edition that `matches`. A header does not say which wrote its file."""
        earlier = (replace(self, edition=edition) for edition in range(EDITION - 1, 0, -1))
        return self if matches(self) else next(filter(matches, earlier), None)

    def command(self) -> str:
        """The command that writes this file, on one line whatever the names hold."""
        return " ".join(["derive code", *([self.form] if self.form else []), *self._options()])

    def _options(self) -> Iterator[str]:
        for option in self._changed():
            value = getattr(self, option)
            if option == "intercept":
                yield "--no-intercept"
            elif value is True:
                yield f"--{option}"
            elif option != "form":
                for word in map(str, value if isinstance(value, tuple) else [value]):
                    gap = "=" if word.startswith("-") else " "
                    yield f"--{SPELLED.get(option, option)}{gap}{_quote(word)}"


def fold(name: str, dialect: str) -> str:
    """The spelling under which an engine takes two quoted names to be the same."""
    if dialect == "postgres":
        return name.encode()[:LONGEST_POSTGRES_NAME].decode(errors="ignore")
    return name.encode().lower().decode()


def unlike(name: str, taken: Sequence[str], dialect: str) -> str:
    """A name of ours, changed if need be. It changes in front, since PostgreSQL cuts long names short."""
    while fold(name, dialect) in [fold(other, dialect) for other in taken]:
        name = f"_{name}"
    return name


def add_options(parser: argparse.ArgumentParser) -> None:
    """An option that is not given is left out of the result, so that `Request` supplies its default."""
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("form", nargs="?", default=None, help="a form that `derive show` lists (default: a stable one)")
    add("--target", required=True, choices=TARGETS)
    add(
        "--predictors",
        type=int,
        metavar="P",
        help=f"from 1 (the default) to {MAX_PREDICTORS}",
    )
    add("--degree", type=int, metavar="D", help="fit a polynomial in one predictor")
    add("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")
    add("--weights", action="store_true", help="take a weight with each row")
    add("--ridge", action="store_true", help="take a ridge penalty (not in SQL)")
    add("--stderr", action="store_true", help="also give standard errors, or their squares")
    add("-o", "--output", metavar="FILE", help="write here instead of to standard output")
    add = parser.add_argument_group("your own model, as in `derive solve`").add_argument
    add(
        "--model", dest="formula", metavar="MODEL", help="an equation, or a sum of squares with any penalties"
    )
    add("--for", dest="unknowns", action="append", metavar="NAMES", help="the unknowns, at most 13")
    add("--const", dest="constants", action="append", metavar="NAMES", help="the known single numbers")
    add = parser.add_argument_group("C, Rust and JavaScript").add_argument
    add("--forget", action="store_true", help="offer a forgetting factor")
    add("--name", help="in C, the prefix of every name (default: fit)")
    add("--dtype", choices=("float64", "float32"), help="float32 uses no double (default: float64)")
    add("--tolerance", type=float, metavar="T", help="when a named form declines nearly dependent columns")
    add = parser.add_argument_group("SQL").add_argument
    add("--table", help="a table or view (default: data)")
    add("--schema", help="the schema that holds the table")
    add("--x", action="append", metavar="COLUMN", help="a predictor; repeat it for more (default: x)")
    add("--y", metavar="COLUMN", help="the response (default: y)")
    add("--weight", metavar="COLUMN", help="the column for --weights (default: w)")
    add("--by", action="append", metavar="COLUMN", help="fit each group of this column; may be repeated")
    add("--dialect", choices=DIALECTS, help="default: duckdb")


class _HeaderParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def claimed(source: str) -> Request | None:
    """The request that a file's header records, if it has one. The text may well not live up to it."""
    if not (header := FIRST_LINE.search(source)):
        return None
    parser = _HeaderParser(add_help=False)
    add_options(parser)
    try:
        options = vars(parser.parse_args(_split(header[1])))
        options |= {option: tuple(options.get(option, ())) for option in ("x", "by", "unknowns", "constants")}
        return Request(**options)
    except ValueError as error:
        raise ValueError(f"the `Generated by` line is not a valid command: {error}") from None


def _quote(word: str) -> str:
    """A line break would end the comment, ??/ is a backslash in C, and to Python coding= names an encoding.
    Such words go in bash's $'...' quotes."""
    if word.isprintable() and not re.search(r"\?\?|coding[:=]", word):
        return shlex.quote(word)
    escaped = (
        c
        if c.isascii() and c.isalnum()
        else "".join(f"\\x{b:02x}" for b in c.encode(errors="surrogateescape"))
        for c in word
    )
    return f"$'{''.join(escaped)}'"


def _split(command: str) -> list[str]:
    def requote(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        raw = found[1].encode().decode("unicode_escape").encode("latin-1")
        return shlex.quote(raw.decode(errors="surrogateescape"))

    return shlex.split(re.sub(r"""\$'([^']*)'|'[^']*'|"[^"]*\"""", requote, command))
