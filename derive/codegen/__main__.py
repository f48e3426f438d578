"""Regenerates numeric/generated in a checkout of the repository."""

from pathlib import Path

from derive.codegen.generated import render_all

if __name__ == "__main__":
    folder = Path(__file__).parents[2] / "numeric" / "generated"
    for name, source in render_all().items():
        (folder / name).write_text(source, encoding="utf-8")
