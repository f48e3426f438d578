from pathlib import Path

import numpy as np
import pytest

from derive.theorems import all_theorems
from docs.builder import ROOT, atlas, reference, sources, traces
from docs.builder.mathml import typeset
from docs.builder.pages import with_outputs
from docs.builder.solvers import DEFAULT, OURS, PEERS


@pytest.mark.parametrize("page", ["$x$", "so $a\n+ b$.", "$$\na_1\n$$", r"| $\lvert a \rvert * b$ |"])
def test_mathematics_becomes_mathml_that_markdown_leaves_alone(page):
    result = typeset(page)
    assert result.count("<math") == 1
    assert not set("$\\*_\n") & set(result)


@pytest.mark.parametrize(
    "page", ["`$x$`", "```sh\necho $a `b` $c$\n```", "from $5 to $10", r"\$x\$", "US$ or A$"]
)
def test_other_dollars_stay(page):
    assert typeset(page) == page


def test_unknown_tex_stops_the_build():
    with pytest.raises(ValueError, match="nonsense"):
        typeset(r"$\nonsense x$")


def test_an_example_is_followed_by_what_it_prints():
    shown = with_outputs("```python\nprint(6 * 7)\n```\n\nAfter.", "page.md")
    assert shown.index("print") < shown.index("\n42\n") < shown.index("After")


def test_a_trace_has_the_formula_code_and_value_on_one_row():
    (row,) = (row for row in traces.of_form("covariance").splitlines() if "slope = s_xy / s_xx" in row)
    assert r"\frac{S_{xy}}{S_{xx}}" in row
    assert "0.7733" in row


def test_links_to_code_lead_to_listings():
    text, linked = sources.relink("[a](../../derive/cli.py) [b](../fit.md)", Path("learn/line.md"))
    assert text == "[a](../source/derive/cli.py.md) [b](../fit.md)"
    assert linked == {Path("derive/cli.py")}


def test_the_code_that_rests_on_theorems_exists_and_so_do_they():
    for path, names in sources.RESTS_ON.items():
        assert (ROOT / path).is_file()
        assert set(names.split()) <= all_theorems().keys()


def test_the_reference_has_arguments_members_and_options():
    api = reference.api("numeric", "fit", "Fit")
    assert "| `ridge` |" in api
    assert "| `conf_int(alpha=0.05)` |" in api
    assert "%Y%m%d" in reference.commands("numeric")


@pytest.mark.parametrize("solver", [*OURS, *PEERS], ids=lambda solver: solver.name)
def test_the_atlas_calls_each_solver_rightly(solver):
    """A wrong call would score zero everywhere, and blame the library."""
    assert atlas.digits(solver, "float64", [0]) > 12
    assert atlas.digits(solver, "float32", [0], () if solver.line else [0]) > 4


def test_the_default_has_full_marks_wherever_there_is_an_answer():
    for dtype, powers in atlas.GRID_POWERS.items():
        digits = atlas.digits(DEFAULT, dtype, powers, powers)
        assert set(digits[~np.isnan(digits)]) == {16}
