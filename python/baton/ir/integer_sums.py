"""Chooses the dtype in which a product of quantized tensors is summed, so that it never wraps.

Only the whole sum has to fit. Partial sums and corrections for a zero point may wrap on the way,
since arithmetic modulo 2^32 gives the right result in the end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baton.ir.dialect import DYNAMIC, TensorSpec

_MOST_INT32 = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Quantized:
    """Integers less a zero point, which broadcasts against them. None is for what is not known."""

    spec: TensorSpec
    data: np.ndarray | None
    zero_point: np.ndarray | None

    def peak(self) -> int:
        """The largest magnitude that the dtype allows."""
        limits, zero = np.iinfo(self.spec.dtype), self.zero_point
        if zero is None or not zero.size:
            return limits.max - limits.min
        return max(limits.max - int(zero.min()), int(zero.max()) - limits.min)


def sum_dtype(data: Quantized, weight: Quantized, axes: Sequence[int], bias: float = 0) -> np.dtype:
    """int32 if no inputs can overflow that, and else int64.

    Each sum runs over `axes` of the weight. `bias` is the largest magnitude that is added to one.
    """
    extents = [weight.spec.shape[axis] for axis in axes]
    depth = math.inf if DYNAMIC in extents else math.prod(extents)
    largest = depth * data.peak() * weight.peak() + bias
    # Real weights are mostly far below their dtype's limit, but looking at them takes time.
    if largest > _MOST_INT32 and weight.data is not None and weight.zero_point is not None:
        sizes = np.abs(weight.data.astype(np.int32) - weight.zero_point)
        largest = int(sizes.sum(tuple(axes), np.int64).max(initial=0)) * data.peak() + bias
    return np.dtype(np.int32 if largest <= _MOST_INT32 else np.int64)
