"""The dispatch contexts that users enter."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from baton.tuning.dispatch import (
    DispatchContext,
    FallbackContext,
    Workload,
    clear_fallback_cache,
)
from baton.tuning.history import History
from baton.tuning.log import Row
from baton.tuning.space import FallbackConfigEntity

__all__ = [
    "ApplyConfig",
    "ApplyFixedConfig",
    "ApplyGraphBest",
    "ApplyHistoryBest",
    "DispatchContext",
    "FallbackContext",
    "clear_fallback_cache",
]

_WINNING_COST, _LOSING_COST = 1e-6, 1e5


def _rows_of(records: Any) -> Iterator[Row]:
    from baton.autotvm.record import rows_of  # whose records hold tasks, which need contexts

    return rows_of(records)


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


class ApplyHistoryBest(History):
    """Takes a path, an open file, `(input, result)` pairs, a list of those, or None."""

    def __init__(self, records: Any) -> None:
        super().__init__(_rows_of(records))

    def load(self, records: Any) -> None:
        self.add(_rows_of(records))


class ApplyGraphBest(DispatchContext):
    """Answers with the records in order, and then by workload."""

    def __init__(self, records: Any) -> None:
        super().__init__()
        self._waiting = deque(_rows_of(records))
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
