"""Dispatch contexts, which say what config a template gets for a workload."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self

from baton.tuning.space import ConfigSpace, FallbackConfigEntity

type Workload = tuple[Any, ...]
"""A task's name, and then its arguments."""


class DispatchContext:
    """They nest by `with`, for the whole process."""

    current: ClassVar[DispatchContext]

    def __init__(self) -> None:
        self._old_ctx: DispatchContext | None = getattr(DispatchContext, "current", None)

    def query(self, target: Any, workload: Workload) -> Any:
        found = self._query_inside(target, workload)
        if found is None and self._old_ctx is not None:
            return self._old_ctx.query(target, workload)
        return found

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        """A config, or None to ask the enclosing context."""
        raise NotImplementedError

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        """Override the answer for one workload."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._old_ctx, DispatchContext.current = DispatchContext.current, self
        return self

    def __exit__(self, *_: object) -> None:
        assert self._old_ctx is not None
        DispatchContext.current = self._old_ctx


class FallbackContext(DispatchContext):
    """The root. Given its answer, Baton's own templates follow their cost models."""

    def __init__(self) -> None:
        super().__init__()
        self.memory: dict[tuple[str, Workload], ConfigSpace] = {}

    def _query_inside(self, target: Any, workload: Workload) -> ConfigSpace:
        return self.memory.setdefault((str(target), workload), FallbackConfigEntity())

    def update(self, target: Any, workload: Workload, cfg: ConfigSpace) -> None:
        self.memory[str(target), workload] = cfg

    def clear_cache(self, target: Any, workload: Workload) -> None:
        self.memory.pop((str(target), workload), None)


_ROOT = DispatchContext.current = FallbackContext()

# A compile's own log must not reach the compiles of other threads.
_first: ContextVar[DispatchContext | None] = ContextVar("first_context", default=None)


@contextmanager
def asking_first(context: DispatchContext | None) -> Iterator[None]:
    """On this thread alone, `query` tries `context` before the current one."""
    token = _first.set(context or _first.get())
    try:
        yield
    finally:
        _first.reset(token)


def query(target: Any, workload: Workload) -> Any:
    found = first._query_inside(target, workload) if (first := _first.get()) else None
    return DispatchContext.current.query(target, workload) if found is None else found


def is_dispatching() -> bool:
    """Whether any answer may be other than a fallback."""
    if _first.get() or DispatchContext.current is not _ROOT:
        return True
    return not all(config.is_fallback for config in list(_ROOT.memory.values()))


def clear_fallback_cache(target: Any, workload: Workload) -> None:
    context: DispatchContext | None = DispatchContext.current
    while context is not None:
        if isinstance(context, FallbackContext):
            context.clear_cache(target, workload)
        context = context._old_ctx
