"""Write a standalone solver in C, Rust, JavaScript, SQL, torch or NumPy.

The file depends on nothing of ours, and is verified before it is written. Examples:

  derive code --target numpy -o fit.py
  derive code --target c --predictors 3 --dtype float32 --name drift -o drift.h
  derive code --target rust --degree 3 --weights --stderr -o curve.rs
  derive code --model 'y = a + b*log(x)' --for a,b --target js -o fit.mjs
  derive code --target sql --dialect postgres --table sales --x day --y revenue --by shop
"""

import argparse
import sys

from derive.codegen.request import add_options
from derive.commands import DONE, FAILED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("--force", action="store_true", help="replace FILE even if it is not as generated")


def run(args: argparse.Namespace) -> int:
    from derive.standalone import NotVerified, code

    options = {name: value for name, value in vars(args).items() if name not in ("command", "run")}
    try:
        source = code(model=options.pop("formula", None), **options)
    except NotVerified as error:
        print(f"derive code: {error}", file=sys.stderr)
        return FAILED
    if "output" in options:
        print(f"wrote {args.output}, verified", file=sys.stderr)
    else:
        sys.stdout.buffer.write(source.encode())
    return DONE
