"""Which weights Winograd's inner product may multiply, and the scales that keep it accurate.

The method adds data to weights, so both must be of one size. Its error then follows the norms of a
row and a column. So does a plain sum's, unless the row's large elements all meet small weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# Within this, no scale and no scaled sum overflows.
_LARGEST = 2.0**48

# A weight is a gap under this fraction of its column's usual size. With more gaps than this, as in
# a filter bank, too many rows would have to be multiplied directly.
_GAP, _MOST_GAPS = 2.0**-7, 1 / 4

# A column whose first weights are all multiples of this fraction of their size can give exact sums.
_COARSE, _FIRST_STEPS = 2.0**-6, 64

_PIECE_ELEMENTS = 1 << 15


@dataclass(frozen=True)
class Scales:
    """The scales of a matrix's steps and columns, which are powers of two.

    Divided by both of its scales, a weight is about 1 in size. A step or a column of zeros has a
    scale of 0. `gaps` is the most gaps that any other column has.
    """

    steps: np.ndarray
    columns: np.ndarray
    gaps: int


def find_scales(weights: np.ndarray) -> Scales | None:
    """The scales of a matrix of [step, column], or None if it must be multiplied directly."""
    depth = len(weights)
    with np.errstate(invalid="ignore"):
        rough = sum(inverse(squares.sum(axis=0)) @ squares.T for squares in _squares(weights))
    if not np.isfinite(rough).all() or not np.any(rough):
        return None
    steps = _power_of_two(np.sqrt(rough / np.max(rough)))
    live, columns, gaps = np.count_nonzero(steps), [], 0
    factors = inverse(steps**2)[:, None]
    for squares in _squares(weights):
        squares *= factors
        means = squares.sum(axis=0) / live
        small = (squares < means * _GAP**2).sum(axis=0, dtype=np.int32)
        gaps = max(gaps, int(small.max() - (depth - live)))
        if gaps > _MOST_GAPS * live or means.max() > _LARGEST**2:
            return None
        columns.append(_power_of_two(np.sqrt(means)))
    scales = Scales(steps, np.concatenate(columns), gaps)
    return None if _has_coarse_column(weights, scales) else scales


def _squares(weights: np.ndarray) -> Iterator[np.ndarray]:
    """The squares of a few columns at a time, which stay in the cache."""
    width = max(_PIECE_ELEMENTS // len(weights), 32)
    for first in range(0, weights.shape[1], width):
        yield np.square(weights[:, first : first + width], dtype=np.float64)


def inverse(values: np.ndarray) -> np.ndarray:
    """`1 / values`, but 0 for 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def _power_of_two(values: np.ndarray) -> np.ndarray:
    """The nearest power of two that is a normal float32, or 0 for 0."""
    smallest = np.finfo(np.float32).smallest_normal
    return np.exp2(np.log2(np.maximum(values, smallest)).round()) * (values != 0)


def _has_coarse_column(weights: np.ndarray, scales: Scales) -> bool:
    first = weights[np.flatnonzero(scales.steps)[:_FIRST_STEPS]].astype(np.float64)
    counts = first * inverse(np.minimum(scales.columns * _COARSE, 1))
    return bool(((counts == counts.round()).all(axis=0) & (scales.columns != 0)).any())
