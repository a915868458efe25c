"""`baton.compile` and `baton.compile_library`. They load the compiler only when they need it."""

from __future__ import annotations

import contextlib
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baton.driver.contexts import CONTEXT_READERS
from baton.driver.request import Request
from baton.driver.restart import Restart
from baton.errors import OptionError
from baton.runtime import Model
from baton.runtime.machine import thread_count

if TYPE_CHECKING:
    from baton.frontend.shapes import Shapes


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
    """Compile a path to an `.onnx`, `.mlir` or `.relay` file, or a model in memory: a
    `ModelProto`, an `IRModule` or PyTorch's `ExportedProgram`.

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
    request = Request(
        target=str(target),
        opt_level=opt_level,
        strict_math=strict_math,
        offload=offload,
        tuning_log=tuning_log,
        mixed_precision=mixed_precision,
        tf32=tf32,
        emulate=emulate,
        hints=_as_hints(hints),
        stateful=stateful,
        last_position=last_position,
    )
    variants = _as_variants(shapes)
    return compile_request(model, request, variants, threads, obeys_contexts=bool(CONTEXT_READERS))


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
    from baton.driver.c_library import export_library

    request = Request(
        target=str(target),
        opt_level=opt_level,
        strict_math=strict_math,
        tuning_log=tuning_log,
        mixed_precision=mixed_precision,
        hints=_as_hints(hints),
        stateful=stateful,
        last_position=last_position,
    )
    options = request.to_options(obeys_contexts=True)
    return export_library(model, Path(path), options, _as_variants(shapes))


def compile_request(
    model: Any, request: Request, variants: Sequence[Shapes], threads: int | None, **others: Any
) -> Model:
    """Loads the model from a `Restart` record, or else compiles it. `others` go to `to_options`."""
    # A wrong option should not have to wait for a large model to be read.
    thread_count(threads)
    restart = None
    if isinstance(model, str | os.PathLike) and _is_self_contained(request, others):
        restart = Restart(Path(model), request, variants)
        if restarted := restart.load(threads, **others):
            return restarted

    from baton.driver.compiling import compile_source
    from baton.driver.sources import open_source

    options = request.to_options(**others)
    compiled = compile_source(source := open_source(model), options, variants, threads)
    if restart:
        options.write_cache(partial(restart.remember, source, compiled))
    return compiled


def _is_self_contained(request: Request, others: Mapping[str, Any]) -> bool:
    """Whether the request alone decides the result, so that a `Restart` record can stand for it."""
    is_plain = request.offload is None and request.tuning_log is None
    return is_plain and not others.get("obeys_contexts") and not others.get("watcher")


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
