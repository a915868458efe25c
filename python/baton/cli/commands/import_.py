"""Write a model in the relay dialect, as text or, for .mlirbc, as bytecode."""

import argparse
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import read_ir, write_ir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.mlir", help="default: print it")


def run(arguments: argparse.Namespace) -> None:
    from baton.driver.options import Options
    from baton.ir.target import HOST

    write_ir(read_ir(arguments, Options(HOST, hints=dict(arguments.hint))), arguments.output)
