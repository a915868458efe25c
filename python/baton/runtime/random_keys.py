"""The key from which a model's random ops compute their numbers.

A compiled plan has no state, so the key is one more input, which `Model.run` supplies.
"""

import itertools
import numbers
import secrets
from collections.abc import Iterable

import numpy as np

from baton.errors import InputError
from baton.runtime.signature import TensorInfo

KEY = TensorInfo("baton_random_key", np.dtype(np.uint64), (2,))
"""A seed, and the number of the run."""


def without_key(inputs: Iterable[TensorInfo]) -> list[TensorInfo]:
    return [info for info in inputs if info.name != KEY.name]


class RandomKeys:
    """Gives the key for each run."""

    def __init__(self, seed: int | None = None) -> None:
        if seed is not None and not isinstance(seed, numbers.Integral):
            raise InputError(f"a seed is an integer or None, not a {type(seed).__name__}")
        self._seed, self._runs = seed, itertools.count()

    def __next__(self) -> np.ndarray:
        # Drawn for every run, so that forked workers do not repeat each other.
        seed = secrets.randbits(64) if self._seed is None else int(self._seed) % 2**64
        return np.array([seed, next(self._runs)], KEY.dtype)
