"""Tells whether a new constant, made by multiplying or dividing others, keeps its precision.

A product that overflows is lost, and one below the smallest normal float loses bits. The bounds
here are for whole tensors, so they may refuse a rewrite that was safe, but never allow one that
is not.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from mlir import ir

from baton.errors import InputError, UnsupportedError
from baton.ir.dialect import constant_value, producer
from baton.ir.folding import compact, fold
from baton.ir.meaning import MEANINGS

# Enough for a batch norm's scale, spread over a weight. A failed search stops as early.
_LONGEST_CHAIN = 12


@dataclass(frozen=True)
class Magnitudes:
    """Bounds on the magnitudes of a tensor's elements. Zeros, which stay exact, are left out."""

    least: float
    greatest: float

    @staticmethod
    def of(data: np.ndarray) -> Magnitudes:
        sizes = np.abs(compact(data))
        least = sizes.min(initial=math.inf)
        if least == 0:
            least = sizes.min(initial=math.inf, where=sizes != 0)
        return Magnitudes(float(least), float(sizes.max(initial=0)))

    def __mul__(self, other: Magnitudes) -> Magnitudes:
        return Magnitudes(self.least * other.least, self.greatest * other.greatest)

    def inverse(self) -> Magnitudes:
        return Magnitudes(1 / self.greatest if self.greatest else math.inf, 1 / self.least)

    def are_normal(self, dtype: np.dtype) -> bool:
        """Whether `dtype` holds all such numbers to its full precision. NaN is not among them."""
        limits = ml_dtypes.finfo(dtype)
        return float(limits.smallest_normal) <= self.least and self.greatest <= float(limits.max)


def computed_value(value: ir.Value, depth: int = _LONGEST_CHAIN) -> np.ndarray | None:
    """The data of a constant, or of a few ops on constants that have not been folded yet."""
    if (data := constant_value(value)) is not None:
        return data
    node = producer(value)
    if not node or not depth or node.name not in MEANINGS or node.schema.stateful:
        return None
    operands = []
    for operand in node.operands:
        if (data := computed_value(operand, depth - 1)) is None:
            return None
        operands.append(data)
    try:
        result = fold(node, operands)
    except (InputError, UnsupportedError):
        return None
    return result if isinstance(result, np.ndarray) else None


def magnitudes_of(value: ir.Value) -> Magnitudes | None:
    """None unless `value`, a float tensor, is known at compile time."""
    data = computed_value(value)
    return None if data is None else Magnitudes.of(data)
