"""How far one set of outputs is from another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from baton.ir.dialect.types import is_float

type Arrays = Mapping[str, np.ndarray]

_TOLERANCES = {"float64": 1e-10, "float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1}


def tolerance_of(dtype: np.dtype, given: float | None = None) -> float:
    """The error that rounding may explain. Integers and bools must be exact, whatever is given."""
    return given if given is not None and is_float(dtype) else _TOLERANCES.get(dtype.name, 0.0)


def largest_finite(array: np.ndarray) -> float:
    magnitudes = np.abs(array.astype(np.float64))
    return float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


def errors_of(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each element's difference, over the largest finite magnitude that is expected.

    It is infinite if the types differ, and where only one has a NaN or an infinity.
    """
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return np.array(math.inf)
    with np.errstate(all="ignore"):
        errors, is_same = np.abs(actual.astype(float) - expected.astype(float)), actual == expected
        if is_float(expected.dtype):
            is_same = is_same | (np.isnan(actual) & np.isnan(expected))
        else:
            # Large integers that differ may round to the same float.
            errors = np.maximum(errors, 1)
        errors = np.where(np.isnan(errors), math.inf, errors / (largest_finite(expected) or 1))
    return np.where(is_same, 0, errors)


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(errors_of(actual, expected).max(initial=0))


@dataclass(frozen=True)
class Leeway:
    """Up to `count` elements may be beyond the tolerance, with errors of up to `error`."""

    error: float
    count: int


@dataclass(frozen=True)
class Difference:
    """The error of the output that is furthest from what is expected."""

    output: str
    error: float
    tolerance: float
    is_within_leeway: bool = False  # though it is beyond the tolerance

    @property
    def is_wrong(self) -> bool:
        return self.error > self.tolerance and not self.is_within_leeway

    def __str__(self) -> str:
        if math.isinf(self.error):
            return f"the output {self.output!r} differs in its type, its NaNs or its infinities"
        return f"the output {self.output!r} is off by {self.error:.1e} of its largest magnitude"


def compare(
    actual: Arrays,
    expected: Arrays,
    tolerance: float | None = None,
    leeway: Mapping[str, Leeway] | None = None,
) -> Difference:
    """`tolerance`, if given, holds for every float output in place of its dtype's own."""

    def difference(name: str, wanted: np.ndarray) -> Difference:
        errors = errors_of(actual[name], wanted) if name in actual else np.array(math.inf)
        error, limit = float(errors.max(initial=0)), tolerance_of(wanted.dtype, tolerance)
        room = (leeway or {}).get(name, Leeway(0, 0))
        is_within = limit < error <= room.error and np.sum(errors > limit) <= room.count
        return Difference(name, error, limit, bool(is_within))

    return max(
        (difference(name, wanted) for name, wanted in expected.items()),
        key=lambda each: (each.is_wrong, each.is_within_leeway, each.error),
        default=Difference("", 0, 0),
    )
