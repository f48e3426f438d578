"""Each model against its library, with arguments that fit and that do not. A model may refuse any call. If it
does not, it must agree on whether the call raises, and on values, types and shared memory.

CI takes a seeded sample. `python -m tests.derive.reader.test_models` takes every call.
"""

import itertools
import random
from fractions import Fraction

import numpy as np
import pandas
import pytest
import torch

from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Deferred, Lost
from derive.reader.entries.exact import Undefined
from derive.reader.errors import Raised
from derive.reader.run import Run
from tests.derive.reader.calls import (
    OPERANDS,
    OTHER,
    PACKAGES,
    modelled,
    real_array,
    real_function,
    really,
    templates,
)

SAMPLE = 500


def memory(value):
    return value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def differences(real, model, real_arguments, model_arguments):
    if isinstance(model, tuple | list) and isinstance(real, tuple | list):
        if len(real) != len(model) or isinstance(real, list) != isinstance(model, list):
            yield "container"
        for pair in zip(real, model, strict=False):
            yield from differences(*pair, real_arguments, model_arguments)
    elif isinstance(model, Array | int) and not isinstance(model, Lost | Deferred):
        model = model if isinstance(model, Array) else Array(np.array(Fraction(model), dtype=object), ())
        kinds = {
            np.ndarray: "numpy",
            torch.Tensor: "torch",
            pandas.Series: "pandas",
            pandas.DataFrame: "pandas",
        }
        if kinds.get(type(real)) != (model.library if model.is_mutable else None) and (
            model.ndim or model.library == "torch" or np.ndim(real)
        ):
            yield "type"
        elif memory(real).shape != model.store.shape:
            yield "shape"
        elif not any(isinstance(cell, Undefined) for cell in model.store.flat):
            if not np.allclose(memory(real).astype(float), model.cells.astype(float), rtol=2e-3, atol=1e-5):
                yield "value"
            if (
                model.library != "python"
                and hasattr(real, "dtype")
                and memory(real).dtype.name != model.dtype
            ):
                yield "dtype"
            for given, argument in zip(real_arguments, model_arguments, strict=True):
                if (
                    isinstance(argument, Array)
                    and not model.is_copy
                    and "pandas" not in (model.library, argument.library)
                ):
                    shared = np.shares_memory(memory(real), memory(given)) and type(real) in kinds
                    if shared != (np.shares_memory(model.store, argument.store) and model.is_mutable):
                        yield "memory"


def disagreement(library, template, operand, dtype):
    if not (followed := modelled(library, template, operand, dtype)):
        return None
    model, arguments = followed
    first = real_array(OPERANDS[operand], "list" if "plain" in operand else library, dtype)
    given = [first, real_array(OTHER, library, dtype)]
    real = really(real_function(f"def use(x, y): return {template.format(x='x')}"), *given)
    if isinstance(model, Raised):
        kinds = [kind.__name__ for kind in type(real).__mro__]
        return (
            None
            if isinstance(real, Exception) and model.kind in (None, *kinds)
            else f"the model says {model}"
        )
    if isinstance(real, Exception):
        return f"the library raises {real!r}"
    if any(word in template for word in ("svd", "eigh", "qr")):  # the signs of factors are open
        return None
    with Run():
        return next(differences([real, *given], [model, *arguments], given, arguments), None)


def cases(library):
    dtypes = ["float64"] if library == "list" else ["float64", "float32"]
    return list(itertools.product([library], templates(library), OPERANDS, dtypes))


@pytest.mark.parametrize("library", PACKAGES)
def test_models_agree_with_their_libraries(library):
    sample = random.Random(0).sample(cases(library), SAMPLE)
    assert not [(case, why) for case in sample if (why := disagreement(*case))]


if __name__ == "__main__":
    everything = [case for library in PACKAGES for case in cases(library)]
    faults = [(case, why) for case in everything if (why := disagreement(*case))]
    print(*faults, f"{len(faults)} of {len(everything)} calls disagree", sep="\n")
    raise SystemExit(bool(faults))
