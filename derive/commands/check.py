"""Prove or refute a formula, or a function or class in a Python file. The code is read, never run.

derive check 'sum((x - mean(x))*y) / sum((x - mean(x))**2)' --is slope
derive check model.py:fit --is slope,intercept
derive check model.py:Ridge --is predictions --ridge alpha
derive check model.py:fit --model 'y = a + b*log(x)' --for a,b
"""

import argparse
import json

from derive.commands import DONE, FAILED, UNDECIDED, add_declarations, add_unknowns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="FORMULA|FILE.py:NAME", help="the code to check")
    parser.add_argument(
        "--is",
        dest="returns",
        metavar="NAMES",
        help="what is returned, in order: any of slope, intercept, r, slope_stderr, intercept_stderr; or "
        "coefficients (X is used as given); or params (an intercept is added, and comes first); with any of "
        "r2, rss, residuals, predictions, stderr; _ skips a value",
    )
    for role, what in {
        "x": "x",
        "y": "y",
        "weights": "a weight for each row",
        "ridge": "the penalty",
    }.items():
        parser.add_argument(f"--{role}", metavar="NAME", help=f"the parameter that receives {what}")
    parser.add_argument(
        "--inputs",
        metavar="WORDS",
        help="what x and y are, where the code leaves that open: numpy, torch, list or pandas; float64 or "
        "float32; vector-x, column-x or matrix-x; vector-y or column-y; contiguous or strided; batch; "
        "xy-pairs or yx-pairs",
    )
    parser.add_argument(
        "--predictors", type=int, metavar="P", help="check for P columns only, not for any number"
    )
    group = parser.add_argument_group("your own model, as for `derive solve`")
    group.add_argument(
        "--model", help="the code must return its unknowns, in the order of --is or else of --for"
    )
    add_unknowns(group, required=False)
    add_declarations(group, matrices=False)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def run(args: argparse.Namespace) -> int:
    from derive.reader.check import check

    options = {name: getattr(args, name) for name in ("inputs", "predictors", "x", "y", "weights", "ridge")}
    verdict = check(
        args.code, args.returns, model=args.model, unknowns=args.unknowns, constants=args.const, **options
    )
    print(json.dumps(verdict.as_json(), indent=2) if args.json else verdict)
    return {"proved": DONE, "refuted": FAILED}.get(verdict.status, UNDECIDED)
