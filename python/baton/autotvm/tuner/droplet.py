"""Coordinate descent: change one knob at a time, and move when that is faster beyond doubt."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from baton.autotvm.tuner.tuner import Search
from baton.errors import OptionError
from baton.ir.tuning.log import MeasureResult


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
        self._costs: Sequence[float] = ()

    def has_next(self) -> bool:
        return any(map(self.is_new, self.proposals()))

    def proposals(self) -> Iterator[int]:
        yield self.position
        choices, dims = self.space.point2knob(self.position), self.space.dims
        if hasattr(self.task, "program"):
            # Baton's own knobs list the likeliest choice first, however far away that is.
            for knob in range(len(dims)):
                yield self.space.knob2point([*choices[:knob], 0, *choices[knob + 1 :]])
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
        if not result.error_no and (index == self.position or self._is_faster(result.costs)):
            self.position, self._costs = index, result.costs

    def _is_faster(self, costs: Sequence[float]) -> bool:
        """By a one-sided z-test."""
        if not self._costs:
            return True
        gain = statistics.fmean(self._costs) - statistics.fmean(costs)
        samples = (each for each in (costs, self._costs) if len(each) > 1)
        error = math.sqrt(sum(statistics.variance(each) / len(each) for each in samples))
        return gain > 0 and (not error or statistics.NormalDist().cdf(-gain / error) < self.pvalue)
