"""Finds what is checked, and what its source says of the libraries that it is written for."""

import ast
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from derive.reader.arrays.values import resolved
from derive.reader.errors import BadInput, Raised, Stop
from derive.reader.python import formula, source
from derive.reader.python.files import read_file
from derive.reader.python.live import Importer
from derive.reader.python.meddling import Meddling
from derive.reader.python.objects import Class, Function
from derive.reader.python.parameters import imports_of, packages_called
from derive.reader.python.readings import LIBRARIES, Reading, Subject
from derive.reader.trials import explore
from derive.reader.verdict import Verdict

REFERENCE = re.compile(r"(.+\.py):([\w.]+)")
PANDAS = re.compile(r"\b(pandas|Series|Data ?[Ff]rame|dataframe)\b")


def find(
    code: str | Callable[..., Any], inputs: list[str], deadline: float
) -> tuple[list[Subject], set[str]]:
    """The code as each way of importing its file leaves it, and the packages that the file mentions."""
    importer, tree = Importer(), ast.Module([], [])
    if not isinstance(code, str):
        load = partial(_from_object, importer, code)
    elif reference := REFERENCE.fullmatch(code):
        tree = read_file(path := Path(reference[1]))
        started = time.process_time()
        load = partial(_defined, tree, Meddling(path.resolve()), reference[2])
        deadline += time.process_time() - started  # that step has its own limit
    elif re.fullmatch(r".+\.py:?|.+\.ipynb(:\w*)?", code):
        raise BadInput("name a function or a class in a Python file, as in file.py:function")
    else:
        load = partial(_defined, formula.as_module(code, inputs), None, "formula")
    subjects = []
    for run, found in explore(load, deadline=deadline):
        failed = [f"`{fork.place}` on line {fork.place.line} fails" for fork in run.forks if fork.outcome]
        if not isinstance(found, Stop):
            subjects.append(found._replace(situation=" and ".join(failed)))
        elif not isinstance(found, Raised):
            raise found
        elif not failed:
            stop = Stop(f"the file cannot be imported: {found.reason}")
            raise stop.at(found.line, found.construct) if found.line else stop
    nodes = list(ast.walk(tree))
    modules = importer.modules | {module for node in nodes for module in imports_of(node)}
    modules |= {
        "pandas" for node in nodes if isinstance(node, ast.Constant) and PANDAS.search(str(node.value))
    }
    return subjects, {module.partition(".")[0] for module in modules}


def as_reported(verdict: Verdict, code: str | Callable[..., Any]) -> Verdict:
    """A formula has no call to state. A file's import may need packages, data or code that is not read."""
    if not isinstance(code, str):
        return verdict
    if not (reference := REFERENCE.fullmatch(code)):
        return replace(verdict, inputs=None)
    imports = f"{Path(reference[1]).name} can be imported"
    return replace(verdict, conditions=(*verdict.conditions, imports)) if verdict else verdict


def _from_object(importer: Importer, live: Any) -> Subject:
    return _with_method(resolved(importer.function(live)), "")


def _defined(tree: ast.Module, meddling: Meddling | None, name: str) -> Subject:
    scope = source.Project(meddling).load_checked(tree) if meddling else source.load(tree)
    defined = dict(scope.names)
    source.forget_unused(scope, tree)
    first, _, method = name.partition(".")
    if first not in defined:
        listed = ", ".join(name for name, value in defined.items() if isinstance(value, Function | Class))
        raise BadInput(
            f"the file does not define {first}; it defines: {listed[:300] or 'no function or class'}"
        )
    return _with_method(resolved(defined[first]), method)._replace(
        assumed=meddling.assumed if meddling else ()
    )


def _with_method(function: Any, method: str) -> Subject:
    if not method and not isinstance(function, Class):
        return Subject(function)
    if not isinstance(function, Class) or (method or "fit") not in function.attributes:
        raise BadInput(f"there is no method {method or 'fit'}; name one, as in file.py:Class.method")
    for called in (method or "fit", "__init__"):
        resolved(function.attributes.get(called))
    return Subject(function, method or "fit")


def libraries_for(
    reading: Reading, asked: set[str], mentioned: set[str], docstring: str
) -> tuple[set[str], set[str], set[str]]:
    """Those that the source points to; of these, the ones that must be read; and those not ruled out."""
    annotated = {
        library for parameter in reading.parameters if parameter.role for library in parameter.libraries
    }
    if settled := asked & LIBRARIES.keys() or annotated:
        return settled, settled, set()

    def among(packages: set[str]) -> set[str]:
        return {package.replace("scipy", "numpy") for package in packages} & LIBRARIES.keys()

    called = among(packages_called(reading.subject.function, set()))
    required = called - {"torch"} | ({"pandas"} if PANDAS.search(docstring) else set())
    if called:
        pointed = called | required | (set() if "torch" in called else mentioned & {"pandas"})
    else:
        pointed = required | {"list"} | (among(mentioned) or {"numpy", "torch"})
        pointed |= {"numpy"} if "pandas" in pointed else set()
    return pointed, required, LIBRARIES.keys() - pointed - (set() if "numpy" in pointed else {"pandas"})
