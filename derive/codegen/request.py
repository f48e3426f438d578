"""What a standalone file is asked to be, and the command in its first line that says so."""

import argparse
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, NoReturn

TARGETS = ("torch", "numpy", "c", "sql")
DIALECTS = ("duckdb", "postgres", "sqlite")
MAX_PREDICTORS = 12  # in C and SQL
MAX_DEGREE = 8
LONGEST_POSTGRES_NAME = 63  # bytes
OWN_OPTIONS = {"c": ("name", "dtype"), "sql": ("table", "schema", "x", "y", "by", "dialect")}
ELIMINATING = {"c": "welford", "sql": "covariance"}  # with elimination, these line forms take more columns
# Whatever kind of comment holds it, and however it is indented, the line is a claim.
FIRST_LINE = re.compile(
    r"(?i:generated\s+by):?\s+`?derive\s+code\s+(.*?)(?:`|\s*\*/|\s*\"{3})?\s*$", re.MULTILINE
)


class Model(NamedTuple):
    """What is fitted. Without a number of predictors, it is any number of them."""

    predictors: int | None = 1
    degree: int = 1
    intercept: bool = True

    @property
    def terms(self) -> int:
        """The number of coefficients besides the intercept."""
        return (self.predictors or 1) * self.degree

    @property
    def condition(self) -> str:
        """When the parameters are unique."""
        if self.degree > 1:
            values = f"{self.degree + 1} values" if self.intercept else f"{self.degree} values besides 0"
            return f"x takes at least {values}"
        if self.predictors == 1:
            return "x is not constant" if self.intercept else "x is not all zero"
        return f"the columns of x{' and a column of ones' * self.intercept} are independent"

    @classmethod
    def with_sizes(cls, predictors: int, params: int) -> Iterator["Model"]:
        """The models within the limits of C and SQL that have these numbers of predictors and parameters."""
        for intercept in (True, False):
            model = cls(predictors, params - intercept if predictors == 1 else 1, intercept)
            is_within = 1 <= predictors <= MAX_PREDICTORS and 1 <= model.degree <= MAX_DEGREE
            if is_within and model.terms + intercept == params:
                yield model

    def __str__(self) -> str:
        count = {None: "any number of predictors", 1: "one predictor"}
        what = count.get(self.predictors, f"{self.predictors} predictors")
        if self.degree > 1:
            what = f"a polynomial of degree {self.degree}"
        return f"{what}, {'with an' if self.intercept else 'without an'} intercept"


LINE = Model()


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
    output: str | None = None

    def __post_init__(self) -> None:
        choices = {"target": TARGETS, "dialect": DIALECTS, "dtype": ("float64", "float32")}
        for option, allowed in choices.items():
            if (value := getattr(self, option)) not in allowed:
                raise ValueError(f"there is no {option} {value!r}; choose one of {', '.join(allowed)}")
        for target, options in OWN_OPTIONS.items():
            if target != self.target and (stray := [o for o in options if o in self._changed()]):
                raise ValueError(f"--{stray[0]} applies to --target {target} only")
        self._check_sizes()
        self._check_names()

    def _check_sizes(self) -> None:
        for option, size in (("predictors", self.predictors), ("degree", self.degree)):
            if size is not None and (type(size) is not int or size < 1):
                raise ValueError(f"--{option} must be a whole number from 1 up, not {size!r}")
        if self.x and self.predictors not in (None, len(self.x)):
            raise ValueError(f"--predictors is {self.predictors}, but --x names {len(self.x)}; leave it out")
        predictors = self.model.predictors or 1
        if self.degree > 1 and predictors > 1:
            raise ValueError("--degree needs a single predictor; for more, add their powers as columns")
        if self.degree > MAX_DEGREE:
            raise NotImplementedError(f"the degree is limited to {MAX_DEGREE}; `numeric fit` goes higher")
        if predictors > MAX_PREDICTORS and self.target in OWN_OPTIONS:
            raise NotImplementedError(
                f"C and SQL are limited to {MAX_PREDICTORS} predictors; torch and NumPy take any number"
            )

    def _check_names(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", self.name):
            raise ValueError(f"--name takes a letter and up to 39 letters, digits or _, not {self.name!r}")
        for name in (self.table, self.schema, *self.x, self.y, *self.by):
            if name is not None and not (isinstance(name, str) and re.fullmatch("[^\0\ud800-\udfff]+", name)):
                raise ValueError(f"{name!r} cannot name a table or column: it must be text without NUL")
        for names in ((*self.x_columns, self.y), self.by):
            folded = [fold(name, self.dialect) for name in names]
            if repeated := [name for name in folded if folded.count(name) > 1]:
                raise ValueError(
                    f"to {self.dialect}, the column {repeated[0]!r} is named twice; name each once"
                )

    @property
    def model(self) -> Model:
        is_open = self.target not in OWN_OPTIONS and self.degree == 1
        return Model(len(self.x) or self.predictors or (None if is_open else 1), self.degree, self.intercept)

    @property
    def x_columns(self) -> tuple[str, ...]:
        count = self.predictors or 1
        return self.x or (("x",) if count == 1 else tuple(f"x{j + 1}" for j in range(count)))

    @property
    def result_columns(self) -> list[str]:
        """The names in a query's result: the keys, and then ours, which give way to them."""
        labels = range(1, self.degree + 1) if self.degree > 1 else self.x_columns
        slopes = [f"coef_{label}" for label in labels] if self.model.terms > 1 else ["slope"]
        names = list(self.by)
        for name in ["n", *["intercept"] * self.intercept, *slopes]:
            names.append(unlike(name, names, self.dialect))
        return names

    @property
    def is_shifted(self) -> bool:
        """Whether the code measures the rows from an origin of its own."""
        if self.target in ELIMINATING:
            return self.intercept and self.form in (None, ELIMINATING[self.target])
        return self.intercept and self.degree > 1 and self.form in (None, "centred")

    def _changed(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def command(self) -> str:
        """The command that writes this file, on one line whatever the names hold."""
        return " ".join(["derive code", *([self.form] if self.form else []), *self._options()])

    def _options(self) -> Iterator[str]:
        for option in self._changed():
            value = getattr(self, option)
            if option == "intercept":
                yield "--no-intercept"
            elif option != "form":
                for word in map(str, value if isinstance(value, tuple) else [value]):
                    yield f"--{option}{'=' if word.startswith('-') else ' '}{_quote(word)}"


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
    add("--predictors", type=int, metavar="P", help=f"C and SQL take 1 (the default) to {MAX_PREDICTORS}")
    add("--degree", type=int, metavar="D", help=f"fit a polynomial in one predictor, up to {MAX_DEGREE}")
    add("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")
    add("-o", "--output", metavar="FILE", help="write here instead of to standard output")
    add = parser.add_argument_group("C").add_argument
    add("--name", help="the prefix of every name (default: fit)")
    add("--dtype", choices=("float64", "float32"), help="float32 uses no double (default: float64)")
    add = parser.add_argument_group("SQL").add_argument
    add("--table", help="a table or view (default: data)")
    add("--schema", help="the schema that holds the table")
    add("--x", action="append", metavar="COLUMN", help="a predictor; repeat it for more (default: x)")
    add("--y", metavar="COLUMN", help="the response (default: y)")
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
        options |= {option: tuple(options.get(option, ())) for option in ("x", "by")}
        return Request(**options)
    except ValueError as error:
        raise ValueError(f"the `Generated by` line is not a valid command: {error}") from None


def _quote(word: str) -> str:
    """A line break would end the comment, and ??/ is a backslash in C. They go in bash's $'...' quotes."""
    if word.isprintable() and "??" not in word:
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
