"""One module per subcommand, with a docstring, `add_arguments(parser)` and `run(args) -> int`.

`run` imports what it needs, so that `--help` stays quick. It raises ValueError or OSError for bad input
and NotImplementedError for what is unsupported; both reach the user as one line.
"""

import argparse

from derive.command_line import BAD_INPUT, DONE, FAILED, UNDECIDED

__all__ = ["BAD_INPUT", "DONE", "FAILED", "UNDECIDED", "add_declarations", "add_unknowns"]


def add_unknowns(parser: "argparse._ActionsContainer", required: bool) -> None:
    parser.add_argument(
        "--for",
        dest="unknowns",
        action="append",
        default=[],
        required=required,
        metavar="NAMES",
        help="the unknowns, at most 13",
    )


def add_declarations(parser: "argparse._ActionsContainer", matrices: bool = True) -> None:
    """The options that say which names in typed mathematics are not columns."""
    kinds = {"--const": "the known single numbers"}
    if matrices:
        kinds |= {"--matrix": "the matrices", "--definite": "the symmetric positive definite matrices"}
    for option, meaning in kinds.items():
        parser.add_argument(option, action="append", default=[], metavar="NAMES", help=meaning)
