"""Compile a model into an artifact, which runs with NumPy alone, or into a library for C."""

import argparse
import os
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import open_model, options_from, read_ir, write_ir
from baton.cli.paths import check_writable, files_read, guard_inputs, refuse_artifact
from baton.errors import OptionError
from baton.runtime.parallel import in_parallel
from baton.support.progress import wipe_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="an artifact (default: MODEL, with the suffix .baton); or libNAME.so, for a shared "
        "library with the C header libNAME.h beside it",
    )
    parser.add_argument(
        "--dump", type=Path, metavar="DIR", help="keep the IR after each pass, and the assembly"
    )
    parser.add_argument(
        "--stop-after",
        metavar="PHASE",
        help="write the IR after this phase, such as fuse or linalg, to OUT.mlir or else print it",
    )
    flags.add_compiling(parser)
    flags.add_decoding(parser)
    parser.set_defaults(report=print)


def run(arguments: argparse.Namespace) -> None:
    from baton.driver.c_library import export_library, is_library

    if arguments.stop_after:
        _write_phase(arguments)
        return
    if arguments.output == Path("-"):
        raise OptionError("a compiled model cannot go to standard output; name a file")
    refuse_artifact(arguments.model)
    guard_inputs(arguments, arguments.output)
    # A model that is not there has its own error.
    if not arguments.output and os.path.isfile(arguments.model):
        guard_inputs(arguments, _default_output(arguments.model))
        check_writable(_default_output(arguments.model))
    _start_dump(arguments)
    if arguments.output and is_library(arguments.output):
        options, variants = options_from(arguments), flags.shape_variants(arguments)
        export_library(arguments.model, arguments.output, options, variants)
    else:
        _write_artifact(arguments)


def _write_artifact(arguments: argparse.Namespace) -> None:
    put_off: deque[Callable[[], None]] = deque()
    model = open_model(arguments, will_run=False, write_cache=put_off.append)

    def write_cache() -> None:
        while put_off:
            put_off.popleft()()

    # The artifact and the cache each take all the weights, so they are written side by side.
    save = partial(model.save, arguments.output or _default_output(arguments.model))
    size = sum(weight.size for plan in model._plans for weight in plan.weights)
    jobs: list[Callable[[], None]] = [save, write_cache]
    in_parallel(lambda job: job(), jobs, lambda _: size)
    # Saving may have compiled a spare plan.
    write_cache()


def _start_dump(arguments: argparse.Namespace) -> None:
    if arguments.dump:
        from baton.tools.dump import Dump

        arguments.watcher = Dump(arguments.dump, list(files_read(arguments)))


def _write_phase(arguments: argparse.Namespace) -> None:
    from baton.driver.build import run_phases
    from baton.passes.pipelines import phases

    phases(last=arguments.stop_after)  # A wrong name should not have to wait for the import.
    _start_dump(arguments)
    arguments.report = None
    options = options_from(arguments)
    module = read_ir(arguments, options)
    run_phases(module, options, arguments.stop_after)
    wipe_progress()
    write_ir(module, arguments.output)


def _default_output(model: Path) -> Path:
    return model.with_suffix(".baton")
