"""The `baton` command. Each module in `commands` is one subcommand."""

from baton.cli.main import main, main_of_process

__all__ = ["main", "main_of_process"]
