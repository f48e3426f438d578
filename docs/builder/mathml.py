"""Turns the $...$ and $$...$$ of a page into MathML, which browsers draw with no script and no download."""

import re

from latex2mathml.converter import convert

# Code comes first, so that its dollars are passed over. A price such as $5 has no closing dollar after it.
PIECES = re.compile(
    r"(?P<ticks>`+).+?(?<!`)(?P=ticks)(?!`)"
    r"|\$\$(?P<block>.+?)\$\$"
    r"|(?<![\\\w])\$(?P<inline>[^\s$](?:(?:[^$\n]|\n(?!\n))*?[^\s$\\])?)\$(?!\d)",
    re.DOTALL,
)


def typeset(page: str) -> str:
    return PIECES.sub(_replace, page)


def _replace(found: re.Match[str]) -> str:
    if found["ticks"]:
        return found[0]
    display = "block" if found["block"] else "inline"
    mathml = convert(" ".join(found[display].split()), display=display)
    if unknown := re.search(r"\\[a-zA-Z]+", mathml):
        raise ValueError(f"{unknown[0]} cannot be typeset, in {found[0]}")
    # Markdown still reads the text between tags, and would end a paragraph at a bare <math>.
    mathml = re.sub(r"[*_\[\]|`]", lambda sign: f"&#{ord(sign[0])};", mathml)
    return f'<span class="math-{display}">{mathml}</span>'
