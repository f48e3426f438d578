"""From C text to declarations. There is no preprocessor, so whatever would need one is refused."""

import re

from pycparser import c_ast, c_generator, c_parser

from derive.reader.errors import BadInput, Unsupported

COMMENT_OR_QUOTE = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|["']""", re.DOTALL)
JOINS_LINES = re.compile(r"\\[^\S\n]*$|\?\?/", re.MULTILINE)
INCLUDE_GUARD = re.compile(r"\s*#ifndef ([A-Z]\w*_H)[ \t]*\n\s*#define \1[ \t]*(\n.*\n)#endif\s*", re.DOTALL)
FOREIGN = re.compile(r"[^A-Za-z0-9_ \t\n(){}\[\];,.+\-*/%<>=!&|?:~^]|\b_\w*")


def parse(source: str) -> c_ast.FileAST:
    code = re.sub(r"\r\n?", "\n", source)  # as compilers read it
    _refuse(JOINS_LINES.search(code), "a backslash joins two lines, which can move code into a comment")
    code = COMMENT_OR_QUOTE.sub(_blanked, code)
    if (guarded := INCLUDE_GUARD.fullmatch(code)) and not re.search(rf"\b{guarded[1]}\b", guarded[2]):
        code = "\n" * code.count("\n", 0, guarded.start(2)) + guarded[2]
    _refuse(re.search("#|%:", code), "the only directives that are read are those of an include guard")
    _refuse(FOREIGN.search(code), "this character or reserved name is not read")
    try:
        return c_parser.CParser().parse(code)
    except c_parser.ParseError as error:
        raise BadInput(f"this is not C99, or it uses a type from a header: line{error}") from None


def _blanked(found: re.Match[str]) -> str:
    if found[0] in "\"'":
        _refuse(found, "strings and characters are not read")
    if found[0].startswith("/*") and not found[0][2:].endswith("*/"):
        _refuse(found, "this comment is never closed")
    return " " + "\n" * found[0].count("\n")


def _refuse(found: re.Match[str] | None, reason: str) -> None:
    if found:
        line = found.string.count("\n", 0, found.start())
        raise Unsupported(reason).at(line + 1, found.string.split("\n")[line].strip()[:80])


def place(node: c_ast.Node) -> tuple[int, str]:
    text = c_generator.CGenerator().visit(node).strip().partition("\n")[0]
    return node.coord.line if node.coord else 0, text[:80]
