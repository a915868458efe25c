"""From a command's arguments to a model that is ready to run, and its inputs."""

import argparse
import contextlib
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.cli.flags import shape_variants, single_shapes
from baton.cli.paths import guard_inputs, refuse_artifact
from baton.errors import InputError, OptionError
from baton.runtime import Model, load
from baton.runtime.artifact import is_artifact
from baton.runtime.inputs import fed_among
from baton.support.progress import show_progress
from baton.tools.arrays import fill_shapes, random_arrays, read_arrays

if TYPE_CHECKING:
    from mlir import ir

    from baton.driver.options import Options
    from baton.driver.request import Request


def options_from(arguments: argparse.Namespace) -> "Options":
    return _request_from(arguments).to_options(**_observers(arguments))


def _request_from(arguments: argparse.Namespace) -> "Request":
    from baton.driver.request import Request

    return Request(
        target=arguments.target,
        opt_level=arguments.opt_level,
        strict_math=arguments.strict_math,
        offload=arguments.offload,
        tuning_log=arguments.tuning_log,
        mixed_precision=arguments.mixed_precision,
        tf32=arguments.tf32,
        emulate=arguments.emulate,
        hints=dict(arguments.hint),
        stateful=getattr(arguments, "stateful", False),
        last_position=getattr(arguments, "last_position", False),
    )


def _observers(arguments: argparse.Namespace) -> dict[str, Any]:
    watcher = getattr(arguments, "watcher", None)
    return {"progress": show_progress, "report": arguments.report, "watcher": watcher}


def open_model(arguments: argparse.Namespace, **others: Any) -> Model:
    """Load an artifact, or compile any other kind of model, with `others` as further options."""
    if is_artifact(arguments.model):
        if arguments.emulate:
            raise OptionError("--emulate takes effect when compiling, so it needs the model itself")
        if arguments.tuning_log:
            raise OptionError("--tuning-log takes effect when compiling, so it needs the model")
        model = load(arguments.model, arguments.threads)
        _note_ignored_flags(arguments)
    else:
        from baton.driver.api import compile_request

        request, variants = _request_from(arguments), shape_variants(arguments)
        others |= _observers(arguments)
        model = compile_request(arguments.model, request, variants, arguments.threads, **others)
    model.cuda_graph = not arguments.no_cuda_graph
    return model


def _note_ignored_flags(arguments: argparse.Namespace) -> None:
    are_given = {
        "--target": arguments.target != "llvm",
        "-O": arguments.opt_level != 3,
        "--strict-math": arguments.strict_math,
        "--offload": arguments.offload,
        "--mixed-precision": arguments.mixed_precision,
        "--tf32": arguments.tf32,
        "--stateful": getattr(arguments, "stateful", False),
        "--last-position": getattr(arguments, "last_position", False),
        # Without a file, it still chooses the plan that the random inputs are for.
        "--shape": arguments.shape and getattr(arguments, "inputs", None),
        "--hint": arguments.hint and getattr(arguments, "inputs", None),
    }
    if flags := ", ".join(flag for flag, is_given in are_given.items() if is_given):
        warnings.warn(f"{arguments.model} is already compiled, so it ignores {flags}", stacklevel=1)


def inputs_for(model: Model, arguments: argparse.Namespace) -> dict[str, np.ndarray]:
    """The arrays of `--inputs` in the model's own dtypes, or else random ones.

    They may include the tensors that a state is to start with.
    """
    held = list(model.state_inputs.values())
    if arguments.inputs is None:
        wanted, given = [*model._wanted(()), *held], next(iter(shape_variants(arguments)), {})
        shapes = fill_shapes(wanted, dict(arguments.hint) | given, model._typical_shapes())
        return random_arrays(wanted, shapes)
    return read_arrays(arguments.inputs, lambda x: [*model._wanted(x), *fed_among(held, x)])


@contextlib.contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Puts the name of the inputs' file in front of what is wrong with them."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}" if path else str(error)) from None


def import_model(
    arguments: argparse.Namespace, options: "Options", *, needs_inputs: bool
) -> tuple["ir.Module", dict[str, np.ndarray]]:
    """The model before any pass, and its inputs. It has open axes if its plan would have."""
    from baton.driver.sources import open_source
    from baton.tools.importing import import_for_inputs

    refuse_artifact(arguments.model)
    source, shapes, inputs = open_source(arguments.model), single_shapes(arguments), None
    if arguments.inputs:
        inputs = read_arrays(arguments.inputs, lambda x: source.feeding(x).inputs)
        source = source.feeding(inputs)
        found = {name: array.shape for name, array in inputs.items()}
        if not shapes.items() <= found.items():
            warnings.warn(f"--shape gives way to the shapes in {arguments.inputs}", stacklevel=1)
            shapes = found
    module, typical = import_for_inputs(source, shapes, inputs, options)
    if needs_inputs and inputs is None:
        inputs = random_arrays(source.inputs, typical)
    return module, inputs or {}


def read_ir(arguments: argparse.Namespace, options: "Options") -> "ir.Module":
    """The model in the relay dialect, for a command that writes IR."""
    from baton.driver.sources import open_source
    from baton.tools.importing import import_as_compiled

    refuse_artifact(arguments.model)
    guard_inputs(arguments, arguments.output)
    return import_as_compiled(open_source(arguments.model), single_shapes(arguments), options)


def write_ir(module: "ir.Module", path: Path | None) -> None:
    from baton.ir.module import write_module

    if path in (None, Path("-")):
        module.operation.print(file=sys.stdout.buffer, binary=True, enable_debug_info=True)
    else:
        write_module(module, path)
