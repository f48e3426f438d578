"""The `derive` command. Each module of `derive.commands` is one of its subcommands."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from derive import commands
from derive.command_line import run_command


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="derive",
        description="Least-squares formulas: derived, proved for every size, and turned into code.",
        epilog="Exit status: 0 done or proved; 1 refuted or failed; 2 bad input; 3 undecided or unsupported.",
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    return run_command(f"derive {args.command}", lambda: args.run(args))


if __name__ == "__main__":
    sys.exit(main())
