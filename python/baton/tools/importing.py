"""Imports a model for a tool as a compile would: with its open axes, where they can stay open."""

import warnings
from collections.abc import Mapping

import numpy as np
from mlir import ir

from baton.driver.open_axes import (
    OBSTACLES,
    asking_for_shapes,
    has_open_axes,
    import_branches,
    import_open,
)
from baton.driver.options import Options
from baton.driver.sources import Source
from baton.frontend.shapes import Shapes, check_shapes, fix_axes, open_shapes
from baton.ir.index import typical
from baton.ir.module import entry_function
from baton.ir.sizes import Sizes


def import_as_compiled(source: Source, shapes: Shapes, options: Options) -> ir.Module:
    check_shapes(source.inputs, options.hints)
    if not has_open_axes(source, shapes):
        return source.to_module(shapes, {})
    try:
        if options.needs_cache:
            return import_branches(source, shapes, options)[0]
        return import_open(source, shapes, options)
    except OBSTACLES as error:
        raise asking_for_shapes(source, shapes, error) from None


def import_for_inputs(
    source: Source, shapes: Shapes, inputs: Mapping[str, np.ndarray] | None, options: Options
) -> tuple[ir.Module, Shapes]:
    """A module that takes `inputs`, or else inputs at the hints; and the shapes of those."""
    check_shapes(source.inputs, options.hints)
    given: Shapes | None = (
        None if inputs is None else {name: array.shape for name, array in inputs.items()}
    )
    if not source.shape_inputs and has_open_axes(source, shapes):
        try:
            module = import_open(source, shapes, options)
            sizes = Sizes.of(entry_function(module))
            sizes = sizes or open_shapes(source.inputs, shapes, options.hints)[1]
            found: Shapes = given or {
                info.name: [max(int(typical(extent)), 0) for extent in sizes.read(shape)]
                for info, shape in zip(source.inputs, sizes.inputs, strict=True)
            }
            sizes.bind([found[info.name] for info in source.inputs])
            return module, found
        except OBSTACLES as error:
            given = given or {**options.hints, **shapes}
            if has_open_axes(source, given):
                raise asking_for_shapes(source, shapes, error) from None
            if options.target.kind == "llvm" and not options.offload:
                warnings.warn(f"the axes are fixed, since {error}", stacklevel=2)
    values = {name: inputs[name] for name in source.shape_inputs if inputs and name in inputs}
    module = source.to_module(given or shapes, values)
    fixed = fix_axes(source.inputs, given or shapes)
    return module, {x.name: [n for n in x.shape or () if isinstance(n, int)] for x in fixed}
