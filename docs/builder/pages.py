"""Writes every page of the site as plain Markdown."""

import os
import re
import shutil
import textwrap
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from mkdocs.utils.yaml import yaml_load

from derive.forms import all_forms
from derive.pages import forms, theorems
from derive.theorems import all_theorems
from docs.builder import DOCS, PAGES, ROOT, embeds, lessons, sources
from docs.builder.examples import FENCE, outside_code, run_page
from docs.builder.mathml import typeset

MOST_PROCESSES = 4
# Someone who searches is more likely to want a page that says how than a theorem with the same words.
HOW_TO_BOOST = "---\nsearch:\n  boost: 4\n---\n\n"


def write_pages() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(DOCS / "assets", PAGES / "assets")
    paths = [
        *(Path("theorems", f"{name}.md") for name in all_theorems()),
        *(Path("forms", f"{name}.md") for name in all_forms()),
        *sorted(file.relative_to(DOCS) for file in DOCS.rglob("*.md")),
    ]
    # The atlas is slowest, and compiles the kernels. Pages that fit come last, so as to find them compiled.
    paths.sort(key=lambda path: (path.stem != "atlas", _has_fits(path)))
    with ProcessPoolExecutor(min(os.cpu_count() or 1, MOST_PROCESSES)) as processes:
        listed = set().union(*processes.map(write_page, paths))
    for file in listed:
        _write(sources.listing_path(file), sources.listing(file))


def write_page(path: Path) -> set[Path]:
    """Returns the source files that the page links to."""
    text, linked = sources.relink(typeset(_markdown(path)), path)
    _write(path, HOW_TO_BOOST * (path.as_posix() in how_to_pages()) + text)
    return linked


def _has_fits(path: Path) -> bool:
    text = (DOCS / path).read_text(encoding="utf-8") if (DOCS / path).exists() else ""
    return path.parent.name == "learn" or any("numeric" in block["code"] for block in FENCE.finditer(text))


@cache
def how_to_pages() -> list[str]:
    menu = yaml_load((ROOT / "mkdocs.yml").read_text(encoding="utf-8"))["nav"]
    return next(entry["How to"] for entry in menu if isinstance(entry, dict) and "How to" in entry)


def _markdown(path: Path) -> str:
    if (file := DOCS / path).exists():
        text = with_outputs(file.read_text(encoding="utf-8"), str(file))
        return outside_code(text, partial(embeds.expand, depth=len(path.parts) - 1))
    if path.parent.name == "forms":
        return forms.page(all_forms()[path.stem], lessons.of_form(path.stem))
    theorem = all_theorems()[path.stem]
    return theorems.page(theorem, sources.resting_on(path.stem), lessons.of_theorem(theorem))


def with_outputs(text: str, name: str) -> str:
    """Run the page's examples, and put what each one prints below it."""
    outputs = iter(run_page(text, name))

    def show(block: re.Match[str]) -> str:
        if not (lines := next(outputs).rstrip().splitlines()):
            return block[0]
        output = "\n".join(["````{ .text .output .no-copy }", *map(str.rstrip, lines), "````"])
        return f"{block[0]}\n\n{textwrap.indent(output, block['indent'])}"

    return FENCE.sub(show, text)


def _write(path: Path, text: str) -> None:
    (PAGES / path).parent.mkdir(parents=True, exist_ok=True)
    (PAGES / path).write_text(text + "\n", encoding="utf-8")
