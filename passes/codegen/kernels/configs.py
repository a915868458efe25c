"""The one way in which a template gets its config: from a dispatch context, or its cost model."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass, is_dataclass, replace
from typing import Any

from baton.ir.target import Target
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic
from baton.target import Target as RelayTarget
from baton.tuning.dispatch import Workload, is_dispatching, query
from baton.tuning.history import REVISION, machine_of
from baton.tuning.space import ConfigSpace


@dataclass(frozen=True)
class Tunable:
    """`problem` identifies the work, whatever is fused to it. `knobs` has the other values that
    each field of the config may take, and any mix of them must give the right answer."""

    name: str
    problem: Sequence[Any]
    knobs: Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Choice:
    """Point 0 of the space is the cost model's. `index` is the one that a context gave."""

    workload: Workload
    space: ConfigSpace
    index: int | None


type Watcher = Callable[[Any, Sequence[Choice]], None]
"""Called with each `CalledKernel`, while it still has its body, and the choices made for it."""

_watching: ContextVar[tuple[tuple[Watcher, ...], list[Choice]] | None] = ContextVar(
    "watching", default=None
)


@contextmanager
def watching(watcher: Watcher, *, alone: bool = False) -> Iterator[None]:
    outer = () if alone or not (state := _watching.get()) else state[0]
    token = _watching.set(((*outer, watcher), []))
    try:
        yield
    finally:
        _watching.reset(token)


def is_watched() -> bool:
    return _watching.get() is not None


def announce_kernel(called: Any) -> None:
    if state := _watching.get():
        watchers, choices = state
        for watcher in watchers:
            watcher(called, list(choices))
        choices.clear()


def relay_target(target: Target) -> RelayTarget:
    """The entered target, if it is this one, since it may also name a model and keys."""
    entered = RelayTarget.current()
    is_same = entered and entered.can_compile and entered.compiler_text == target.text
    return entered if entered and is_same else RelayTarget(target.text)


def choose_config(target: Target, default: Any, describe: Callable[[], Tunable]) -> Any:
    """`default` is a frozen dataclass. Unless something is being tuned, that is all there is."""
    state = _watching.get()
    if not state and not is_dispatching():
        return default
    tunable, space = describe(), ConfigSpace()
    space.code_hash = REVISION
    options = {
        field: list(dict.fromkeys([getattr(default, field), *values]))
        for field, values in tunable.knobs.items()
    }
    for field, values in options.items():
        space.define_knob(field, map(_plain, values))
    if len(space) == 1:
        return default

    workload = (f"{tunable.name}.{_SUFFIXES[target.kind]}", machine_of(target), *tunable.problem)
    given = query(relay_target(target), workload)
    index = None if given.is_fallback else space.find(given)
    if index is None and not given.is_fallback:
        warnings.warn(f"skipped a config for an older template of {workload[0]}", stacklevel=2)
    if state:
        state[1].append(Choice(workload, space, index))
    picks = zip(options.items(), space.point2knob(index or 0), strict=True)
    return replace(default, **{field: values[pick] for (field, values), pick in picks})


_SUFFIXES = {"llvm": "cpu", "cuda": "cuda"}


def _plain(value: Any) -> Any:
    return astuple(value) if is_dataclass(value) and not isinstance(value, type) else value


def describe_stage(stage: Generic, extents: Sequence[Any]) -> tuple[Any, ...]:
    """Its operands, which of them are constant, the box of its result, and its inner loops."""
    arrays = [read.array for read in stage.reads]
    return (
        *(("TENSOR", tuple(array.shape), array.dtype.name) for array in arrays),
        tuple(through_moves(read).array.is_constant for read in stage.reads),
        tuple(extents),
        tuple(stage.extents),
    )


def product_name(product: Product) -> str:
    if len(product.depths) > 1:
        return f"conv{len(product.depths) - 1}d_direct"
    is_batched = any(product.stage.shape[axis] != 1 for axis in product.batch)
    return "batch_matmul" if is_batched else "dense"
