"""Write a model in the relay dialect, as text or, for .mlirbc, as bytecode."""

import argparse
import sys
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import guard_inputs, refuse_artifact


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.mlir", help="default: print it")


def run(arguments: argparse.Namespace) -> None:
    from baton.driver.sources import open_source
    from baton.ir.module import write_module

    refuse_artifact(arguments.model)
    guard_inputs(arguments, arguments.output)
    module = open_source(arguments.model).to_module(flags.single_shapes(arguments), {})
    if arguments.output in (None, Path("-")):
        module.operation.print(file=sys.stdout.buffer, binary=True, enable_debug_info=True)
    else:
        write_module(module, arguments.output)
