import numpy as np
import pytest
from matplotlib.image import imread

import numeric
from derive.forms import all_forms
from docs.builder import demo
from numeric.examples import prices

# As printed by the article that the prices come from. It computed in float32, which puts two of the
# quadratic's coefficients one unit off in their last place.
PUBLISHED = {1: [230.4090, 0.7734], 2: [220.5210, 4.0694, -0.1735]}
UNITS_OFF = {1: 0, 2: 1}


@pytest.mark.parametrize("degree", PUBLISHED)
def test_every_form_gives_the_published_results(degree):
    fits = demo.fits(degree)
    able = {name for name, form in all_forms().items() if degree == 1 or form.takes != "line"}
    assert fits.keys() == able | {"default"}
    for name, fit in fits.items():
        assert abs(np.rint(1e4 * (fit.params - PUBLISHED[degree]))).max() <= UNITS_OFF[degree], name
        np.testing.assert_allclose(fit.params, numeric.fit(*prices(), degree=degree).params, 1e-11)


def test_it_proves_fits_and_draws(tmp_path, capsys):
    assert demo.main(tmp_path) == 0
    printed = capsys.readouterr().out
    assert "proved, for all sizes" in printed
    assert printed.count("0.7734") == len(all_forms()) + 1
    for curve in ("line", "quadratic", "wave"):
        assert imread(tmp_path / f"{curve}.png").std() > 0


def test_the_solver_of_its_own_model_finds_the_simulated_tide(tmp_path, capsys):
    np.testing.assert_allclose(demo.own_model(tmp_path), [2, 1.2, -0.5], atol=0.1)
    assert "unique minimum" in capsys.readouterr().out


def test_it_stops_at_a_failed_proof(tmp_path, monkeypatch):
    monkeypatch.setattr(demo.cli, "main", lambda words: 1)
    assert demo.main(tmp_path) == 1
    assert list(tmp_path.iterdir()) == []
