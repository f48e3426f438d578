"""Turns the $...$ and $$...$$ of a page into MathML, which browsers draw with no script and no download."""

import re
from html import escape, unescape
from xml.etree.ElementTree import fromstring

from latex2mathml.commands import MATRICES
from latex2mathml.converter import convert

from docs.builder.wrapping import pieces

# Code comes first, so that its dollars are passed over. A price such as $5 has no closing dollar after it.
PIECES = re.compile(
    r"(?P<ticks>`+).+?(?<!`)(?P=ticks)(?!`)"
    r"|\$\$(?P<block>.+?)\$\$"
    r"|(?<![\\\w])\$(?P<inline>[^\s$](?:(?:[^$\n]|\n(?!\n))*?[^\s$\\])?)\$(?!\d)"
    r"(?P<stop>[.,;:?)]*)",
    re.DOTALL,
)
# Without a group of their own, a matrix's brackets grow to the height of its tallest neighbour.
RESPELLED = {
    r"\begin{bmatrix}": r"{\begin{bmatrix}",
    r"\end{bmatrix}": r"\end{bmatrix}}",
    r"\bar{": r"\overline{",
}
# Few fonts can stretch this sign over what it covers, so the style sheet draws the line.
OVERLINE = '<mo accent="true">&#x02015;</mo>'
NAMESPACE = ' xmlns="http://www.w3.org/1998/Math/MathML"'  # HTML needs none
# The bars of a norm or an absolute value would otherwise be stretched, and spaced as operators.
BAR = re.compile(r"<mo\b[^>]*>(&#x02016;|&#x0007C;)</mo>")
TEXT = re.compile(r"(?<=<mtext>).*?(?=</mtext>)")  # which the converter does not escape


def typeset(page: str) -> str:
    return PIECES.sub(_replace, page)


def _require_well_formed(tex: str) -> None:
    """The converter would guess at these, and draw another formula."""
    signs = re.sub(r"\\.", "", tex)
    if signs.count("{") != signs.count("}"):
        raise ValueError(f"the braces do not match, in {tex}")
    for name in re.findall(r"\\begin\{(.*?)\}", tex):
        if f"\\{name}" not in MATRICES:
            raise ValueError(f"the environment {name} cannot be typeset, in {tex}")


def _replace(found: re.Match[str]) -> str:
    if found["ticks"]:
        return found[0]
    display = "block" if found["block"] else "inline"
    tex = " ".join(found[display].split())
    _require_well_formed(tex)
    for old, new in RESPELLED.items():
        tex = tex.replace(old, new)
    mathml = convert(tex, display=display).replace(OVERLINE, '<mspace class="overline"></mspace>')
    mathml = BAR.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', mathml)
    mathml = TEXT.sub(lambda text: escape(unescape(text[0]), quote=False), mathml)
    if unknown := re.search(r"\\[a-zA-Z]+", mathml):
        raise ValueError(f"{unknown[0]} cannot be typeset, in {found[0]}")
    mathml = pieces(fromstring(mathml.replace(NAMESPACE, "")))
    # Markdown still reads the text between tags, and would end a paragraph at a bare <math>.
    mathml = re.sub(r"[*_\[\]|`]", lambda sign: f"&#{ord(sign[0])};", mathml)
    formula = f'<span class="math-{display}">{mathml}</span>'
    # Else a full stop could fall alone onto the next line.
    return f'<span class="unbroken">{formula}{found["stop"]}</span>' if found["stop"] else formula
