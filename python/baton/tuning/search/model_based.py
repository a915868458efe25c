"""A search that is led by boosted trees, fitted to the trials so far."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from baton.errors import BatonError, OptionError
from baton.tuning.knobs import value_of
from baton.tuning.search.tuner import Search

_OBJECTIVES = {"reg": "reg:squarederror", "rank": "rank:pairwise", "rank-binary": "rank:pairwise"}
_RANKED_POINTS = 4096
_ROUNDS = 40
_EXPLORING = 0.05


class XGBTuner(Search):
    """Tries `plan_size` configs at random, and then each time as many that a model thinks best.

    The features are always the knobs' values. `feature_type` and AutoTVM's options for its
    annealer are accepted, and change nothing.
    """

    def __init__(
        self,
        task: Any,
        plan_size: int = 64,
        feature_type: str = "itervar",
        loss_type: str = "reg",
        *,
        seed: int | None = None,
        **_annealer: Any,
    ) -> None:
        try:
            import xgboost
        except ImportError:
            raise BatonError(
                "this tuner needs the package xgboost-cpu, from Baton's extra `learned-tuner`"
            ) from None
        if loss_type not in _OBJECTIVES or plan_size < 1:
            raise OptionError(f"plan_size must be positive, and loss_type one of {[*_OBJECTIVES]}")
        super().__init__(task, seed)
        self._xgboost, self.plan_size, self.loss_type = xgboost, plan_size, loss_type
        self._plan: list[int] = []
        self._fitted_on = 0
        self._tables = [_features_of(knob.entities) for knob in self.space.space_map.values()]

    def proposals(self) -> Iterator[int]:
        yield self.task.default_index
        if len(self.scores) >= self._fitted_on + self.plan_size and self.best_points(1):
            self._fitted_on, self._plan = len(self.scores), self._ranked()
        for index in filter(self.is_new, self._plan):
            if self.random.random() < _EXPLORING:
                yield next(filter(self.is_new, self.at_random()))
            yield index
        yield from self.at_random()

    def _features(self, indices: list[int]) -> np.ndarray:
        choices = np.array([self.space.point2knob(index) for index in indices])
        return np.hstack([table[choices[:, knob]] for knob, table in enumerate(self._tables)])

    def _ranked(self) -> list[int]:
        pool = list(itertools.islice(filter(self.is_new, self.at_random()), _RANKED_POINTS))
        if not pool:
            return []
        scores = np.array(list(self.scores.values()))
        # With one thread, it leaves no pool behind that a fork could not use.
        matrix = self._xgboost.DMatrix
        data = matrix(self._features(list(self.scores)), scores / scores.max(), nthread=1)
        options = {"objective": _OBJECTIVES[self.loss_type], "max_depth": 4, "min_child_weight": 0}
        trees = self._xgboost.train(options | {"nthread": 1, "verbosity": 0}, data, _ROUNDS)
        predicted = trees.predict(matrix(self._features(pool), nthread=1))
        return [pool[position] for position in np.argsort(-predicted, kind="stable")]


def _features_of(entities: Any) -> np.ndarray:
    """A row for each choice: its position, its numbers, and their product."""
    rows = []
    for position, value in enumerate(map(value_of, entities)):
        parts = value if isinstance(value, list | tuple) else [value]
        numbers = [float(part) for part in parts if isinstance(part, int | float)]
        rows.append([position, abs(math.prod(numbers)), *numbers])
    return np.array(list(itertools.zip_longest(*rows, fillvalue=math.nan)), np.float32).T
