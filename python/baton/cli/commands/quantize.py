"""Make an int8 model, or one with narrow weights, from a float one, and report its error."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from baton.cli import flags
from baton.cli.loading import options_from
from baton.cli.paths import guard_inputs, refuse_artifact
from baton.errors import OptionError, UnsupportedError

if TYPE_CHECKING:
    from baton.driver.options import Options
    from baton.driver.sources import Source
    from baton.tools.quantize.samples import Samples

_BITS = {"int4": 4, "int8": 8}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument(
        "--calibration",
        type=Path,
        metavar="DATA.npz",
        help="an array for each input, with its samples joined along the batch axis",
    )
    parser.add_argument(
        "--weights",
        choices=_BITS,
        help="quantize only the matrices, in blocks; data is then needed only to compare outputs",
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
    flags.add_decoding(parser)


def run(arguments: argparse.Namespace) -> None:
    from baton.driver.sources import open_source
    from baton.tools.array_files import open_arrays
    from baton.tools.quantize.samples import Samples

    output, options = arguments.output, options_from(arguments)
    if not arguments.calibration and not arguments.weights:
        raise OptionError("give --calibration DATA.npz, or --weights to quantize without data")
    if options.needs_cache and _is_module(output):
        raise OptionError(f"give --stateful and --last-position when you compile {output}")
    refuse_artifact(arguments.model)
    guard_inputs(arguments, output)
    if output.suffix == ".onnx":
        raise OptionError(f"{output} must be a .baton or an .mlir file; Baton does not write ONNX")
    source, samples = open_source(arguments.model), None
    if arguments.calibration:
        with open_arrays(arguments.calibration) as stored:
            source = source.feeding(stored)
    if source.shape_inputs:
        raise UnsupportedError(f"the values of the input {source.shape_inputs[0]!r} decide a shape")
    if arguments.calibration:
        samples = Samples(arguments.calibration, source.inputs, flags.single_shapes(arguments))
        options = replace(options, hints=options.hints or samples.shapes)
    if arguments.weights:
        _quantize_weights(arguments, source, samples, options)
    elif samples:
        _quantize_layers(arguments, source, samples, options)


def _quantize_layers(
    arguments: argparse.Namespace, source: Source, samples: Samples, options: Options
) -> None:
    from baton.driver.compiling import compile_with
    from baton.ir.module import write_module
    from baton.tools.importing import import_for_inputs
    from baton.tools.quantize.quantizer import Quantizer
    from baton.tools.quantize.report import compare

    if options.needs_cache:
        raise OptionError("--stateful and --last-position need --weights")
    first = next(iter(samples))
    module, _ = import_for_inputs(source, flags.single_shapes(arguments), first, options)
    quantizer = Quantizer(module, samples, arguments.keep_float, options, arguments.threads)
    quantized, model = quantizer.quantized(), None
    if _is_module(arguments.output):
        write_module(quantized, arguments.output)
    else:
        # The module has the hints, and lacks the axes that have been fixed.
        model = compile_with(quantized, replace(options, hints={}), [], arguments.threads)
        # If the int8 model cannot keep its axes open, this gives it a plan for the samples' shape.
        model._prepare(first)
        model.save(arguments.output)
    if not arguments.no_report:
        report = compare(quantizer, quantized, model if options.target.is_host else None)
        print(report.text(arguments.top))


def _quantize_weights(
    arguments: argparse.Namespace, source: Source, samples: Samples | None, options: Options
) -> None:
    from baton.driver.compiling import compile_source
    from baton.ir.module import write_module
    from baton.tools.importing import import_as_compiled
    from baton.tools.quantize.report import compare_sources
    from baton.tools.quantize.weights import QuantizedSource

    bits, threads = _BITS[arguments.weights], arguments.threads
    quantized = QuantizedSource(source, bits, arguments.keep_float, options.progress)
    if _is_module(arguments.output):
        module = import_as_compiled(quantized, flags.single_shapes(arguments), options)
        write: Callable[[Path], None] = partial(write_module, module)
    else:
        write = compile_source(quantized, options, flags.shape_variants(arguments), threads).save
    quantized.check_choice()
    write(arguments.output)
    if not arguments.no_report:
        outputs = compare_sources((source, quantized), samples, threads) if samples else {}
        print(quantized.report(arguments.top, outputs))


def _is_module(output: Path) -> bool:
    return output.suffix in (".mlir", ".mlirbc")
