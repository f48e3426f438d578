"""Prove that a solver's source text computes least squares.

It reads a file that `derive code` wrote, edited or not, and never runs it. The proof is over the reals.
"""

import argparse
import json

from derive.commands import DONE, FAILED, UNDECIDED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .py, .c, .h or .sql file")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def run(args: argparse.Namespace) -> int:
    from derive.reader.verify import verify

    verdict = verify(args.file)
    if args.json:
        print(json.dumps(verdict.as_json(), indent=2))
    else:
        print(f"{args.file}: {'verified over the reals' if verdict else 'not verified'}\n{verdict}")
    return {"proved": DONE, "refuted": FAILED}.get(verdict.status, UNDECIDED)
