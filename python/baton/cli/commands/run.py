"""Run a model once, compiling it first unless it is an artifact."""

import argparse
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import inputs_for, naming, open_model
from baton.cli.paths import files_named
from baton.errors import InputError
from baton.runtime.signature import show_shape
from baton.support.files import refuse_overwriting
from baton.tools.arrays import write_arrays
from baton.tools.stepping import repeatable_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=True)
    flags.add_inputs(parser, are_required=True)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.npz", help="default: describe the outputs"
    )
    parser.add_argument("--seed", type=int, help="for the model's random ops; default: a fresh one")
    flags.add_compiling(parser)
    flags.add_decoding(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output:
        refuse_overwriting(arguments.output, files_named(arguments))
    model = open_model(arguments)
    if arguments.output:
        refuse_overwriting(arguments.output, model._sources)
    if arguments.inputs is None and model.inputs:
        raise InputError(f"give --inputs, with arrays for {', '.join(map(repr, model.inputs))}")
    inputs = inputs_for(model, arguments)
    model.seed(arguments.seed)
    with naming(arguments.inputs):
        outputs = repeatable_run(model, inputs)()
    if arguments.output:
        write_arrays(outputs, arguments.output)
        return
    for name, array in outputs.items():
        print(f"{name}: {array.dtype.name} {show_shape(array.shape)}\n{array}")
