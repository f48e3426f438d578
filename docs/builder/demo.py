"""The whole chain on twenty prices: `python -m docs.builder.demo [FOLDER]`."""

import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

import numeric
from derive import cli
from docs.builder import BUILD
from numeric.examples import prices
from numeric.generated import FORMS

CURVES = {"line": 1, "quadratic": 2}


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
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
