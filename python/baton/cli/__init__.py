"""The `baton` command. Each module in `commands` is one subcommand."""

from baton.cli.main import main

__all__ = ["main"]
