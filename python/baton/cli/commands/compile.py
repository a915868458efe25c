"""Compile a model into an artifact, which runs with NumPy alone."""

import argparse
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import open_model, refuse_artifact, refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT.baton",
        help="default: MODEL, with the suffix .baton",
    )
    parser.add_argument(
        "--dump", type=Path, metavar="DIR", help="keep the IR after each pass, and the assembly"
    )
    flags.add_compiling(parser)
    parser.set_defaults(report=print)


def run(arguments: argparse.Namespace) -> None:
    refuse_artifact(arguments.model)
    refuse_overwriting(arguments.output, arguments.model, arguments.tuning_log)
    if arguments.dump:
        from baton.tools.dump import Dump

        arguments.watcher = Dump(arguments.dump)
    model = open_model(arguments)
    model.save(arguments.output or arguments.model.with_suffix(".baton"))
