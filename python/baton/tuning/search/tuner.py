"""The loop that all tuners share."""

import itertools
import random
import statistics
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from baton.tuning.log import MeasureResult
from baton.tuning.measure import MeasureBatch, MeasureInput, Record
from baton.tuning.space import ConfigEntity, ConfigSpace
from baton.tuning.target_text import labels_of

type Callback = Callable[[Tuner, Sequence[MeasureInput], Sequence[MeasureResult]], None]


def flops_of(task: Any, result: MeasureResult) -> float:
    """A trial's operations per second, or 0 for a failure."""
    return 0 if result.error_no else max(task.flop, 1) / max(statistics.fmean(result.costs), 1e-12)


class Tuner:
    """A subclass supplies `has_next`, `next_batch`, `update` and `load_history`."""

    def __init__(self, task: Any, **kwargs: Any) -> None:
        self.task, self.param = task, kwargs
        self.space: ConfigSpace = task.config_space
        self.reset()

    def reset(self) -> None:
        self.best_config: ConfigEntity | None = None
        self.best_measure_pair: Record | None = None
        self.best_flops: float = 0
        self.best_iter = self.trials_left = 0

    def has_next(self) -> bool:
        raise NotImplementedError

    def next_batch(self, batch_size: int) -> list[ConfigEntity]:
        raise NotImplementedError

    def update(self, inputs: Sequence[MeasureInput], results: Sequence[MeasureResult]) -> None:
        """Learn from a batch."""

    def load_history(self, data_set: Iterable[Record]) -> None:
        """Learn from earlier records."""

    def tune(
        self,
        n_trial: int,
        measure_option: dict[str, Any],
        early_stopping: int | None = None,
        callbacks: Sequence[Callback] = (),
        si_prefix: str = "G",
    ) -> None:
        """Stops after `n_trial` trials, or `early_stopping` trials after the best."""
        measure = MeasureBatch(self.task, measure_option)
        self.n_trial, self.early_stopping, self.si_prefix = n_trial, early_stopping, si_prefix
        done = through_best = 0
        self.trials_left = min(n_trial, early_stopping or n_trial) if self.has_next() else 0
        while self.trials_left > 0:
            if not (configs := self.next_batch(int(min(measure.n_parallel, self.trials_left)))):
                break
            inputs = [MeasureInput(self.task.target, self.task, config) for config in configs]
            results = measure(inputs)
            for given, result in zip(inputs, results, strict=True):
                if (flops := flops_of(self.task, result)) > self.best_flops:
                    self.best_config, self.best_measure_pair = given.config, (given, result)
                    self.best_flops, self.best_iter, through_best = flops, done, done + 1
                done += 1
            self.update(inputs, results)
            end = min(n_trial, through_best + (early_stopping or n_trial))
            self.trials_left = end - done if self.has_next() else 0
            for callback in callbacks:
                callback(self, inputs, results)
        if done and self.best_config is None:
            reason = ", ".join(map(str, results[-1].costs))
            message = f"all {done} trial(s) of {self.task.name} failed; the last: {reason}"
            warnings.warn(message, stacklevel=2)


class Search(Tuner):
    """A tuner that takes its points from `proposals`, and never tries one twice."""

    def __init__(self, task: Any, seed: int | None = None) -> None:
        super().__init__(task)
        self.random = random.Random(seed)
        self.visited: set[int] = set()
        self.scores: dict[int, float] = {}

    def proposals(self) -> Iterable[int]:
        """Points to try, the best first. It is called anew for each batch, and may repeat some."""
        raise NotImplementedError

    def is_new(self, index: int) -> bool:
        return index not in self.visited and self.space.is_index_valid(index)

    def has_next(self) -> bool:
        return len(self.visited) < len(self.space)

    def next_batch(self, batch_size: int) -> list[ConfigEntity]:
        batch = []
        for index in itertools.islice(filter(self.is_new, self.proposals()), batch_size):
            self.visited.add(index)
            batch.append(self.space.get(index))
        return batch

    def update(self, inputs: Sequence[MeasureInput], results: Sequence[MeasureResult]) -> None:
        for given, result in zip(inputs, results, strict=True):
            self.learn(given.config.index, result)

    def load_history(self, data_set: Iterable[Record]) -> None:
        labels = set(labels_of(str(self.task.target)))
        for given, result in data_set:
            is_for_target = not labels.isdisjoint(labels_of(str(given.target)))
            is_same = is_for_target and given.task.workload == self.task.workload
            if is_same and (index := self.space.find(given.config)) is not None:
                self.learn(index, result)

    def learn(self, index: int, result: MeasureResult) -> None:
        self.visited.add(index)
        self.scores[index] = flops_of(self.task, result)

    def shuffled(self, indices: range) -> Iterator[int]:
        """The indices in a random order, without ever holding them all in memory."""
        swapped: dict[int, int] = {}
        count = indices.stop - indices.start
        for position in range(count):
            other = self.random.randrange(position, count)
            yield indices.start + swapped.get(other, other)
            swapped[other] = swapped.pop(position, position)

    def at_random(self) -> Iterator[int]:
        return self.shuffled(range(self.space.range_length))

    def best_points(self, count: int) -> list[int]:
        working = (index for index, score in self.scores.items() if score)
        return sorted(working, key=lambda index: -self.scores[index])[:count]
