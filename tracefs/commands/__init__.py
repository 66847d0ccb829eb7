"""One module for each subcommand in `tracefs.cli.COMMANDS`.

Its docstring is its --help text. It has `add_arguments(parser)`, and `run(args)`, which returns the
exit status. An OSError from `run` is printed as one line, with status 1.
"""
