"""Write the pages, and build them in strict mode."""

from mkdocs.__main__ import cli

from docs.builder import ROOT
from docs.builder.pages import write_pages

if __name__ == "__main__":
    write_pages()
    cli(["build", "--strict", "--config-file", str(ROOT / "mkdocs.yml")])
