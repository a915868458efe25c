"""How far one set of outputs is from another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from baton.ir.dialect.types import is_float

type Arrays = Mapping[str, np.ndarray]

_TOLERANCES = {"float64": 1e-10, "float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1}


def tolerance_of(dtype: np.dtype) -> float:
    """The error that rounding may explain. Integers and bools must be exact."""
    return _TOLERANCES.get(dtype.name, 0.0)


def largest_finite(array: np.ndarray) -> float:
    magnitudes = np.abs(array.astype(np.float64))
    return float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, over the largest finite magnitude that is expected.

    It is infinite if the types differ, or the places of NaNs and infinities.
    """
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return math.inf
    differs = actual != expected
    if is_float(expected.dtype):
        differs = differs & ~(np.isnan(actual) & np.isnan(expected))
    if not differs.any():
        return 0.0
    with np.errstate(all="ignore"):
        worst = float(np.abs(actual[differs].astype(float) - expected[differs].astype(float)).max())
    if not is_float(expected.dtype):
        # Large integers that differ may round to the same float.
        worst = max(worst, 1)
    return worst / (largest_finite(expected) or 1) if math.isfinite(worst) else math.inf


@dataclass(frozen=True)
class Difference:
    """Of the output that is furthest from what is expected."""

    output: str
    error: float
    tolerance: float

    @property
    def is_wrong(self) -> bool:
        return self.error > self.tolerance

    def __str__(self) -> str:
        if math.isinf(self.error):
            return f"the output {self.output!r} differs in its type, its NaNs or its infinities"
        return f"the output {self.output!r} is off by {self.error:.1e} of its largest magnitude"


def compare(actual: Arrays, expected: Arrays, tolerance: float | None = None) -> Difference:
    """`tolerance`, if given, holds for every float output in place of its dtype's own."""

    def difference(name: str, wanted: np.ndarray) -> Difference:
        error = relative_error(actual[name], wanted) if name in actual else math.inf
        is_given = tolerance is not None and is_float(wanted.dtype)
        return Difference(name, error, (tolerance or 0) if is_given else tolerance_of(wanted.dtype))

    found = [difference(name, wanted) for name, wanted in expected.items()]
    return max(found, key=lambda each: (each.is_wrong, each.error), default=Difference("", 0, 0))
