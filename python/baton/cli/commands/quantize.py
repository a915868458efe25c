"""Make an int8 model from a float one, and report its size, its speed and its error."""

import argparse
from dataclasses import replace
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import guard_inputs, options_from, refuse_artifact
from baton.errors import OptionError, UnsupportedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument(
        "--calibration",
        type=Path,
        required=True,
        metavar="DATA.npz",
        help="an array for each input, with its samples joined along the batch axis",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT.baton",
        help="an artifact, or with the suffix .mlir or .mlirbc, a model for any target",
    )
    parser.add_argument(
        "--keep-float",
        action="append",
        default=[],
        metavar="LAYER",
        help="leave this layer in float; * matches any text, and the flag may be repeated",
    )
    parser.add_argument(
        "--top", type=flags.positive, default=5, metavar="N", help="list the N worst layers"
    )
    parser.add_argument(
        "--no-report", action="store_true", help="do not compare with the float model"
    )
    flags.add_compiling(parser)


def run(arguments: argparse.Namespace) -> None:
    from baton.driver.api import compile_with
    from baton.driver.sources import open_source
    from baton.ir.module import write_module
    from baton.tools.array_files import open_arrays
    from baton.tools.importing import import_for_inputs
    from baton.tools.quantize.quantizer import Quantizer
    from baton.tools.quantize.report import compare
    from baton.tools.quantize.samples import Samples

    output, options = arguments.output, options_from(arguments)
    refuse_artifact(arguments.model)
    guard_inputs(arguments, output)
    if output.suffix == ".onnx":
        raise OptionError(f"{output} must be a .baton or an .mlir file; Baton does not write ONNX")
    source, shapes = open_source(arguments.model), flags.single_shapes(arguments)
    with open_arrays(arguments.calibration) as stored:
        source = source.feeding(stored)
    if source.shape_inputs:
        raise UnsupportedError(f"the values of the input {source.shape_inputs[0]!r} decide a shape")
    samples = Samples(arguments.calibration, source.inputs, shapes)

    first = next(iter(samples))
    options = replace(options, hints=options.hints or samples.shapes)
    module, _ = import_for_inputs(source, shapes, first, options)
    quantizer = Quantizer(module, samples, arguments.keep_float, options, arguments.threads)
    quantized, model = quantizer.quantized(), None
    if output.suffix in (".mlir", ".mlirbc"):
        write_module(quantized, output)
    else:
        # The module has the hints, and lacks the axes that have been fixed.
        model = compile_with(quantized, replace(options, hints={}), [], arguments.threads)
        # If the int8 model cannot keep its axes open, this gives it a plan for the samples' shape.
        model._prepare(first)
        model.save(output)
    if not arguments.no_report:
        print(
            compare(quantizer, quantized, model if options.target.is_host else None).text(
                arguments.top
            )
        )
