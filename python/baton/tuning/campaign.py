"""Tunes many tasks under one budget, and keeps the log true at every moment."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from baton.tuning.history import FINAL, STAGE, TRIAL
from baton.tuning.log import MeasureResult, Row, append_rows
from baton.tuning.measure import MeasureBatch, MeasureErrorNo, MeasureInput, to_row
from baton.tuning.search.tuner import Search

CLEAR_MARGIN = 0.03
"""By how much a config must beat the default, every time, to take its place."""

_MARGIN_OVER_TUNED = 0.01


def _cost(result: MeasureResult) -> float:
    return float("inf") if result.error_no else statistics.median(result.costs)


@dataclass(eq=False)
class Contest:
    """One task's standing. `share` is its part of the model's time, and `chosen` is in force."""

    task: Any
    tuner: Search
    share: float
    chosen: int | None = None
    spent: float = 0
    results: dict[int, MeasureResult] = field(default_factory=dict)

    @property
    def default(self) -> int:
        return self.task.default_index

    def cost(self, index: int) -> float:
        return _cost(self.results[index]) if index in self.results else float("inf")

    @property
    def is_changed(self) -> bool:
        return self.chosen not in (None, self.default)

    @property
    def saving(self) -> float:
        """As a part of the whole model's time."""
        if self.chosen is None or not self.is_changed:
            return 0
        return self.share * max(0, 1 - self.cost(self.chosen) / self.cost(self.default))

    def learn(self, index: int, result: MeasureResult) -> None:
        self.results[index] = result
        self.tuner.learn(index, result)

    def beats_default(self, result: MeasureResult) -> bool:
        return _cost(result) < self.cost(self.default) * (1 - CLEAR_MARGIN) < float("inf")

    def is_winning(self, index: int) -> bool:
        tuned = self.cost(self.chosen) if self.chosen is not None else float("inf")
        beats_tuned = self.cost(index) < tuned * (1 - _MARGIN_OVER_TUNED)
        return beats_tuned and self.beats_default(self.results[index])


class Campaign:
    def __init__(
        self,
        contests: Sequence[Contest],
        log: Path,
        measure_option: dict[str, Any],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.contests, self.log, self.option, self.clock = contests, log, measure_option, clock
        self.trials = self.failures = 0
        self.last_failure = ""

    @property
    def saving(self) -> float:
        return sum(contest.saving for contest in self.contests)

    def resume(self, rows: Sequence[Row]) -> int:
        """Learns from a log's records, and gives the number that were of use."""
        contests, count = {each.task.workload: each for each in self.contests}, 0
        for row in (each for each in rows if not self._deserves_another_try(each.result)):
            contest = contests.get(row.workload)
            if contest and (index := contest.task.config_space.find(row.config)) is not None:
                contest.learn(index, row.result)
                count += 1
                if row.kwargs.get(STAGE) == FINAL:
                    contest.chosen = index
                else:
                    contest.spent += row.result.all_cost
        for contest in self.contests:
            if (cost := contest.cost(contest.default)) < float("inf"):
                self.option["runner"].baselines[contest.task.workload] = cost
        return count

    def _deserves_another_try(self, result: MeasureResult) -> bool:
        """A lost worker, or a shorter timeout than today's, says nothing of a config."""
        limits: dict[int, float] = {
            MeasureErrorNo.BUILD_TIMEOUT: self.option["builder"].timeout,
            MeasureErrorNo.RUN_TIMEOUT: self.option["runner"].timeout,
            MeasureErrorNo.UNKNOWN_ERROR: float("inf"),
        }
        return result.error_no in limits and result.all_cost < limits[result.error_no]

    def step(self) -> bool:
        """One batch, for the task that has had the least time for its share. False at the end."""
        open_ = [each for each in self.contests if each.share > 0 and each.tuner.has_next()]
        if not open_:
            return False
        contest, start = min(open_, key=lambda each: (each.spent + 1) / each.share), self.clock()
        measure = MeasureBatch(contest.task, self.option)
        configs = contest.tuner.next_batch(measure.n_parallel)
        self._measure(contest, [config.index for config in configs])
        if contest.cost(contest.default) == float("inf"):
            self._measure(contest, [contest.default])
        if contest.chosen is None and contest.cost(contest.default) < float("inf"):
            self.settle(contest, contest.default)
        if contest.chosen is not None:
            self._hold_final(contest)
        contest.spent += self.clock() - start
        return True

    def _measure(self, contest: Contest, indices: Sequence[int]) -> list[MeasureResult]:
        inputs = [self._input(contest, index) for index in indices]
        results = MeasureBatch(contest.task, self.option)(inputs)
        append_rows(self.log, (_row(*pair, TRIAL) for pair in zip(inputs, results, strict=True)))
        for index, result in zip(indices, results, strict=True):
            contest.learn(index, result)
            self.trials += 1
            if result.error_no:
                self.failures, self.last_failure = self.failures + 1, str(result.costs[0])
        return results

    def _hold_final(self, contest: Contest) -> None:
        """Times the best config twice more before it is chosen, since it may have been lucky."""
        finalist = min(contest.results, key=contest.cost)
        if not contest.is_winning(finalist):
            return
        # A default that has been beaten has had its own second chance.
        between = [] if contest.is_changed else [contest.default]
        first, *_, second = self._measure(contest, [finalist, *between, finalist])
        verdict = max(first, second, key=_cost)
        if contest.beats_default(verdict):
            verdict = second._replace(costs=(*first.costs, *second.costs))
        contest.results[finalist] = verdict
        if contest.is_winning(finalist):
            self.settle(contest, finalist)

    def settle(self, contest: Contest, index: int) -> None:
        """Put a config that has been measured in force."""
        contest.chosen = index
        append_rows(self.log, [_row(self._input(contest, index), contest.results[index], FINAL)])

    @staticmethod
    def _input(contest: Contest, index: int) -> MeasureInput:
        return MeasureInput(contest.task.target, contest.task, contest.task.config_space.get(index))


def _row(given: MeasureInput, result: MeasureResult, stage: str) -> Row:
    return replace(to_row(given, result), kwargs={STAGE: stage})
