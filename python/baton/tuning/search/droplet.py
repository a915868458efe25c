"""Coordinate descent: change one knob at a time, and move when that is faster beyond doubt."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from baton.errors import OptionError
from baton.tuning.log import MeasureResult
from baton.tuning.search.tuner import Search


class DropletTuner(Search):
    """It ends where no change of one knob helps. `start_position` has a choice for each knob."""

    def __init__(
        self, task: Any, start_position: Sequence[int] | None = None, pvalue: float = 0.05
    ) -> None:
        super().__init__(task)
        self.pvalue = pvalue
        if start_position is None:
            self.position = task.default_index
        else:
            self.position = self.space.knob2point(start_position)
            if self.space.point2knob(self.position) != list(start_position):
                raise OptionError(f"{start_position} is not a position within {self.space.dims}")
        self._costs: dict[int, list[float]] = {}

    def has_next(self) -> bool:
        return any(map(self.is_new, self.proposals()))

    def proposals(self) -> Iterator[int]:
        yield self.position
        choices, dims = self.space.point2knob(self.position), self.space.dims
        if hasattr(self.task, "program"):
            # Baton's own knobs list the likeliest choice first, however far away that is.
            # They go in pairs too, since one may pay only once another has changed.
            for count in 1, 2:
                for knobs in itertools.combinations(range(len(dims)), count):
                    reset = [0 if knob in knobs else each for knob, each in enumerate(choices)]
                    yield self.space.knob2point(reset)
        for distance in range(1, max(dims, default=0)):
            for knob, count in enumerate(dims):
                for choice in (choices[knob] + distance, choices[knob] - distance):
                    if 0 <= choice < count:
                        yield self.space.knob2point([*choices[:knob], choice, *choices[knob + 1 :]])
        if not self._costs:
            # Nothing near the start works.
            yield from self.at_random()

    def learn(self, index: int, result: MeasureResult) -> None:
        super().learn(index, result)
        if result.error_no:
            return
        # All of a point's trials count, so that one slow spell does not undo a move.
        self._costs.setdefault(index, []).extend(result.costs)
        faster = (each for each, costs in self._costs.items() if self._is_faster(costs))
        self.position = min(faster, key=self._mean, default=self.position)

    def _mean(self, index: int) -> float:
        return statistics.fmean(self._costs[index])

    def _is_faster(self, costs: Sequence[float]) -> bool:
        """Than the position, by a one-sided z-test."""
        if self.position not in self._costs:
            return True
        gain = self._mean(self.position) - statistics.fmean(costs)
        samples = (each for each in (costs, self._costs[self.position]) if len(each) > 1)
        error = math.sqrt(sum(statistics.variance(each) / len(each) for each in samples))
        return gain > 0 and (not error or statistics.NormalDist().cdf(-gain / error) < self.pvalue)
