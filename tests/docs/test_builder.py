from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest

from docs.builder import pages, reference
from docs.builder.mathml import typeset
from docs.builder.pages import with_outputs


@pytest.mark.parametrize("page", ["$x$", "so $a\n+ b$.", "$$\na_1\n$$", r"| $\lvert a \rvert * b$ |"])
def test_mathematics_becomes_mathml_that_markdown_leaves_alone(page):
    result = typeset(page)
    assert result.count('class="math-') == 1
    assert not set("$\\*_\n") & set(result)


@pytest.mark.parametrize(
    "page", ["`$x$`", "```sh\necho $a `b` $c$\n```", "from $5 to $10", r"\$x\$", "US$ or A$"]
)
def test_other_dollars_stay(page):
    assert typeset(page) == page


@pytest.mark.parametrize(
    "tex, expected",
    [
        (r"a = -b + c \le d", ["a", ["=−b", "+c"], "≤d"]),
        (r"\displaystyle \frac{a + b}{c} - \left(d + e\right)", ["a+bc", "−(d+e)"]),
        (r"a = b \qquad c \cdot d + (e - f)", [["a", "=b"], [["c", "·d"], ["+(e", "−f)"]]]),
    ],
)
def test_a_formula_wraps_at_its_loosest_joints_first(tex, expected):
    def nested(element):
        return "".join(element.itertext()) if element.tag == "math" else list(map(nested, element))

    assert nested(fromstring(typeset(f"${tex}$"))) == [expected]


def test_punctuation_stays_with_its_formula():
    assert typeset("(as $x$), so").endswith("</span>),</span> so")


@pytest.mark.parametrize("tex", [r"\nonsense x", r"\frac{nonsense", r"\begin{nonsense} x \end{nonsense}"])
def test_unknown_tex_stops_the_build(tex):
    with pytest.raises(ValueError, match="nonsense"):
        typeset(f"${tex}$")


def test_text_in_a_formula_stays_text():
    assert "".join(fromstring(typeset(r"$\text{<b>&</b>}$")).itertext()) == "<b>&</b>"


def test_what_an_example_prints_is_neither_evaluated_nor_relinked(tmp_path, monkeypatch):
    printed = '«1 / 0»\n[a](absent.py "absent")\n[b](absent.py)'
    (tmp_path / "page.md").write_text(f"«1 + 1»\n\n```python\nprint({printed!r})\n```\n", encoding="utf-8")
    monkeypatch.setattr(pages, "DOCS", tmp_path)
    monkeypatch.setattr(pages, "PAGES", tmp_path / "built")
    assert pages.write_page(Path("page.md")) == set()
    page = (tmp_path / "built" / "page.md").read_text(encoding="utf-8")
    assert page.startswith("2\n") and f"\n{printed}\n" in page


def test_an_example_is_followed_by_what_it_prints():
    shown = with_outputs("```python\nprint(6 * 7)\n```\n\nAfter.", "page.md")
    assert shown.index("print") < shown.index("\n42\n") < shown.index("After")


def test_the_reference_has_arguments_members_and_options():
    api = reference.api("numeric", "fit", "Fit")
    assert "| `ridge` |" in api
    assert "| `conf_int(alpha=0.05)` |" in api
    assert "%Y%m%d" in reference.commands("numeric")
