"""Derive the least-squares solution of your own model, and prove that it is the unique minimum.

An equation is fitted by least squares on the difference of its sides. Anything else is an objective to
minimise. A name that no option lists is a column of data. The text is parsed, never evaluated.

  derive solve 'y = a + b*sin(w*t) + c*cos(w*t)' --for a,b,c --const w
  derive solve 'sum(w*(y - m*x - q)^2) + lam*m^2' --for m,q --const lam
  derive solve '(y - X@b).T @ W @ (y - X@b)' --for b --matrix X --definite W
"""

import argparse
import json

from derive.commands import DONE, add_declarations, add_unknowns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an equation, or an objective")
    add_unknowns(parser, required=True)
    add_declarations(parser)
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--latex", action="store_true", help="write LaTeX, for a document that loads amsmath")
    style.add_argument("--json", action="store_true", help="print the verdict, conditions and steps as JSON")


def run(args: argparse.Namespace) -> int:
    from derive.models.errors import Unsolvable
    from derive.solution import solve

    try:
        found = solve(args.model, args.unknowns, args.const, matrices=args.matrix, definite=args.definite)
    except (Unsolvable, NotImplementedError) as error:
        if args.json:
            verdict = getattr(error, "verdict", "undecided")
            print(
                json.dumps(
                    {"verdict": verdict, "reason": str(error), "conditions": [], "steps": []}, indent=2
                )
            )
        raise
    print(json.dumps(found.as_json(), indent=2) if args.json else found.latex() if args.latex else found)
    return DONE
