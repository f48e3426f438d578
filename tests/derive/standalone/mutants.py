"""Every one-token change to a generated file, and what each mutant really returns.

The tests take a sample. `python -m tests.derive.standalone.mutants CASE...` tries them all.
"""

import random
import re
import sqlite3
import sys
from collections import Counter

import numpy as np

from derive.codegen.request import claimed
from derive.reader.verify import LANGUAGES, verify_text
from numeric.testing import make_dataset
from tests.derive.standalone.engines import CLibrary, Database, python_fit, text

CASES = {
    "c-line": ("c", {}),
    "c-plane": ("c", {"predictors": 2}),
    "c-curve": ("c", {"degree": 2}),
    "c-float": ("c", {"dtype": "float32"}),
    "c-sums": ("c", {"form": "summation"}),
    "sql-line": ("sql", {"by": ("g",), "dialect": "sqlite"}),
    "sql-plane": ("sql", {"predictors": 2, "by": ("g",)}),
    "sql-curve": ("sql", {"degree": 2, "by": ("g",)}),
    "numpy": ("numpy", {}),
    "numpy-curve": ("numpy", {"degree": 2}),
    "torch-line": ("torch", {"predictors": 1}),
    "torch-welford": ("torch", {"form": "welford"}),
    "torch-gram-schmidt": ("torch", {"form": "gram-schmidt"}),
}
TOKEN = re.compile(
    r'(?P<skip>""".*?"""|/\*.*?\*/|(?:#|//|-- )[^\n]*|Error\(".*?")|(?P<number>\b\d[\d.]*(?:e-\d+)?)|'
    r"(?P<name>\w+)|->|\+\+|--|\*\*|&&|[-+<>=!]=?|[*/@,]",
    re.DOTALL,
)
SWAPS = {
    **{a: [b for b in "+-*/" if b != a] for a in "+-*/"},
    **{"+=": ["-=", "="], "-=": ["+=", "="], "=": ["+="], "++": ["--"], "**": ["*"], "@": ["*"], ",": [""]},
    **{
        "<": ["<=", ">"],
        "<=": ["<"],
        ">": [">=", "<"],
        ">=": [">"],
        "==": ["!=", "<"],
        "!=": ["=="],
        "!": [""],
    },
    **{"SUM": ["AVG", "MAX"], "AVG": ["SUM"], "MIN": ["SUM"], "COUNT": ["SUM"], "AND": ["OR"], "NOT": [""]},
    **{"sum": ["mean"], "mean": ["sum"], "True": ["False"], "mT": ["T"], "double": ["int"], "&&": ["||"]},
}


def mutants(source):
    generator = random.Random(0)
    tokens = [found for found in TOKEN.finditer(source) if not found["skip"]]
    for k, found in enumerate(tokens):
        others = SWAPS.get(found[0], [])
        if found["number"]:
            others = [str(int(float(found[0])) + 1), "0"]
        elif found["name"] and not others:
            others = [generator.choice([t[0] for t in tokens[max(k - 20, 0) : k + 20] if t["name"]])]
        yield from (
            source[: found.start()] + new + source[found.end() :] for new in others if new != found[0]
        )
    lines = source.splitlines(keepends=True)
    for k in sorted({source.count("\n", 0, found.start()) for found in tokens}):
        yield "".join(lines[:k] + lines[k + 1 :])


def behaviour(source):
    """What the code returns on good, split, batched, incomplete and degenerate data, as one vector."""
    request = claimed(source)
    x, y = make_dataset(
        12, request.predictors or (2 if request.target == "numpy" and request.degree == 1 else 1), offset=3
    )
    run = {"c": _of_c, "sql": _of_sql}.get(request.target, _of_python)
    return np.concatenate([np.ravel(np.array(part, dtype=float)) for part in run(source, request, x, y)])


def _of_c(source, request, x, y):
    library = CLibrary(source, request.model.terms + 1, ["-w"])
    for rows in (x, np.full_like(x, 0.1)):
        for cuts in ((0, 12), (5, 12), (12, 12), (0, 0), (1, 1), (1, 2), (1, 3)):
            parts = (library.state(rows[a:b], y[a:b]) for a, b in ((0, cuts[0]), cuts))
            status, params, predict = library.solve(library.merged(*parts))
            yield [-1] if status else [*params, predict(x[0])]


def _of_sql(source, request, x, y):
    import duckdb

    database = Database(
        request.dialect, (sqlite3 if request.dialect == "sqlite" else duckdb).connect(":memory:")
    )
    rows = np.rint(np.column_stack([np.arange(12) % 2, 100 * x, 100 * y])).astype(int).tolist()
    for j in range(1, len(rows[0])):
        rows += [[key, *(None if k == j else 900 for k in range(1, len(rows[0])))] for key in (0, 2)]
    rows += [[3, *[7] * x.shape[1], k] for k in range(5)]
    database.load(dict.fromkeys(["g", *request.x_columns, "y"], "INTEGER"), rows)
    return sorted(database.rows(source), key=lambda row: row[0])


def _of_python(source, request, x, y):
    fit = python_fit(source)
    for pair in ((x[:, 0], y), (x, y), (np.stack([x, x**2, -x]), np.stack([y, -y, y**2]))):
        if request.target == "torch":
            import torch

            pair = map(torch.tensor, pair)
        result = fit(*pair)
        yield from (result.shape, result.tolist())


def tally(case, sample=None):
    """How many mutants got each verdict. Those that verify must behave as the original does."""
    target, options = CASES[case]
    source, counts = text(target, **options), Counter()
    original, every = behaviour(source), list(mutants(source))
    for mutant in random.Random(1).sample(every, sample or len(every)):
        try:
            verdict = verify_text(mutant, LANGUAGES[target])
        except ValueError:
            counts["malformed"] += 1
            continue
        counts[verdict.status] += 1
        if verdict:
            change = set(mutant.splitlines()) ^ set(source.splitlines())
            try:
                np.testing.assert_allclose(
                    behaviour(mutant), original, rtol=1e-4 if "dtype" in options else 1e-9
                )
            except Exception as error:
                raise AssertionError(f"this change was verified: {change}") from error
    return counts


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print(name, dict(tally(name)), flush=True)
