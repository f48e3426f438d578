"""What the spellings of C, Rust and JavaScript have in common."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from derive.program.builder import BALL
from derive.program.nodes import REAL, ArrayOf, Function, Node, Parameter, Program, Struct, Type

WIDTH = 110
MATH = ("log", "exp", "sin", "cos", "sqrt", "abs", "pow")
LEVELS = [("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%")]
PRECEDENCE = {sign: level for level, signs in enumerate(LEVELS) for sign in signs}
PREFIX, ATOM = len(LEVELS), len(LEVELS) + 1


def indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def wrapped(text: str, mark: str) -> list[str]:
    return textwrap.wrap(text, WIDTH - 10, initial_indent=mark, subsequent_indent=mark)


def decimal(value: Fraction) -> str:
    """Every literal was given as a decimal, so this is exact."""
    text = f"{value}.0" if value.denominator == 1 and abs(value) < 10**16 else ""
    return text or f"{(Decimal(value.numerator) / value.denominator).normalize():g}".replace("e+", "e")


def zero_of(kind: Type) -> Node:
    if isinstance(kind, ArrayOf):
        return Node("fill", kind.length, zero_of(kind.element))
    if kind is BALL:
        return Node("call", "exact", zero_of(REAL))
    if isinstance(kind, Struct):
        return Node("zero", kind)
    return Node("real", Fraction(0)) if kind == REAL else Node("int", 0)


class Speller:
    """`spellings` has a template for each kind of node that takes no more than that. Methods do the rest."""

    spellings: dict[str, str]
    signs: dict[str, str] = {}  # noqa: RUF012 (never changed)
    receiver: str | None = None  # what a method calls its first parameter

    def __init__(self, program: Program, prefix: str = "fit", is_header: bool = False) -> None:
        self.program, self.prefix, self.is_header = program, prefix, is_header
        self.parameters: dict[str, Parameter] = {}
        self.renamed: dict[str, str] = {}

    def parts(self) -> Iterator[list[str]]:
        """The file, as the lines of each paragraph."""
        raise NotImplementedError

    def text(self) -> str:
        return "\n\n".join("\n".join(lines) for lines in self.parts() if lines) + "\n"

    def enter(self, function: Function) -> None:
        self.parameters = {parameter.name: parameter for parameter in function.parameters}
        is_method = function.name in self.program.entries
        self.renamed = {function.parameters[0].name: self.receiver} if is_method and self.receiver else {}

    def methods(self, struct: Struct) -> list[Function]:
        entries = map(self.program.functions.__getitem__, self.program.entries)
        return [function for function in entries if function.parameters[0].type is struct]

    def helpers(self) -> list[Function]:
        return [f for name, f in self.program.functions.items() if name not in self.program.entries]

    def name(self, name: str) -> str:
        return self.renamed.get(name, name)

    def code(self, node: Node, needed: int = 0) -> str:
        level, text = self.expression(node)
        return text if level >= needed else f"({text})"

    def expression(self, node: Node) -> tuple[int, str]:
        match node.op, node.args:
            case "name", (name,):
                return ATOM, self.name(name)
            case "int", (value,):
                return ATOM, str(value)
            case "real" | "decimal", (value,):
                return PREFIX if value < 0 else ATOM, decimal(value)
            case "field", (record, name):
                return ATOM, f"{self.code(record, ATOM)}.{self.name(name)}"
            case "index", (values, position):
                return ATOM, f"{self.code(values, ATOM)}[{self.code(position)}]"
            case "not", (Node(op="==") as test,):
                return self.expression(Node("!=", *test.args))
            case "neg" | "not", (value,):
                return PREFIX, f"{'-' if node.op == 'neg' else '!'}{self.code(value, ATOM)}"
            case sign, (left, right) if sign in PRECEDENCE:
                level = PRECEDENCE[sign]
                return (
                    level,
                    f"{self.code(left, level)} {self.signs.get(sign, sign)} {self.code(right, level + 1)}",
                )
            case "math", (name, *arguments):
                return ATOM, self.math(name, list(map(self.code, arguments)))
            case "call", (name, *arguments):
                parameters = self.program.functions[name].parameters
                passed = list(map(self.argument, arguments, parameters))
                if self.receiver and name in self.program.entries:
                    return ATOM, f"{self.code(arguments[0])}.{self.name(name)}({', '.join(passed[1:])})"
                return ATOM, f"{self.name(name)}({', '.join(passed)})"
        return ATOM, self.spellings[node.op].format(*map(self.code, node.args))

    def math(self, name: str, arguments: list[str]) -> str:
        return f"{self.math_functions(self.program.dtype)[name]}({', '.join(arguments)})"

    @staticmethod
    def math_functions(dtype: str) -> dict[str, str]:
        raise NotImplementedError

    def argument(self, node: Node, parameter: Parameter) -> str:
        return self.code(node)

    def is_reference(self, node: Node) -> bool:
        parameter = self.parameters.get(node.args[0]) if node.op == "name" else None
        return bool(parameter and parameter.access != "copy")

    def body(self, statements: Sequence[Node]) -> list[str]:
        lines: list[str] = []
        for node in statements:
            lines += [""] * (node.op == "comment" and bool(lines)) + self.statement(node)
        return indented(lines)

    def block(self, head: str, statements: Sequence[Node]) -> list[str]:
        return [f"{head} {{", *self.body(statements), "}"]

    def statement(self, node: Node) -> list[str]:
        match node.op, node.args:
            case "comment", (text,):
                return wrapped(text, "// ")
            case "set", (place, sign, value):
                return [f"{self.code(place)} {sign}= {self.code(value)};"]
            case "call", _:
                return [f"{self.code(node)};"]
            case "return", (value,):
                return [f"return {self.code(value)};" if value else "return;"]
            case "if", (test, body, ()):
                return self.block(self.spellings["if"].format(self.code(test)), body)
            case "for", (name, kind, start, stop, step, body):
                return self.block(self.loop(name, kind, start, stop, step), body)
        raise NotImplementedError(f"this target cannot spell {node.op}")

    def loop(self, name: str, kind: Any, start: Node, stop: Node, step: Node | None) -> str:
        """In the manner of C."""
        head = self.spellings[f"{kind} counter"]
        if step is None:
            return f"for ({head} {name} = {self.code(stop)} - 1; {name} >= {self.code(start)}; {name}--)"
        last = before_stop(stop)
        test = f"<= {self.code(last)}" if last else f"< {self.code(stop)}"
        advance = "++" if step.args == (1,) else f" += {self.code(step)}"
        return f"for ({head} {name} = {self.code(start)}; {name} {test}; {name}{advance})"


class FormulaSpeller(Speller):
    """Expressions alone, for Python and SQL. `usual` spells the functions that are not in `special`."""

    def __init__(self, special: dict[str, str], usual: str) -> None:
        super().__init__(Program())
        self.spellings, self.usual = special, usual

    def math(self, name: str, arguments: list[str]) -> str:
        return self.spellings.get(name, self.usual).format(*arguments, name=name)

    def expression(self, node: Node) -> tuple[int, str]:
        if node.op == "/" and "/" in self.spellings:
            return PRECEDENCE["/"], self.spellings["/"].format(
                *(self.code(side, PREFIX) for side in node.args)
            )
        return super().expression(node)


def before_stop(stop: Node) -> Node | None:
    """`last`, if the loop stops at `last + 1`."""
    return stop.args[0] if stop.op == "+" and stop.args[1].args == (1,) else None
