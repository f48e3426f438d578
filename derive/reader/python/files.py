"""Finds the files that an import names, and parses them."""

import ast
import tokenize
import warnings
from itertools import takewhile
from pathlib import Path

from derive.reader.errors import BadInput
from derive.reader.python.statements import MODELLED_PACKAGES, submodule

MAX_BYTES = 1_000_000
MAX_DEPTH = 100


def read_file(path: Path) -> ast.Module:
    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes; put the function in a smaller file")
    try:
        with tokenize.open(path) as file:
            return parse(file.read(), str(path))
    except (SyntaxError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not Python source text: {error}") from None


def parse(source: str, name: str) -> ast.Module:
    try:
        tree = ast.parse(source)
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise RecursionError
        with warnings.catch_warnings(action="ignore"):
            # This finds what parsing does not, such as a stray break.
            compile(tree, name, "exec", dont_inherit=True)
    except (RecursionError, MemoryError):
        raise BadInput(f"{name} is nested more than {MAX_DEPTH} deep; name some of its parts") from None
    except SyntaxError as error:
        raise BadInput(f"{name}, line {error.lineno}: {error.msg}") from None
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    return tree


def packages_around(file: Path) -> list[Path]:
    """The innermost comes first."""
    return list(takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents))


def imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        package = "." * node.level + (node.module or "")
        return [package, *(submodule(package, alias.name) for alias in node.names if alias.name != "*")]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def file_of(name: str, importer: Path) -> Path | None:
    level, parts = len(name) - len(name.lstrip(".")), name.lstrip(".").split(".")
    folders = tuple(importer.parents[level - 1 : level] if level else importer.parents[:1])
    if not level and (packages := packages_around(importer)):
        folders = (packages[-1].parent, *folders * (parts[0] not in MODELLED_PACKAGES))
    stems = (folder.joinpath(*parts) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py"))[: 1 + any(parts)])
    return next((file.resolve() for file in files if file.is_file()), None)


def short_name(file: Path) -> str:
    return f"{file.parent.name}/{file.name}" if file.stem == "__init__" else file.name
