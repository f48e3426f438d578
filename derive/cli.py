"""The `derive` command. Each module of `derive.commands` is one of its subcommands."""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from derive import commands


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
    try:
        status = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(f"derive {args.command}: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain when it flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return commands.FAILED
    except (NotImplementedError, ValueError, OSError) as error:
        print(f"derive {args.command}: {error}", file=sys.stderr)
        return commands.UNDECIDED if isinstance(error, NotImplementedError) else commands.BAD_INPUT
    return status


if __name__ == "__main__":
    sys.exit(main())
