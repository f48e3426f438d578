"""A Rust module that needs `core` only, and has no `unsafe`."""

import re
from collections.abc import Iterator
from typing import Any

from derive.program.nodes import (
    BOOL,
    COUNT,
    ENTRY_POINTS,
    INT,
    REAL,
    SIZE,
    STATUS,
    ArrayOf,
    Constant,
    Function,
    Member,
    Node,
    Parameter,
    Struct,
    Type,
)
from derive.targets.parsing import Parser
from derive.targets.spelling import (
    ATOM,
    MATH,
    PRECEDENCE,
    WIDTH,
    Speller,
    before_stop,
    indented,
    wrapped,
    zero_of,
)

REALS = {"float64": "f64", "float32": "f32"}
WHOLE_TYPES = {INT: "usize", COUNT: "u64", BOOL: "bool", SIZE: "usize"}
OWN_MATH = {"log": "ln", "pow": "powf"}
ERRORS = {"DEGENERATE": "Degenerate", "NOT_FINITE": "NotFinite"}
ATTRIBUTES = ("#[derive(Clone, Copy, Debug)]", "#[allow(dead_code)]", "#[inline]")
DERIVED, MAY_BE_UNUSED, INLINE = ATTRIBUTES
FIXED = {
    "abs": """\
/// Before Rust 1.85, only std has this.
#[inline]
fn abs(a: $real) -> $real {
    $real::from_bits(a.to_bits() << 1 >> 1)
}""",
    "Error": """\
/// Why there is no fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// Too few rows, or a column that is constant or (nearly) dependent.
    Degenerate,
    /// A NaN, an infinity, an overflow, or a negative weight or penalty.
    NotFinite,
}""",
    "Default": """\
impl Default for State {
    fn default() -> Self {
        Self::new()
    }
}""",
}
RESULT = "Result<Model, Error>"


def _fixed(dtype: str) -> dict[str, str]:
    return {name: text.replace("$real", REALS[dtype]) for name, text in FIXED.items()}


class RustSpeller(Speller):
    spellings = {"abs": "abs({})", "fill": "[{1}; {0}]", "if": "if {}"}  # noqa: RUF012
    receiver = "self"

    def parts(self) -> Iterator[list[str]]:
        program, constants = self.program, list[str]()
        for name, kind, value, comment in program.constants.values():
            is_public = name in ("PREDICTORS", "TERMS", "PARAMS")
            line = f"{'pub ' * is_public}const {name}: {self.type(kind)} = {self.code(value)};"
            constants += [*[MAY_BE_UNUSED] * is_public, f"{line} // {comment}" if comment else line]
        yield constants
        yield [FIXED["Error"]]
        for struct in program.structs.values():
            members = []
            for name, kind, comment, is_public in struct.members:
                members += [*wrapped(comment, "/// "), f"{'pub ' * is_public}{name}: {self.type(kind)},"]
            head = (
                [MAY_BE_UNUSED, f"pub struct {struct.name} {{"]
                if self.methods(struct)
                else [f"struct {struct.name} {{"]
            )
            yield [*wrapped(struct.comment, "/// "), DERIVED, *head, *indented(members), "}"]
        yield [_fixed(program.dtype)["abs"]] * ("two_sum" in program.functions)
        yield from map(self.function, self.helpers())
        for struct in (state := program.structs["State"], program.structs["Model"]):
            methods = [line for method in self.methods(struct) for line in ("", *self.function(method))]
            new = ["/// Start with no rows.", "pub fn new() -> State {", *indented(self._empty(struct)), "}"]
            yield [
                MAY_BE_UNUSED,
                f"impl {struct.name} {{",
                *indented(new + methods if struct is state else methods[1:]),
                "}",
            ]
        yield [FIXED["Default"]]

    @staticmethod
    def math_functions(dtype: str) -> dict[str, str]:
        return {name: f"{REALS[dtype]}::{OWN_MATH.get(name, name)}" for name in MATH}

    def _empty(self, struct: Struct, before: str = "", after: str = "") -> list[str]:
        members = (f"{member.name}: {self.code(zero_of(member.type))}," for member in struct.members)
        return [f"{before}{struct.name} {{", *indented(members), f"}}{after}"]

    def type(self, kind: Any) -> str:
        if isinstance(kind, ArrayOf):
            return f"[{self.type(kind.element)}{f'; {self.code(kind.length)}' if kind.length else ''}]"
        if isinstance(kind, Struct):
            return kind.name
        return {REAL: REALS[self.program.dtype], STATUS: RESULT, **WHOLE_TYPES}[kind]

    def function(self, function: Function) -> list[str]:
        self.enter(function)
        is_method, listed, start = function.name in ENTRY_POINTS, [], []
        for name, kind, access in function.parameters:
            reference = {"copy": "", "read": "&", "write": "&mut "}[access]
            if name in self.renamed:
                listed.append(f"{reference}self")
            elif is_method and isinstance(kind, Struct) and access == "write":
                start += self._empty(kind, f"let mut {name} = ", ";")
                del self.parameters[name]
            elif is_method and kind == SIZE:
                start.append(f"let {name} = y.len();")
            else:
                listed.append(f"{name}: {reference}{self.type(kind)}")
        body = [*indented(start), *self.body(function.body)]
        if function.result:
            body[-1] = re.sub("return (.*);", r"\1", body[-1])
        result = f" -> {self.type(function.result)}" if function.result else ""
        opening = f"{'pub ' * is_method}fn {function.name}("
        head = [f"{opening}{', '.join(listed)}){result} {{"]
        if len(head[0]) > WIDTH - 4:
            head = [opening, *indented(f"{item}," for item in listed), f"){result} {{"]
        return [*wrapped(function.comment, "/// "), *[INLINE] * (not is_method), *head, *body, "}"]

    def expression(self, node: Node) -> tuple[int, str]:
        match node.op, node.args:
            case "cast", (value, kind):
                return 0, f"{self.code(value, ATOM)} as {self.type(kind)}"
            case "record", (struct, members):
                listed = (
                    name if (code := self.code(value)) == name else f"{name}: {code}"
                    for name, value in members
                )
                return ATOM, f"{struct.name} {{ {', '.join(listed)} }}"
        return super().expression(node)

    def argument(self, node: Node, parameter: Parameter) -> str:
        reference = {"copy": "", "read": "&", "write": "&mut "}[parameter.access]
        return reference * (not self.is_reference(node)) + self.code(node)

    def statement(self, node: Node) -> list[str]:
        match node.op, node.args:
            case "check", arguments:
                kinds = {argument.args[0]: self.parameters[argument.args[0]].type for argument in arguments}
                slices = (
                    name for name, kind in kinds.items() if isinstance(kind, ArrayOf) and not kind.length
                )
                return [f"assert_eq!({name}.len(), n);" for name in slices if name != "y"]
            case "let", (name, kind, None, _) if isinstance(kind, Struct):
                return self._empty(kind, f"let mut {name} = ", ";")
            case "let", (name, kind, value, mode):
                return [f"let {'mut ' * (mode == 'mutable')}{name} = {self.code(value or zero_of(kind))};"]
            case "decline", (status,):
                return [f"return Err(Error::{ERRORS[status]});"]
            case "succeed", (model,):
                return [f"return Ok({self.code(model)});"]
        return super().statement(node)

    def loop(self, name: str, kind: Any, start: Node, stop: Node, step: Node | None) -> str:
        last = before_stop(stop)
        values = f"{self.code(start)}..{'=' * bool(last)}{self.code(last or stop, PRECEDENCE['+'])}"
        if step is None or step.args != (1,):
            values = f"({values}).{f'step_by({self.code(step)})' if step else 'rev()'}"
        return f"for {name} in {values}"


class RustParser(Parser):
    language = "Rust"
    keywords = """as async await break const continue crate dyn else enum extern false fn for if impl in let
    loop match mod move mut pub ref return static struct super trait true type unsafe use where while"""
    reserved = (
        "abs",
        "Ok",
        "Err",
        "Error",
        "Result",
        "Self",
        "Default",
        "f64",
        "f32",
        "usize",
        "u64",
        "bool",
    )

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.program.dtype = "float32" if "f32" in self.texts else "float64"
        self.program.has_strict_ints = True
        self.owner: Struct | None = None
        self.last_brace = 0

    def _attributes(self) -> None:
        while self.peek() in ATTRIBUTES:
            self.take()

    def definition(self) -> None:
        if self.accept_fixed(_fixed(self.program.dtype)):
            return
        self._attributes()
        self.accept("pub")
        if self.accept("const"):
            name, kind = self._typed_name()
            self.expect("=")
            self.add_constant(Constant(name, kind, self.expression()))
            self.expect(";")
        elif self.accept("struct"):
            name = self.identifier()
            self.expect("{")
            self.add_struct(Struct(name, self.listed(self._member, "}")))
        elif self.accept("impl"):
            if not isinstance(owner := self.type(), Struct):
                raise self.refusal("only a struct's methods are read")
            self.owner = owner
            self.expect("{")
            while not self.accept("}"):
                self._attributes()
                self.accept("pub")
                self._function()
            self.owner = None
        else:
            self._function()

    def _typed_name(self) -> tuple[str, Type]:
        name = self.identifier()
        self.expect(":")
        return name, self.type()

    def _member(self) -> Member:
        self.accept("pub")
        return Member(*self._typed_name())

    def _function(self) -> None:
        self.expect("fn")
        name = "." * bool(self.owner) + self.identifier()
        self.expect("(")
        parameters = self.listed(self._parameter, ")")
        self.add_function(name, parameters, self.type() if self.accept("->") else None)
        if self.owner and (entry := name[1:].replace("new", "init")) in ENTRY_POINTS and name != ".init":
            self.program.entries[entry] = name

    def _parameter(self) -> Parameter:
        if self.owner and self.accept("&"):
            is_mutable = self.accept("mut")
            self.expect("self")
            return Parameter("self", self.owner, "write" if is_mutable else "read")
        name = self.identifier()
        self.expect(":")
        access: Any = "write" if self.accept("& mut") else "read" if self.accept("&") else "copy"
        return Parameter(name, self.type(), access)

    def type(self) -> Type:
        if self.accept("["):
            kind = ArrayOf(self.type(), self.expression() if self.accept(";") else None)
            self.expect("]")
            return kind
        for kind_name, text in {REAL: REALS[self.program.dtype], STATUS: RESULT, **WHOLE_TYPES}.items():
            if self.accept(text):
                return kind_name
        if not isinstance(self.names.get(self.peek()), Struct):
            raise self.refusal(f"the type {self.peek()[:40]} is not read here")
        return self.names[self.take()]

    def function_body(self) -> tuple[Node, ...]:
        depth, self.last_brace = 0, self.position
        while depth := depth + {"{": 1, "}": -1}.get(self.texts[self.last_brace], 0):
            self.last_brace += 1
        return super().function_body()

    def declarations(self) -> list[Node]:
        if not self.accept("let"):
            return []
        mode, name = "mutable" if self.accept("mut") else "const", self.identifier()
        kind = self.type() if self.accept(":") else None
        self.expect("=")
        value = self.expression()
        return [Node("let", self.declare(name), kind, value, mode)]

    def statement(self) -> list[Node]:
        if self.peek() in ("if", "for", "let", "return"):
            return super().statement()
        if self.accept("assert_eq!("):
            node = Node("same length", *self.listed(self.expression, ")"))
        elif (node := self.result()).op == "return" and self.position != self.last_brace:
            node = self.effect_on(node.args[0])
        elif self.position == self.last_brace:
            return [node]  # the value of the function
        else:
            raise self.refusal("this result is not returned")
        self.expect(";")
        return [node]

    def result(self) -> Node:
        for status, error in ERRORS.items():
            if self.accept(f"Err(Error::{error})"):
                return Node("decline", status)
        return Node("succeed", super().atom()) if self.accept("Ok") else super().result()

    def condition(self) -> Node:
        return self.expression()

    def block(self) -> tuple[Node, ...]:
        self.expect("{")
        return self.statements("}")

    def loop(self) -> Node:
        name, step = self.identifier(), None
        self.expect("in")
        is_adapted, start = self.accept("("), self.expression()
        is_inclusive = self.accept("..=")
        if not is_inclusive:
            self.expect("..")
        stop = Node("+", self.expression(), Node("int", 1)) if is_inclusive else self.expression()
        if not is_adapted:
            step = Node("int", 1)
        elif not self.accept(").rev()"):
            self.expect(").step_by")
            step = super().atom()
        return Node("for", self.declare(name), INT, start, stop, step, self.block())

    def operand(self) -> Node:
        node = self.prefixed()
        return Node("cast", node, self.type(), line=node.line) if self.accept("as") else node

    def member(self, node: Node) -> Node:
        return Node("length", node) if self.accept(".len()") else super().member(node)

    def atom(self) -> Node:
        if "abs" in self.program.fixed_parts and self.accept("abs("):
            return Node("abs", *self.listed(self.expression, ")"))
        if self.accept("["):
            value = self.expression()
            self.expect(";")
            node = Node("fill", self.expression(), value)
            self.expect("]")
            return node
        if isinstance(self.names.get(self.peek()), Struct):
            struct = self.type()
            self.expect("{")
            return Node("record", struct, self.listed(self._given_member, "}"))
        return self.math(RustSpeller.math_functions(self.program.dtype)) or super().atom()

    def _given_member(self) -> tuple[str, Node]:
        name = self.peek()
        if self.peek(1) == ":":
            self.position += 2
        return name, self.expression()

    def argument(self) -> Node:
        return self.prefixed() if self.accept("& mut") or self.accept("&") else super().argument()
