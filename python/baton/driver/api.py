"""`baton.compile` and `baton.compile_library`."""

import contextlib
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from baton.driver.c_library import export_library
from baton.driver.open_axes import has_open_axes
from baton.driver.options import Options, read_contexts
from baton.driver.plans import plans_ahead
from baton.driver.sources import Source, open_source
from baton.driver.specializing import SpecializingModel
from baton.errors import OptionError, UnsupportedError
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
    hints: Shapes | None = None,
    stateful: bool = False,
    last_position: bool = False,
) -> Model:
    """Compile a path to an `.onnx`, `.mlir` or `.relay` file, a `ModelProto` or an `IRModule`.

    `shapes` fixes open axes, by input name; a list of such dicts compiles a plan for each.
    One plan serves all values of the axes that stay open, and `hints` gives their typical shapes.
    Where that plan cannot be made, or cannot take a run, one is compiled for that run's shapes.
    `offload` names a back end, such as "dnnl", that is to run all the operators that it can.
    `tuning_log` is a file that `baton tune` has written.
    `mixed_precision` stores weights and most results as float16. For a cuda target, `tf32` lets
    tensor cores multiply float32, and `emulate` compiles for the emulator in place of a GPU.
    For a decoder, `stateful` keeps its cache in a `State`, and `last_position` cuts its other
    outputs to the last token.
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
        hints=_as_hints(hints),
        stateful=stateful,
        last_position=last_position,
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
    hints: Shapes | None = None,
    stateful: bool = False,
    last_position: bool = False,
) -> Path:
    """Write a shared library, such as `libnet.so`, and a C header. Gives the header's path.

    The model and the options are as for `compile`.
    """
    target = Target.parse(str(target))
    options = Options(
        target,
        opt_level,
        strict_math,
        mixed_precision=mixed_precision,
        hints=_as_hints(hints),
        stateful=stateful,
        last_position=last_position,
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
    for shapes in (*variants, options.hints):
        check_shapes(source.inputs, shapes)
    if options.needs_cache:
        # A plan for one length of the past would serve one step, so none is compiled later.
        if names := ", ".join(map(repr, source.shape_inputs)):
            raise UnsupportedError(
                f"the value of {names} decides a shape, so no one plan can serve every step"
            )
    elif source.shape_inputs:
        return SpecializingModel(source, options, threads, [{}])
    elif source.defaults or any(has_open_axes(source, shapes) for shapes in variants or [{}]):
        return SpecializingModel(source, options, threads, variants or [{}])
    plans = plans_ahead(source, variants, options, WeightStore())
    model = Model(plans, threads)
    model._sources = source.paths
    return model


def _as_variants(shapes: Shapes | Sequence[Shapes] | None) -> list[Shapes]:
    variants = [shapes] if isinstance(shapes, Mapping) else shapes or []
    with _expecting_shapes("shapes", shapes):
        return [_with_tuples(variant) for variant in variants if variant]


def _as_hints(hints: Shapes | None) -> Shapes:
    with _expecting_shapes("hints", hints):
        return _with_tuples(hints or {})


def _with_tuples(shapes: Shapes) -> Shapes:
    return {name: tuple(map(operator.index, shape)) for name, shape in shapes.items()}


@contextlib.contextmanager
def _expecting_shapes(option: str, given: object) -> Iterator[None]:
    try:
        yield
    except (AttributeError, TypeError):
        raise OptionError(f"{option} must be like {{'x': (1, 128)}}, not {given!r}") from None
