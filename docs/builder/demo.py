"""The whole chain on twenty prices, and on a model of your own: `python -m docs.builder.demo [FOLDER]`."""

import runpy
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Column, Table

import derive
import numeric
from derive import cli
from docs.builder import BUILD
from numeric.examples import prices
from numeric.generated import FORMS

CURVES = {"line": 1, "quadratic": 2}
WAVE = "y = a + b*sin(w*t) + c*cos(w*t)"
TIDE = 2 * np.pi / 12.42  # radians an hour


def fits(degree: int) -> dict[str, numeric.Fit]:
    """The default fit of the prices, and then the fit by each form that can take this degree."""
    forms = [name for name, entry in FORMS.items() if degree == 1 or entry.takes != "line"]
    return {form or "default": numeric.fit(*prices(), degree=degree, form=form) for form in (None, *forms)}


def comparison(found: dict[str, numeric.Fit]) -> Table:
    exact = found["default"]
    numbers = [Column(heading, justify="right") for heading in (*exact.names, "R²", "Relative error")]
    table = Table("Form", *numbers, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, fit in found.items():
        error = abs(fit.params / exact.params - 1).max()
        table.add_row(
            name, *(f"{value:.4f}" for value in (*fit.params, fit.r2)), f"{error:.0e}" if error else "0"
        )
    return table


def own_model(folder: Path) -> np.ndarray:
    """From an equation to its derivation, to a solver that is written and then run, and to a plot."""
    solution = derive.solve(WAVE, "a,b,c", constants="w")
    print(f"\nA model of your own: derive solve '{WAVE}' --for a,b,c --const w\n\n{solution}")
    solution.code("numpy", output=(solver := folder / "wave.py"), force=True)
    random = np.random.default_rng(0)
    hours = np.sort(random.uniform(0, 36, 40))
    heights = 2 + 1.2 * np.sin(TIDE * hours) - 0.5 * np.cos(TIDE * hours) + random.normal(0, 0.15, 40)
    a, b, c = params = runpy.run_path(str(solver))["fit"](hours, heights, TIDE)
    print(f"\nWrote {solver}. On a simulated tide with a = 2, b = 1.2 and c = -0.5, it gives")
    print(f"a = {a:.3f}, b = {b:.3f} and c = {c:.3f}.")

    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes, smooth = figure.subplots(), np.linspace(0, 36, 300)
    axes.scatter(hours, heights, 18, label="simulated readings")
    axes.plot(smooth, a + b * np.sin(TIDE * smooth) + c * np.cos(TIDE * smooth), "C1", label="fit")
    axes.set(xlabel="t, hours", ylabel="y, metres", title=WAVE)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path := folder / "wave.png", dpi=150)
    print(f"\nSaved {path}")
    return params


def main(folder: Path = BUILD) -> int:
    if status := cli.main(["prove"]):
        return status
    folder.mkdir(parents=True, exist_ok=True)
    console = Console(markup=False, highlight=False)
    for curve, degree in CURVES.items():
        print(f"\nThe {curve} through 20 share prices (NVIDIA, early 2018, as listed by Zhang Jianhao):\n")
        found = fits(degree)
        console.print(comparison(found))
        found["default"].plot(*prices()).savefig(path := folder / f"{curve}.png", dpi=150)
        print(f"\nSaved {path}")
    print("\nThe default is the exact solution, rounded once. Each form's error is measured from it.")
    own_model(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
