"""A reading: one way to call a function, with all that its source may leave open filled in."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from derive.algebra import UNIT
from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array, extent
from derive.reader.errors import Unsupported
from derive.reader.libraries import common
from derive.reader.libraries.tables import attribute, call
from derive.reader.loops.heap import Heap
from derive.reader.problem import OF_A_LINE, VECTORS, Problem
from derive.reader.python.objects import Function, Instance
from derive.reader.python.parameters import PAIRS, Parameter
from derive.reader.python.results import Unnamed, checked_values, names_every_target
from derive.reader.python.sequences import iterate
from derive.reader.run import current

LIBRARIES = {"numpy": "NumPy arrays", "list": "lists", "torch": "tensors", "pandas": "pandas Series"}
PRECISIONS = {"float64": "", "float32": "xy", "float32-x": "x", "float32-y": "y"}  # which are in float32
WORDS = (*LIBRARIES, "float64", "float32", "contiguous", "strided", "batch")
WORDS += ("vector-x", "column-x", "matrix-x", "vector-y", "column-y", *PAIRS)
BATCH = ("batch",)
MAX_PREDICTORS = 8


class Subject(NamedTuple):
    """A function, or a class and its method, as one way of importing the file leaves it."""

    function: Any
    method: str | None = None
    situation: str = ""  # the imports that failed
    assumed: tuple[str, ...] = ()  # extra conditions


@dataclass(frozen=True)
class Reading:
    """A program for the judge."""

    subject: Subject
    names: tuple[str, ...]  # the targets, with those that are skipped
    parameters: tuple[Parameter, ...]
    problem: Problem
    y_is_column: bool = False
    batched: bool = False
    library: str = "numpy"
    precision: str = "float64"
    strided: bool = False
    unnamed: Unnamed = field(default_factory=Unnamed)
    seen: set[str] = field(default_factory=set, compare=False)  # shared by the readings of one function

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(parameter.role for parameter in self.parameters if parameter.role)

    @property
    def capitals(self) -> set[str | None]:
        return {parameter.role for parameter in self.parameters if parameter.name[0].isupper()} & {"x", "y"}

    @property
    def shape_words(self) -> set[str]:
        x = {None: "vector-x", 1: "column-x"}.get(self.problem.predictors, "matrix-x")  # type: ignore[arg-type]
        return {x, "column-y" if self.y_is_column else "vector-y", *["batch"] * self.batched}

    @property
    def words(self) -> set[str]:
        """How `--inputs` would ask for this reading."""
        memory = "strided" if self.strided else "contiguous"
        return {self.library, self.precision, memory, *self.shape_words, *PAIRS.keys() & self.roles}

    def __call__(self, *values: Array) -> list[Array]:
        run, heap = current(), Heap(self.subject.function)
        run.tolerant, run.copies = True, self.strided
        columns = len(values[0].axes[1]) if values[0].ndim == 2 else None
        try:
            result = checked_values(
                self._result(dict(zip(self.problem.inputs, values, strict=True))),
                self.names,
                self.unnamed,
                columns,
            )
            if heap.changed() or heap.grown_lists() or heap.new_keys():
                raise Unsupported("the function keeps state from one call to the next")
        finally:
            heap.restore()
            self.seen.update(run.seen)
        return list(map(_one_member, result)) if self.batched and not values[1].is_exact else result

    def _arguments(self, inputs: dict[str, Array]) -> Iterator[tuple[Parameter, Any]]:
        if self.y_is_column:
            inputs["y"] = shapes.expand(inputs["y"], -1)
        if self.batched:
            for name in "xy":
                a = inputs[name]
                inputs[name] = a.like(a.cells[None], [UNIT if a.is_exact else BATCH, *a.axes])
        columns = iterate(shapes.transpose(inputs["x"]))
        for parameter in self.parameters:
            match parameter.role:
                case None:
                    continue
                case "n" | "ridge":
                    value = (
                        inputs["ridge"]
                        if parameter.role == "ridge"
                        else extent(inputs["y"].axes[self.batched])
                    )
                case "column":
                    value = self._converted(next(columns), parameter)
                case role if role in PAIRS:
                    value = self._converted(
                        shapes.stack([inputs[name] for name in PAIRS[role]], -1), parameter
                    )
                case role:
                    value = self._converted(inputs[role], parameter)
            yield parameter, value

    def _result(self, inputs: dict[str, Array]) -> Any:
        args: list[Any] = []
        keywords: list[dict[str, Any]] = [{}, {}]  # for the call, and for the constructor
        for parameter, value in self._arguments(inputs):
            if parameter.is_positional and self.parameters.index(parameter) == len(args):
                args.append(value)
            else:
                keywords[parameter.of_constructor][parameter.name] = value
        owner, method = self.subject.function, self.subject.method
        if not method:
            return call(owner, args, keywords[0])
        instance = call(owner, [], keywords[1]) if isinstance(owner.attributes[method], Function) else owner
        before = dict(instance.attributes)
        result = call(attribute(instance, method), args, keywords[0])
        stored = {key: value for key, value in instance.attributes.items() if value is not before.get(key)}
        if instance is not owner:
            kept = {p.name for p in self.parameters if p.of_constructor} - stored.keys()
            # `intercept=True` is a setting, but `slope=0.0` is a result that was never stored.
            instance.settings = frozenset(
                key for key in kept if key not in self.names or isinstance(before.get(key), bool)
            )
        if "new rows" in inputs:
            x = next(parameter for parameter in self.parameters if parameter.role == "x")
            predictions = call(attribute(instance, "predict"), [self._converted(inputs["new rows"], x)], {})
            return Instance(
                instance.type, instance.attributes | {"predictions": predictions}, instance.settings
            )
        # A `fit` that stores its results may return something else, such as the loss.
        is_stored = result is None or (method == "fit" and names_every_target(stored, self.names))
        return instance if is_stored and instance is not owner else result

    def _converted(self, array: Array, parameter: Parameter) -> Any:
        """Where the annotations of two parameters differ, each gets its own library."""
        annotated = {library for other in self.parameters if other.role for library in other.libraries}
        differs = parameter.libraries and self.library in annotated - set(parameter.libraries)
        library = parameter.libraries[0] if differs else self.library
        is_narrow = ("y" if parameter.role == "y" else "x") in PRECISIONS[self.precision]
        array = Array(array.cells.copy(), array.axes, "float32" if is_narrow else "float64", "numpy")
        current().has_given_series |= library == "pandas"
        return common.to_list(array) if library == "list" else replace(array, library=library)

    def describe(self, libraries: list[str] | None = None) -> str:
        width = self.problem.predictors
        received = {
            "x": "x of shape (n,)" if width is None else f"x of shape (n, {width})",
            "y": "y of shape (n, 1)" if self.y_is_column else "y of shape (n,)",
            "column": "a predictor",
            **{role: f"n pairs ({', '.join(order)})" for role, order in PAIRS.items()},
        }
        given = [
            f"{p.name} as " * (p.name != p.role) + received.get(p.role, p.role)
            for p in self.parameters
            if p.role
        ]
        kinds = " or ".join(LIBRARIES[library] for library in libraries or [self.library])
        defaults = ", ".join(f"{p.name}={p.default}" for p in self.parameters if not p.role)
        fields = ", ".join(f"{key} as {name}" for key, name in self.unnamed.read_as.items())
        notes = {
            f", with {defaults}": defaults,
            "; x is 0, 1, 2, ...": self.problem.x_counts_rows,
            "; a batch axis comes first": self.batched,
            "; they are strided, or on another device": self.strided,
            f"; {self.subject.situation}": self.subject.situation,
            f"; its fields are read with {fields}": fields,
        }
        floats = "floats" if libraries else self.precision
        return f"{' and '.join(given)}, as {kinds} of {floats}" + "".join(k for k, v in notes.items() if v)


@dataclass
class Openings:
    """What the source leaves open."""

    layouts: list[Reading]  # shapes and roles, the usual ones first
    subjects: list[Subject]
    libraries: set[str]  # those that the source points to
    required: set[str]  # of these, the ones that must be read; the others count only if they can be
    unmentioned: set[str]  # those that might be passed all the same
    asked: set[str]  # the words of --inputs
    documents_columns: bool  # the docstring speaks of a shape such as (n, 1)
    deadline: float

    @property
    def considered(self) -> set[str]:
        """A Series is passed to code for NumPy as readily as an array is."""
        return self.libraries | self.unmentioned & {"pandas"}

    def variants(self, layout: Reading, libraries: set[str]) -> Iterator[Reading]:
        for subject, library, strided, precision in product(
            self.subjects, LIBRARIES, (False, True), PRECISIONS
        ):
            # Whether a call copies its argument matters only to code that writes in place.
            is_plain = precision in ("float64", "float32") and strided == ("strided" in self.asked)
            if library in libraries and (is_plain or "a write" in layout.seen):
                other = replace(
                    layout, subject=subject, library=library, precision=precision, strided=strided
                )
                if self.asked <= other.words and (library != "list" or precision == "float64"):
                    yield other


def _one_member(value: Array) -> Array:
    if BATCH not in value.axes:
        raise Unsupported("the result has lost the batch axis")
    return replace(value, axes=tuple(UNIT if axis == BATCH else axis for axis in value.axes))


def layouts(reading: Reading, predictors: int | None) -> Iterator[Reading]:
    """The shapes of x and y, the usual ones first. `reading` has the problem for a vector x."""
    vector, roles = reading.problem, reading.roles
    if not {"x", "column"} & set(roles):
        yield replace(reading, problem=replace(vector, x_counts_rows="y" in roles))
        return
    widths: list[Any] = [predictors] if predictors else ["p", None, *range(1, MAX_PREDICTORS + 1)]
    if set(vector.targets) & set(OF_A_LINE):
        widths = [None, 1] * ("column" not in roles)
    elif "column" in roles:
        widths = [roles.count("column")]
    elif not set(vector.targets) & set(VECTORS):
        widths = widths[:3]
    for batched, tried in ((False, widths), (True, widths[:1] * (len(vector.inputs) == 2))):
        for width in tried:
            for y_is_column in (False, True):
                yield replace(
                    reading,
                    problem=replace(vector, predictors=width),
                    y_is_column=y_is_column,
                    batched=batched,
                )
