"""One module per subcommand, with a docstring, `add_arguments(parser)` and `run(args) -> int`.

`run` imports what it needs, so that `--help` stays quick. It raises ValueError or OSError for bad input
and NotImplementedError for what is unsupported; both reach the user as one line.
"""

from derive.command_line import BAD_INPUT, DONE, FAILED, UNDECIDED

__all__ = ["BAD_INPUT", "DONE", "FAILED", "UNDECIDED"]
