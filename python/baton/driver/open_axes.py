"""Decides whether a model's open axes can stay open, or need a plan for each shape."""

from collections.abc import Mapping

import numpy as np
from mlir import ir

from baton.driver.options import Options
from baton.driver.sources import Source
from baton.errors import BatonError, InputError, ModelError, UnsupportedError
from baton.frontend.shapes import Shapes, fix_axes, is_fixed, resolve_shapes
from baton.ir.extents import analysing
from baton.ir.module import entry_function
from baton.passes.graph.cache import pair_branches

OBSTACLES = (InputError, ModelError, UnsupportedError)
"""Errors of a compile with open axes after which one with fixed shapes may still succeed."""


def has_open_axes(source: Source, shapes: Shapes) -> bool:
    """Whether `shapes` leaves an axis open. Shapes that do not fit the inputs raise an error."""
    return not all(is_fixed(info.shape) for info in fix_axes(source.inputs, shapes))


def import_open(
    source: Source, shapes: Shapes, options: Options, values: Mapping[str, np.ndarray] | None = None
) -> ir.Module:
    """The model with the axes that `shapes` leaves open. It may raise one of `OBSTACLES`."""
    if options.target.kind != "llvm":
        raise UnsupportedError("a GPU needs a plan for each shape")
    if options.offload:
        raise UnsupportedError("offloading needs a plan for each shape")
    if unranked := [x.name for x in fix_axes(source.inputs, shapes) if x.shape is None]:
        raise UnsupportedError(f"the input {unranked[0]!r} has an unknown rank")
    return source.to_open_module(shapes, options.hints, False, values)


def switch_values(source: Source) -> list[dict[str, np.ndarray]]:
    """What each of a model's open plans is compiled for: a value of its switch, or nothing."""
    for info in (info for info in source.inputs if info.name == source.switch):
        shape = [1] * len(info.shape or ())
        return [{info.name: np.full(shape, value)} for value in (True, False)]
    return [{}]


def import_branches(source: Source, shapes: Shapes, options: Options) -> list[ir.Module]:
    """`import_open` for each of `switch_values`. Two modules are marked with their joint cache."""
    modules = [import_open(source, shapes, options, each) for each in switch_values(source)]
    if source.switch:
        with analysing():
            pair_branches(*map(entry_function, modules))
    return modules


def asking_for_shapes(source: Source, shapes: Shapes, obstacle: BatonError) -> BatonError:
    """The error that says what keeps the axes from staying open, and how to fix them."""
    try:
        if not source.shape_inputs:
            resolve_shapes(source.inputs, shapes)
    except InputError as request:
        return InputError(f"{obstacle}; {request}")
    return obstacle
