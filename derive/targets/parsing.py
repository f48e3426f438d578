"""What the parsers of C, Rust and JavaScript have in common.

Each reads the small part of its language that programs are spelled in, and refuses everything else. That
includes whatever a compiler might read differently, and any name that hides another.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from derive.program.nodes import Constant, Function, Node, Parameter, Program, Struct
from derive.targets.spelling import LEVELS

T = TypeVar("T")
TOKEN = re.compile(
    r"""(?P<blank>[ \t\n]+ | //[^\n]* | /\*(?:(?!/\*).)*?\*/) | \#[^\n]* | "[^"\\\n]*" | [A-Za-z_]\w* |
    (?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?\w* | \.\.=? | [=!]== | -> | => | :: | \+\+ | -- |
    && | \|\| | [-+*/<>=!]= | /\* | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
REAL_LITERAL = re.compile(r"((?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[eE][-+]?\d{1,3})?)(f?)")
ENDS_LINE_FOR_SOME = re.compile(r"[\0\x1a\r\u2028\u2029]|\\[^\S\n]*$|\?\?/", re.MULTILINE)
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=")


class Unreadable(Exception):
    """The text may be valid, but it is not in the part of the language that is read."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


class Token(NamedTuple):
    text: str
    line: int


def tokens_of(source: str) -> list[Token]:
    source = source.replace("\r\n", "\n")
    if found := ENDS_LINE_FOR_SOME.search(source):
        reason = "a backslash or an unusual line break here can move code into or out of a comment"
        raise Unreadable(reason, source.count("\n", 0, found.start()) + 1)
    tokens, line = [], 1
    for found in TOKEN.finditer(source):
        if found[0][0] == "#" and source[: found.start()].rpartition("\n")[2].strip(" \t"):
            raise Unreadable("a directive must start its line, or a compiler could pass over it", line)
        if not found["blank"]:
            tokens.append(Token(" ".join(found[0].split()) or found[0], line))
        line += found[0].count("\n")
    return tokens


class Parser:
    language: str
    reserved: tuple[str, ...] = ()  # names of the language's own that the text relies on
    keywords: str  # separated by spaces
    signs: dict[str, str] = {}  # noqa: RUF012 (never changed)

    def __init__(self, source: str) -> None:
        self.tokens, self.position = tokens_of(source), 0
        self.texts = [token.text for token in self.tokens]
        if any(self.texts.count(a) != self.texts.count(b) for a, b in ("()", "[]", "{}")):
            raise ValueError(f"this is not {self.language}: its brackets do not pair up")
        self.program = Program()
        self.names: ChainMap[str, Any] = ChainMap(dict.fromkeys(self.reserved))

    def parse(self) -> Program:
        while self.position < len(self.texts):
            self.definition()
        return self.program

    def definition(self) -> None:
        raise NotImplementedError

    # Tokens

    @property
    def line(self) -> int:
        return self.tokens[min(self.position, len(self.tokens) - 1)].line if self.tokens else 1

    def refusal(self, reason: str) -> Unreadable:
        return Unreadable(reason, self.line)

    def peek(self, ahead: int = 0) -> str:
        return self.texts[self.position + ahead] if self.position + ahead < len(self.texts) else ""

    def take(self) -> str:
        self.position += 1
        return self.peek(-1)

    def accept(self, text: str) -> bool:
        """Pass over the tokens of this text, if they come next."""
        wanted = [token.text for token in tokens_of(text)] if len(text) > 3 else text.split()
        if found := self.texts[self.position : self.position + len(wanted)] == wanted:
            self.position += len(wanted)
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.refusal(f"this is not read: `{text}` would be, in place of `{self.peek()[:40]}`")

    def accept_fixed(self, parts: dict[str, str]) -> bool:
        name = next((name for name, text in parts.items() if self.accept(text)), None)
        self.program.fixed_parts += [name] if name else []
        return name is not None

    def identifier(self) -> str:
        if not re.fullmatch(r"[A-Za-z]\w*", self.peek(), re.ASCII):
            raise self.refusal(f"this is not read: a name would be, in place of `{self.peek()[:40]}`")
        return self.take()

    def listed(self, item: Callable[[], T], end: str) -> tuple[T, ...]:
        items = []
        while not self.accept(end):
            items.append(item())
            if self.peek() != end:
                self.expect(",")
        return tuple(items)

    # Names

    def declare(self, name: str, meaning: Any = None) -> str:
        if name in self.keywords.split():
            raise self.refusal(f"{name} is a keyword")
        if name in self.names:
            raise self.refusal(f"{name} is defined twice")
        self.names[name] = meaning
        return name

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.names = self.names.new_child()
        yield
        self.names = self.names.parents

    def add_constant(self, constant: Constant) -> None:
        if len(self.names.maps) > 1:
            raise self.refusal("a named constant is read only outside a function")
        self.program.constants[self.declare(constant.name)] = constant

    def add_struct(self, struct: Struct) -> Struct:
        if len({member.name for member in struct.members}) < len(struct.members):
            raise self.refusal("a member is defined twice")
        self.program.structs[self.declare(struct.name, struct)] = struct
        return struct

    def add_function(self, name: str, parameters: tuple[Parameter, ...], result: Any) -> None:
        line = self.line
        with self.scope():
            for parameter in parameters:
                self.declare(parameter.name, parameter)
            body = self.function_body()
        self.program.functions[self.declare(name)] = Function(name, parameters, result, body, line=line)

    def is_reference(self, node: Node) -> bool:
        meaning = self.names.get(node.args[0]) if node.op == "name" else None
        return isinstance(meaning, Parameter) and meaning.access != "copy"

    # Expressions

    def expression(self, level: int = 0) -> Node:
        if level == len(LEVELS):
            return self.operand()
        left = self.expression(level + 1)
        while (sign := self.signs.get(self.peek(), self.peek())) in LEVELS[level]:
            self.take()
            left = Node(sign, left, self.expression(level + 1), line=left.line)
        return left

    def operand(self) -> Node:
        return self.prefixed()

    def prefixed(self) -> Node:
        line = self.line
        if self.peek() in ("-", "!"):
            return Node("neg" if self.take() == "-" else "not", self.prefixed(), line=line)
        node = self.suffixed(self.atom())
        if self.is_reference(node):
            raise self.refusal("a reference is read only where it is followed or passed on")
        node.line = line
        return node

    def suffixed(self, node: Node) -> Node:
        while True:
            if self.accept("["):
                node = Node("index", node, self.expression())
                self.expect("]")
            elif self.peek() in (".", "->"):
                node = self.member(node)
            else:
                return node

    def member(self, node: Node) -> Node:
        """A method is a function whose name starts with a dot."""
        self.expect(".")
        name = self.identifier()
        if self.accept("("):
            return Node("call", f".{name}", node, *self.listed(self.argument, ")"))
        return Node("field", node, name)

    def atom(self) -> Node:
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if re.fullmatch(r"0|[1-9]\d{0,8}", self.peek()):
            return Node("int", int(self.take()))
        if (found := REAL_LITERAL.fullmatch(self.peek())) and re.match(r"(?!0\d)\d*[.eE]", found[0]):
            self.real_suffix(found[2])
            self.take()
            return Node("real", Fraction(found[1]))
        if (name := self.identifier()) not in self.names or name in self.reserved:
            raise self.refusal(f"{name} is not defined before this")
        return (
            Node("call", name, *self.listed(self.argument, ")")) if self.accept("(") else Node("name", name)
        )

    def math(self, functions: dict[str, str]) -> Node | None:
        name = next((name for name, spelled in functions.items() if self.accept(f"{spelled} (")), None)
        return Node("math", name, *self.listed(self.expression, ")")) if name else None

    def real_suffix(self, suffix: str) -> None:
        if suffix:
            raise self.refusal("this suffix is not read")

    def argument(self) -> Node:
        if self.peek(1) in (",", ")") and self.is_reference(node := Node("name", self.peek())):
            self.take()
            return node
        return self.expression()

    # Statements

    def function_body(self) -> tuple[Node, ...]:
        self.expect("{")
        return self.statements("}")

    def statements(self, end: str) -> tuple[Node, ...]:
        body: list[Node] = []
        with self.scope():
            while not self.accept(end):
                body += self.placed()
        return tuple(body)

    def placed(self) -> list[Node]:
        line, nodes = self.line, self.statement()
        for node in nodes:
            node.line = line
        return nodes

    def block(self) -> tuple[Node, ...]:
        if self.accept("{"):
            return self.statements("}")
        with self.scope():
            return tuple(self.placed())

    def statement(self) -> list[Node]:
        if self.accept("if"):
            test, body = self.condition(), self.block()
            return [Node("if", test, body, self.block() if self.accept("else") else ())]
        if self.accept("for"):
            with self.scope():
                return [self.loop()]
        if self.accept("return"):
            nodes = [Node("return", None) if self.peek() == ";" else self.result()]
        else:
            nodes = self.declarations() or [self.effect()]
        self.expect(";")
        return nodes

    def declarations(self) -> list[Node]:
        raise NotImplementedError

    def result(self) -> Node:
        return Node("return", self.expression())

    def condition(self) -> Node:
        self.expect("(")
        test = self.expression()
        self.expect(")")
        return test

    def loop(self) -> Node:
        """In the manner of C."""
        self.expect("(")
        start = tuple(self.declarations())
        self.expect(";")
        test = self.expression()
        self.expect(";")
        step = self.effect()
        self.expect(")")
        return Node("loop", start, test, step, self.block())

    def effect(self) -> Node:
        return self.effect_on(self.expression())

    def effect_on(self, place: Node) -> Node:
        if self.peek() in ASSIGNMENTS:
            return Node("set", place, self.take()[:-1], self.expression(), line=place.line)
        if self.peek() in ("++", "--") and self.line == self.tokens[self.position - 1].line:
            return Node("set", place, self.take()[0], Node("int", 1), line=place.line)
        if place.op not in ("call", "shape"):
            raise self.refusal("this kind of statement is not read")
        return place
