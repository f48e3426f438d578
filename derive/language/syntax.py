"""From text to a syntax tree of bounded size."""

import ast
import keyword
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable
from decimal import Decimal

MAX_CHARACTERS = 4000
MAX_DEPTH = 100
MAX_NAMES = 100
SIGNS = {"^": "**", "×": "*", "·": "*", "−": "-", "ᵀ": ".T"}
SIGNS |= {"≤": "<=", "≥": ">=", "≠": "!="}
SIGNS |= dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
WORDS = {"lambda": "λ", "π": "pi"}
SINGLE_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
# What people write that Python's grammar lacks, and what to write instead.
ADVICE = {
    r"~": "write an equation with its unknowns, such as y = a + b*x",
    r"#": "leave out the comment",
    r"\|": "write abs(x) for |x|, and norm(v) for ‖v‖",
    r"['’]": "write X.T for a transpose, and no quotes around a name",
    r"(?<![\w.])[\d.]+(?![eE][-+]?\d)\s*[^\W\d]|[\w)]\s+\w|\)\s*[\w(]": "write each product with *",
}


class Literal(float):
    """A decimal that remembers its `digits`, of which a float would keep only 17."""

    digits: str


def _respelled(text: str) -> str:
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda raised: f"**({raised[0].translate(LOWERED)})", text)
    return re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), text.translate(str.maketrans(SIGNS)))


def parse(text: str) -> ast.expr:
    """`=` is read as `==`, and `^` as a power."""
    if not isinstance(text, str):
        raise TypeError(f"a formula is text, such as 'y = a + b*x', not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    source = SINGLE_EQUALS.sub("==", " ".join(_respelled(text).split()))
    if reserved := [word for word in re.findall(r"\w+", source) if keyword.iskeyword(word)]:
        raise ValueError(f"{reserved[0]} is a word of Python, so it cannot be used in a formula; rename it")
    try:
        if "#" in source:
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise RecursionError
    except (RecursionError, MemoryError):
        raise ValueError(f"the text is nested more than {MAX_DEPTH} operations deep") from None
    except (SyntaxError, ValueError) as error:
        advice = (fix for pattern, fix in ADVICE.items() if re.search(pattern, source))
        cause = next(advice, getattr(error, "msg", str(error)))
        raise ValueError(f"cannot read {text[:80]!r}: {cause}") from None
    if len(names_in(tree)) > MAX_NAMES:
        raise ValueError(f"the text has more than {MAX_NAMES} different names")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            node.value = _literal(source.encode()[node.col_offset : node.end_col_offset].decode())
    return tree


def _literal(typed: str) -> Literal:
    value, is_zero = Literal(typed), not typed.lower().partition("e")[0].strip("0._")
    if not (is_zero or sys.float_info.min <= value <= sys.float_info.max):
        raise ValueError(f"the number {typed[:40]} is too large or too small for a float")
    value.digits = repr(value) if is_zero or Decimal(typed) == Decimal(repr(value)) else str(Decimal(typed))
    return value


def names_in(*trees: ast.AST) -> list[str]:
    """The names that are not called, in the order of the text."""
    found: list[str] = []
    for tree in trees:
        if isinstance(tree, ast.Name):
            found.append(tree.id)
        else:
            found += names_in(*(tree.args if isinstance(tree, ast.Call) else ast.iter_child_nodes(tree)))
    return list(dict.fromkeys(found))


def name_list(names: str | Iterable[object], option: str) -> tuple[str, ...]:
    """The names in "a,b" or in ["a", "b"], spelled as the parser spells them."""
    joined = names if isinstance(names, str) else ",".join(map(str, names))
    found = unicodedata.normalize("NFKC", _respelled(joined)).replace(",", " ").split()
    for name in found:
        if not name.isidentifier():
            raise ValueError(f"{option} takes names with commas between them, and {name[:40]!r} is no name")
    if len(set(found)) < len(found):
        raise ValueError(f"{option} lists a name twice")
    return tuple(found)


def quoted(tree: ast.AST) -> str:
    written = ast.unparse(tree).replace(" ** ", "^").replace("==", "=")
    return f"`{written if len(written) <= 80 else written[:77] + '...'}`"
