"""The subcommands of `numeric`. Each module has a `run(arguments)` that says whether it succeeded."""
