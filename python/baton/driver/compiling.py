"""Compiles a model of any kind, with options that have been checked, into a `Model`."""

from collections.abc import Sequence
from typing import Any

from baton.driver.open_axes import has_open_axes
from baton.driver.options import Options
from baton.driver.plans import plans_ahead
from baton.driver.sources import Source, open_source
from baton.driver.specializing import SpecializingModel
from baton.errors import UnsupportedError
from baton.frontend.shapes import Shapes, check_shapes
from baton.runtime import Model
from baton.runtime.machine import thread_count
from baton.runtime.weights import WeightStore


def compile_with(
    model: Any, options: Options, variants: Sequence[Shapes], threads: int | None
) -> Model:
    # A wrong option should not have to wait for a large model to be read.
    thread_count(threads)
    return compile_source(open_source(model), options, variants, threads)


def compile_source(
    source: Source,
    options: Options,
    variants: Sequence[Shapes],
    threads: int | None,
    store: WeightStore | None = None,
) -> Model:
    """The model with its first plans. They share any equal weights that `store` has already."""
    store = store or WeightStore()
    for shapes in (*variants, options.hints):
        check_shapes(source.inputs, shapes)
    if options.needs_cache:
        # A plan for one length of the past would serve one step, so none is compiled later.
        if names := ", ".join(map(repr, source.shape_inputs)):
            raise UnsupportedError(
                f"the value of {names} decides a shape, so no one plan can serve every step"
            )
    elif source.shape_inputs:
        return SpecializingModel(source, options, threads, [{}], store)
    elif source.defaults or any(has_open_axes(source, shapes) for shapes in variants or [{}]):
        return SpecializingModel(source, options, threads, variants or [{}], store)
    model = Model(plans_ahead(source, variants, options, store), threads)
    model._sources = source.paths
    return model
