"""Decides whether a model's open axes can stay open, or need a plan for each shape."""

from mlir import ir

from baton.driver.options import Options
from baton.driver.sources import Source
from baton.errors import BatonError, InputError, ModelError, UnsupportedError
from baton.frontend.shapes import Shapes, fix_axes, resolve_shapes

OBSTACLES = (InputError, ModelError, UnsupportedError)
"""With open axes, these may only mean that the model needs fixed shapes."""


def has_open_axes(source: Source, shapes: Shapes) -> bool:
    """Whether `shapes` leaves any. They must fit the inputs."""
    return any(
        each.shape is None or not all(isinstance(extent, int) for extent in each.shape)
        for each in fix_axes(source.inputs, shapes)
    )


def import_open(source: Source, shapes: Shapes, options: Options) -> ir.Module:
    """The model with the axes that `shapes` leaves open. It may raise one of `OBSTACLES`."""
    if options.target.kind != "llvm":
        raise UnsupportedError("a GPU needs a plan for each shape")
    if options.offload:
        raise UnsupportedError("offloading needs a plan for each shape")
    if unranked := [x.name for x in fix_axes(source.inputs, shapes) if x.shape is None]:
        raise UnsupportedError(f"the input {unranked[0]!r} has an unknown rank")
    return source.to_open_module(shapes, options.hints)


def asking_for_shapes(source: Source, shapes: Shapes, obstacle: BatonError) -> BatonError:
    """The error that says what keeps the axes from staying open, and how to fix them."""
    try:
        if not source.shape_inputs:
            resolve_shapes(source.inputs, shapes)
    except InputError as request:
        return InputError(f"{obstacle}; {request}")
    return obstacle
