"""The range in which 8 bits serve a tensor best, from statistics of a fixed size."""

import math

import numpy as np

from baton.passes.quantize.affine.layers import Range

_BINS = 8192
_FRACTIONS = np.linspace(1, 0.2, 41)

# Where an error is a rare but large one, as clipping's are, its square understates the harm.
_CLIPPING_WEIGHT = 4


class Histogram:
    """Counts in `[-limit, limit)`. The limit is a power of two, so bins merge as it grows."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self._limit = 2.0**-60
        self._seen = Range(0, 0)

    def add(self, values: np.ndarray) -> bool:
        """Counts the values. Gives False, with nothing counted, if any is not finite."""
        low, high = float(values.min(initial=0)), float(values.max(initial=0))
        if not math.isfinite(high - low):
            return False
        self._seen = Range(min(self._seen.low, low), max(self._seen.high, high))
        while max(-low, high) >= self._limit:
            self._counts = np.pad(self._counts.reshape(-1, 2).sum(axis=1), _BINS // 4)
            self._limit *= 2
        # Zero is exact in any range.
        positions = np.floor(values[values != 0] * (_BINS / 2 / self._limit)).astype(np.intp)
        self._counts += np.bincount(positions + _BINS // 2, minlength=_BINS)
        return True

    def best_range(self) -> Range:
        """The range with the least squared error, from rounding within it and clipping outside."""
        centers = (np.arange(_BINS) + 0.5 - _BINS / 2) * (2 * self._limit / _BINS)
        lows, highs = self._seen.low * _FRACTIONS, self._seen.high * _FRACTIONS
        below = np.maximum(lows[:, None] - centers, 0) ** 2 @ self._counts
        above = np.maximum(centers - highs[:, None], 0) ** 2 @ self._counts
        rounding = self._counts.sum() * ((highs - lows[:, None]) / 255) ** 2 / 12
        errors = rounding + _CLIPPING_WEIGHT * (below[:, None] + above)
        low, high = np.unravel_index(errors.argmin(), errors.shape)
        return Range(float(lows[low]), float(highs[high]))
