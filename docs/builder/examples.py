"""Runs the examples of a page, in an empty folder and one namespace.

A ```python block is executed, and so is each `derive`, `numeric` or `cc` line of a ```sh block. A block
with title="name.ext" is written to that file instead. A command must succeed, unless its comment says
`exit N`.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import derive.cli
import numeric.cli

FENCE = re.compile(
    r"^(?P<indent> *)(?P<fence>```+)(?P<language>\w*)(?P<options>[^\n`]*)\n(?P<code>.*?)^ *(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
COMMANDS = {"derive": derive.cli.main, "numeric": numeric.cli.main}


class ExampleFailed(Exception):
    pass


def outside_code(page: str, change: Callable[[str], str]) -> str:
    """The page with all but its fenced blocks changed, so that code and what it prints stay as they are."""
    parts, end = [], 0
    for block in FENCE.finditer(page):
        parts += [change(page[end : block.start()]), block[0]]
        end = block.end()
    return "".join([*parts, change(page[end:])])


def run_page(text: str, name: str) -> list[str]:
    """What each fenced block of the page prints, in order."""
    namespace: dict[str, Any] = {"__name__": "__example__"}
    printed = []
    with _empty_folder():
        for block in FENCE.finditer(text):
            line = text.count("\n", 0, block.start("code"))
            with contextlib.redirect_stdout(io.StringIO()) as output:
                _run_block(block, name, line, namespace)
            printed.append(output.getvalue())
    return printed


@contextlib.contextmanager
def _empty_folder() -> Iterator[None]:
    """Examples may import the files that they write, and no later page finds those."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            sys.path.remove(folder)
            for file in Path(folder).glob("*.py"):
                if str(file) == getattr(sys.modules.get(file.stem), "__file__", None):
                    del sys.modules[file.stem]


def _run_block(block: re.Match[str], name: str, line: int, namespace: dict[str, Any]) -> None:
    code = textwrap.dedent(block["code"])
    if title := re.search(r'title="([\w.-]+\.\w+)"', block["options"]):
        Path(title[1]).write_text(code, encoding="utf-8")
    elif block["language"] == "python":
        exec(compile("\n" * line + code, name, "exec"), namespace)
    elif block["language"] == "sh":
        lines = code.replace("\\\n", " ").splitlines()
        commands = [c for c in lines if c.partition(" ")[0] in (*COMMANDS, "cc")]
        for command in commands:
            said = re.search(r"#.*\bexits?(?: with| status)? (\d+)", command)
            status, printed = _run_command(command)
            if status != (expected := int(said[1]) if said else 0):
                raise ExampleFailed(f"{name}:{line}: `{command}` gave {status}, not {expected}:\n{printed}")
            print(f"$ {command}\n{printed}\n" if printed and len(commands) > 1 else printed, end="")


def _run_command(command: str) -> tuple[int, str]:
    """Without a pipe or redirection it runs in this process, which saves importing everything again."""
    program, *words = shlex.split(command, comments=True)
    if program not in COMMANDS or {"|", "<", ">", ">>", "&&"} & set(words):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            status = COMMANDS[program](words)
        except SystemExit as stop:
            status = int(stop.code or 0)
    return status, output.getvalue()
