"""Prove or refute a formula, or a function in a Python file. The code is read, never run.

derive check 'sum((x - mean(x))*y) / sum((x - mean(x))**2)' --is slope
derive check model.py:fit --is slope,intercept
"""

import argparse
import json

from derive.commands import DONE, FAILED, UNDECIDED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="FORMULA|FILE.py:FUNCTION", help="the code to check")
    parser.add_argument(
        "--is",
        dest="returns",
        required=True,
        metavar="NAMES",
        help="what is returned, in order: any of slope, intercept, r, r2; or coefficients (X is used as "
        "given); or params (an intercept is added, and comes first); _ skips a value",
    )
    parser.add_argument(
        "--inputs",
        choices=("numpy", "torch", "list", "pandas"),
        help="what x and y are, where the code leaves that open",
    )
    parser.add_argument(
        "--predictors", type=int, metavar="P", help="check for P columns only, not for any number"
    )
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def run(args: argparse.Namespace) -> int:
    from derive.reader.check import check

    verdict = check(args.code, args.returns, inputs=args.inputs, predictors=args.predictors)
    print(json.dumps(verdict.as_json(), indent=2, ensure_ascii=False) if args.json else verdict)
    return {"proved": DONE, "refuted": FAILED}.get(verdict.status, UNDECIDED)
