"""`baton.compile` and `baton.compile_library`."""

import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baton.driver.c_library import export_library
from baton.driver.options import Options, read_contexts
from baton.driver.plans import plan_for
from baton.driver.sources import Source, open_source
from baton.driver.specializing import SpecializingModel
from baton.errors import OptionError
from baton.frontend.shapes import Shapes, check_shapes
from baton.ir.target import Target
from baton.runtime import Model
from baton.runtime.machine import thread_count
from baton.runtime.weights import WeightStore
from baton.tuning.history import open_log


def compile(
    model: Any,
    *,
    target: Any = "llvm",
    shapes: Shapes | Sequence[Shapes] | None = None,
    opt_level: int = 3,
    threads: int | None = None,
    strict_math: bool = False,
    offload: str | None = None,
    tuning_log: str | os.PathLike[str] | None = None,
    mixed_precision: bool = False,
    tf32: bool = False,
    emulate: bool = False,
) -> Model:
    """Compile a path to an `.onnx`, `.mlir` or `.relay` file, a `ModelProto` or an `IRModule`.

    `shapes` fixes open axes, by input name; a list of such dicts compiles a plan for each.
    Without it, a model with open axes is compiled for each shape when it is first run with it.
    `offload` names a back end, such as "dnnl", that is to run all the operators that it can.
    `tuning_log` is a file that `baton tune` has written.
    `mixed_precision` stores weights and most results as float16. For a cuda target, `tf32` lets
    tensor cores multiply float32, and `emulate` compiles for the emulator in place of a GPU.
    """
    target = Target.parse(str(target))
    options = Options(
        target,
        opt_level,
        strict_math,
        offload=offload,
        mixed_precision=mixed_precision,
        tf32=tf32,
        emulate=emulate,
        **read_contexts(target, open_log(tuning_log, target)),
    )
    return compile_with(model, options, _as_variants(shapes), threads)


def compile_library(
    model: Any,
    path: str | os.PathLike[str],
    *,
    target: Any = "llvm",
    shapes: Shapes | Sequence[Shapes] | None = None,
    opt_level: int = 3,
    strict_math: bool = False,
    tuning_log: str | os.PathLike[str] | None = None,
    mixed_precision: bool = False,
) -> Path:
    """Write a shared library, such as `libnet.so`, and a C header. Gives the header's path.

    The model and the options are as for `compile`, but `shapes` must fix every open axis.
    """
    target = Target.parse(str(target))
    options = Options(
        target,
        opt_level,
        strict_math,
        mixed_precision=mixed_precision,
        **read_contexts(target, open_log(tuning_log, target)),
    )
    return export_library(model, Path(path), options, _as_variants(shapes))


def compile_with(
    model: Any, options: Options, variants: Sequence[Shapes], threads: int | None
) -> Model:
    # A wrong option should not have to wait for a large model to be read.
    thread_count(threads)
    return compile_source(open_source(model), options, variants, threads)


def compile_source(
    source: Source, options: Options, variants: Sequence[Shapes], threads: int | None
) -> Model:
    for shapes in variants:
        check_shapes(source.inputs, shapes)
    if source.shape_inputs or (not variants and _has_open_axes(source)):
        return SpecializingModel(source, options, threads)
    if source.defaults:
        return SpecializingModel(source, options, threads, variants or [{}])
    store = WeightStore()
    plans = [plan_for(source, shapes, {}, options, store) for shapes in variants or [{}]]
    model = Model(plans, threads)
    model._sources = source.paths
    return model


def _has_open_axes(source: Source) -> bool:
    return any(
        each.shape is None or not all(isinstance(extent, int) for extent in each.shape)
        for each in source.inputs
    )


def _as_variants(shapes: Shapes | Sequence[Shapes] | None) -> list[Shapes]:
    variants = [shapes] if isinstance(shapes, Mapping) else shapes or []
    try:
        return [
            {name: tuple(map(operator.index, shape)) for name, shape in variant.items()}
            for variant in variants
            if variant
        ]
    except (AttributeError, TypeError):
        raise OptionError(f"shapes must be like {{'x': (1, 128)}}, not {shapes!r}") from None
