"""Runs the primitives that lose NaN or an infinity, and puts those back.

Each function looks through the source once, and does more only if it finds such a value. The
arrays are flat, in whatever layout the primitive has.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

Run = Callable[[np.ndarray], None]
"""Runs the primitive on this source, into the result."""

Repair = Callable[[Run, np.ndarray, np.ndarray], None]
"""Takes the primitive, its source and its result."""

_HALF_OF_LARGEST = np.finfo(np.float32).max / 2


def clip(run: Run, source: np.ndarray, result: np.ndarray) -> None:
    """oneDNN turns NaN into a bound. The result has the source's layout, and may be its memory."""
    nans = np.isnan(source) if np.isnan(source.min()) else None
    run(source)
    if nans is not None:
        result[nans] = np.nan


def gelu(run: Run, source: np.ndarray, result: np.ndarray) -> None:
    """With AVX-512, oneDNN overflows above half the largest float, and turns `inf` into NaN.

    GELU leaves such values as they are. The result may be the source's memory, as for `clip`.
    """
    if source.max() <= _HALF_OF_LARGEST:
        run(source)
        return
    are_huge = source > _HALF_OF_LARGEST
    huge = source[are_huge]
    run(source)
    result[are_huge] = huge


def max_pool(run: Run, source: np.ndarray, result: np.ndarray) -> None:
    """oneDNN skips NaN, and starts from the lowest finite float.

    Pooling marks in place of the values finds the windows that this spoils: with 1 for NaN, -1 for
    `-inf` and 0 for the rest, a window with any NaN gives 1, and one of only `-inf` gives -1.
    """
    if source.min() > -np.inf:
        run(source)
        return
    run(np.isnan(source).astype(np.float32) - np.isneginf(source))
    nans, infinities = result > 0, result < 0
    run(source)
    result[nans], result[infinities] = np.nan, -np.inf


def softmax(shape: Sequence[int], axis: int) -> Repair:
    """A row is all NaN unless its maximum is finite, but oneDNN gives zeros in places."""
    rows = math.prod(shape[:axis]), shape[axis], -1

    def repair(run: Run, source: np.ndarray, result: np.ndarray) -> None:
        run(source)
        if not -np.inf < source.min() <= source.max() < np.inf:
            largest = source.reshape(rows).max(axis=1, keepdims=True)
            np.copyto(result.reshape(rows), np.nan, where=~np.isfinite(largest))

    return repair
