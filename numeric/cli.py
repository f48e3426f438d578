"""The `numeric` command. Nothing heavy is imported until a subcommand runs, so `--help` is quick."""

from collections.abc import Sequence
from importlib import import_module

from derive.command_line import DONE, FAILED, run_command
from numeric.commands.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    module = f"numeric.commands.{arguments.command}"
    return run_command("numeric", lambda: DONE if import_module(module).run(arguments) else FAILED)
