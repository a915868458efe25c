"""Dispatch contexts, which say what config a template gets for a workload."""

from __future__ import annotations

import functools
import io
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar, Self

from baton.errors import OptionError
from baton.target import Target
from baton.tuning.history import History
from baton.tuning.log import Row, parse_rows, read_rows
from baton.tuning.measure import MeasureInput, to_row
from baton.tuning.space import Configs, ConfigSpace, FallbackConfigEntity, Workload
from baton.tuning.target_text import Label, labels_of

_WINNING_COST, _LOSING_COST = 1e-6, 1e5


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

# A user's template has no parameter for these, and they must not reach other threads' compiles.
_answers: ContextVar[Configs | None] = ContextVar("answers", default=None)


@contextmanager
def answering(configs: Configs) -> Iterator[None]:
    """On this thread alone, users' templates get their configs from `configs`."""
    token = _answers.set(configs)
    try:
        yield
    finally:
        _answers.reset(token)


def config_for(workload: Workload) -> Any:
    """The config of a user's template."""
    if configs := _answers.get():
        return configs(workload)
    return DispatchContext.current.query(Target.current(), workload)


def fallbacks() -> Configs:
    """A fresh fallback for each workload, which its compute and its schedule share."""
    return functools.cache(lambda _: FallbackConfigEntity())


def is_dispatching() -> bool:
    """Whether any answer may be other than a fallback."""
    configs = list(_ROOT.memory.values())
    return DispatchContext.current is not _ROOT or not all(each.is_fallback for each in configs)


def clear_fallback_cache(target: Any, workload: Workload) -> None:
    context: DispatchContext | None = DispatchContext.current
    while context is not None:
        if isinstance(context, FallbackContext):
            context.clear_cache(target, workload)
        context = context._old_ctx


def rows_of(records: Any) -> Iterator[Row]:
    """From a path, an open file, a pair, None, or any collection of those."""
    if isinstance(records, str | os.PathLike):
        yield from read_rows(Path(records))
    elif isinstance(records, io.IOBase):
        yield from parse_rows(records, getattr(records, "name", "the log"))  # type: ignore[arg-type]
    elif isinstance(records, tuple | list) and records and isinstance(records[0], MeasureInput):
        yield to_row(*records)
    elif isinstance(records, Iterable):
        for each in records:
            yield from rows_of(each)
    elif records is not None:
        raise OptionError(f"expected a log or its records, but found {type(records).__name__}")


class ApplyConfig(DispatchContext):
    """Always answers with one config, and remembers the last workload."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._config = config
        self.workload: Workload | None = None

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        self.workload = workload
        return self._config

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        self.workload, self._config = workload, cfg


class ApplyHistoryBest(DispatchContext, History):
    """Takes a path, an open file, `(input, result)` pairs, a list of those, or None."""

    def __init__(self, records: Any) -> None:
        super().__init__()
        History.__init__(self, rows_of(records))
        self._updated: dict[tuple[Label, Workload], Any] = {}

    def load(self, records: Any) -> None:
        self.add(rows_of(records))

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        if target is None:
            raise OptionError("a tuning log needs a target; enter one with `with Target(...)`")
        self.check_target(text := str(Target(target)))
        updated = (self._updated.get((label, workload)) for label in labels_of(text))
        return next(filter(None, updated), None) or self.best_config(text, workload)

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        self._updated |= {(label, workload): cfg for label in labels_of(str(Target(target)))}


class ApplyGraphBest(DispatchContext):
    """Answers with the records in order, and then by workload."""

    def __init__(self, records: Any) -> None:
        super().__init__()
        self._waiting = deque(rows_of(records))
        self._known: dict[tuple[str, Workload], Any] = {}

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        if not self._waiting:
            return self._known.setdefault((str(target), workload), FallbackConfigEntity())
        row = self._waiting.popleft()
        self.update(target, workload or row.workload, row.config)
        return row.config

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        self._known[str(target), workload] = cfg


class ApplyFixedConfig(DispatchContext):
    """Answers with each task's config 0, priced so that the named implementations win."""

    def __init__(self, tasks: Iterable[Any], schedule_names: str | Sequence[str]) -> None:
        super().__init__()
        names = [schedule_names] if isinstance(schedule_names, str) else schedule_names
        self._configs = {task.workload: task.config_space.get(0) for task in tasks}
        for (name, *_), config in self._configs.items():
            config.cost = _WINNING_COST if name in names else _LOSING_COST

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        return self._configs.get(workload)

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        self._configs[workload] = cfg
