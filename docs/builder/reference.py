"""The reference, from the docstrings of what a package exports and from the parsers of the commands."""

import argparse
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

from derive.pages.markdown import fenced, paragraphs, prose, table

WIDTH = 88
HEADINGS = {"Args:": "Argument", "Raises:": "Raises"}


def api(module_name: str, *chosen: str) -> str:
    """The names given, or else all that the module exports, functions first."""
    module = import_module(module_name)
    exported = {name: getattr(module, name) for name in chosen or module.__all__}
    ordered = sorted(exported, key=lambda name: inspect.isclass(exported[name]))
    return paragraphs(*(_entry(f"{module_name}.{name}", exported[name]) for name in ordered))


def _entry(name: str, thing: Any) -> str:
    parts = [f"### {prose(name)}"]
    if not inspect.isclass(thing) or _is_made_by_users(thing):
        parts.append(fenced(_call(name, thing), "python"))
    parts += _docstring(thing.__doc__)
    if inspect.isclass(thing) and (members := list(_members(thing))):
        parts.append(table(["Member", "Meaning"], members))
    return paragraphs(*parts)


def _is_made_by_users(kind: type) -> bool:
    """Such a class takes options only. The others are results, with no call to show."""
    return "__init__" in vars(kind) and all(
        parameter.default is not parameter.empty for parameter in inspect.signature(kind).parameters.values()
    )


def _call(name: str, function: Any, skip: int = 0) -> str:
    """The signature without annotations, and a long one with a line for each parameter."""
    parameters = [
        parameter.replace(annotation=parameter.empty, default=_shown(parameter.default))
        for parameter in list(inspect.signature(function).parameters.values())[skip:]
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    if len(call) <= WIDTH or skip:
        return call
    return call.replace("(", "(\n    ", 1).replace(", ", ",\n    ").removesuffix(")") + ",\n)"


def _shown(default: Any) -> Any:
    """A default too long to read, such as a strategy, is shown as an ellipsis."""
    return default if default is inspect.Parameter.empty or len(repr(default)) < 30 else ...


def _members(kind: type) -> Iterator[list[str]]:
    for name, member in vars(kind).items():
        is_property = isinstance(member, property | cached_property)
        is_public = not name.startswith("_")
        if not (is_public and (is_property or inspect.isroutine(member)) and member.__doc__):
            continue
        function = getattr(member, "__func__", member)
        if is_property or function.__module__ == kind.__module__:
            label = name if is_property else _call(name, function, skip=1)
            yield [f"`{label}`", _words(re.split(r"\n\s*\w+:\n", member.__doc__)[0])]


def _docstring(text: str | None) -> Iterator[str]:
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        first, _, rest = paragraph.partition("\n")
        if first in HEADINGS:
            items = (item.partition(":") for item in re.split(r"\n(?= {4}\S)", rest))
            yield table([HEADINGS[first], "Meaning"], ([f"`{a.strip()}`", _words(b)] for a, _, b in items))
        else:
            yield fenced(inspect.cleandoc(paragraph), "text") if first.startswith(" ") else _words(paragraph)


def _words(text: str) -> str:
    """One line of prose, in which only `code` is markup."""
    return re.sub(r"(`[^`]+`)|[^`]+", lambda found: found[1] or prose(found[0]), " ".join(text.split()))


def commands(program: str) -> str:
    parser = import_module(f"{program}.cli").build_parser()
    # argparse has no public way to list what a parser takes.
    (chooser,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return paragraphs(
        _words(parser.description), _words(parser.epilog), *map(_command, chooser.choices.values())
    )


def _command(parser: argparse.ArgumentParser) -> str:
    described = [
        fenced(inspect.cleandoc(part), "text") if part.lstrip().startswith(parser.prog) else _words(part)
        for part in (parser.description or "").strip().split("\n\n")
    ]
    formatter = argparse.HelpFormatter(parser.prog, width=WIDTH)
    formatter.add_usage(parser.usage, parser._actions, parser._mutually_exclusive_groups, prefix="")
    rows = []
    for group in parser._action_groups:
        if group not in (parser._positionals, parser._optionals):
            rows.append([f"**{_words(group.title or '')}**", ""])
        rows += [
            [f"`{formatter._format_action_invocation(action)}`", _words((action.help or "") % vars(action))]
            for action in group._group_actions
            if action.dest != "help"
        ]
    usage = fenced(formatter.format_help(), "text")
    return paragraphs(f"### {parser.prog}", usage, *described, table(["Argument", "Meaning"], rows))
