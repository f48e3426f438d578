"""For each language, how it spells a program, and a parser that reads such text back."""

from derive.targets import c, javascript, rust
from derive.targets.parsing import Parser
from derive.targets.spelling import Speller

TARGETS: dict[str, tuple[type[Speller], type[Parser]]] = {
    "c": (c.CSpeller, c.CParser),
    "rust": (rust.RustSpeller, rust.RustParser),
    "js": (javascript.JavaScriptSpeller, javascript.JavaScriptParser),
}
