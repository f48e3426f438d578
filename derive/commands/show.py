"""List the forms and theorems, or print one.

A form is printed with its formula and its limits, and a theorem with its derivation and an example.
A name that is both prints both.
"""

import argparse

from derive.commands import DONE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a form or a theorem")
    parser.add_argument("--latex", action="store_true", help="write LaTeX, for a document that loads amsmath")


def run(args: argparse.Namespace) -> int:
    from derive.theorems import describe

    blocks = describe.contents() if args.name is None else describe.by_name(args.name)
    print(describe.as_latex(blocks) if args.latex else describe.as_text(blocks))
    return DONE
