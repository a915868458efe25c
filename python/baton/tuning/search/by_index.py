"""Tuners that learn nothing."""

import itertools
from collections.abc import Iterable
from typing import Any

from baton.errors import OptionError
from baton.tuning.search.tuner import Search


class _RangeTuner(Search):
    """`range_idx` is the first and the last index that it may try."""

    def __init__(
        self, task: Any, range_idx: tuple[int, int] | None = None, *, seed: int | None = None
    ) -> None:
        super().__init__(task, seed)
        first, last = range_idx or (0, self.space.range_length - 1)
        if not 0 <= first <= last < self.space.range_length:
            raise OptionError(f"{range_idx} is not a range of {self.space.range_length} configs")
        self.begin_idx, self.end_idx, self.range_length = first, last + 1, last + 1 - first
        self._indices = range(first, last + 1)

    def has_next(self) -> bool:
        return any(map(self.is_new, self._indices))


class GridSearchTuner(_RangeTuner):
    """Tries each config in order."""

    def proposals(self) -> Iterable[int]:
        return self._indices


class RandomTuner(_RangeTuner):
    """Tries the default, and then each other config in a random order."""

    def proposals(self) -> Iterable[int]:
        default = self.task.default_index
        return itertools.chain([default] * (default in self._indices), self.shuffled(self._indices))
