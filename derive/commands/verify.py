"""Prove that a solver's source text computes least squares.

It reads a file that `derive code` wrote, edited or not, and never runs it. The proof is over the reals,
and where the file returns an error bound, it covers the rounding too.
"""

import argparse
import json

from derive.commands import DONE, FAILED, UNDECIDED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .py, .c, .h, .rs, .js, .mjs or .sql file")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def run(args: argparse.Namespace) -> int:
    from derive.reader.verify import verify

    verdict = verify(args.file)
    bound = getattr(verdict, "bound", None)
    if args.json:
        print(json.dumps(verdict.as_json() | {"bound": bound}, indent=2))
    else:
        rounding = "and its error bound is proved" if bound else "with no bound on its rounding"
        print(
            f"{args.file}: {f'verified over the reals, {rounding}' if verdict else 'not verified'}\n{verdict}"
        )
    return {"proved": DONE, "refuted": FAILED}.get(verdict.status, UNDECIDED)
