"""`exp`, `erf` and `tanh` of float32, as vector code. The C library's are many times slower.

The coefficients are minimax fits of the relative error. Each function keeps NaN and its limits.
"""

import math
from collections.abc import Callable, Sequence

from baton.passes.emit import Number, Operand, select
from baton.passes.emit.numbers import FLOAT32, INT32

_EXP = (1.0, 1.0, 0.5, 0.16666578, 0.041666854, 0.008363162, 0.0013901294)
_ERF = (
    (1.1283791, 0.19078368, 0.052790266, 0.003779603, 0.0002848085, 2.0419727e-06),
    (1.0, 0.50241035, 0.11425746, 0.014997425, 0.0011652113, 3.800409e-05),
)
_TANH = (
    (1.0, 0.13379718, 0.0034940357, 2.0583499e-05, 1.3319093e-08),
    (1.0, 0.46713033, 0.025871078, 0.00032830946, 7.7620285e-07),
)

# The first part has so few bits that its product with an exponent is exact.
_LOG_2 = (355 / 512, math.log(2) - 355 / 512)

# Adding this rounds a float to an integer, which then sits in the low bits.
_ROUNDER = 1.5 * 2**23


class Polynomials:
    def __init__(self, multiply_add: Callable[[Operand, Operand, Operand], Number]) -> None:
        self.multiply_add = multiply_add

    def exp(self, x: Number) -> Number:
        """Results under 2e-38, which is near the smallest normal float, become 0."""
        x = _clamp(x, -87.3, 89.0)
        # The scale is built as half of what it should be, so that 2**128 is within reach.
        shifted = self.multiply_add(x, 1 / math.log(2), _ROUNDER + 126)
        exponent = shifted - (_ROUNDER + 126)
        for part in _LOG_2:
            x = self.multiply_add(exponent, -part, x)
        half_scale = (shifted.bitcast(INT32) << 23).bitcast(FLOAT32)
        return self._horner([2 * coefficient for coefficient in _EXP], x) * half_scale

    def erf(self, x: Number) -> Number:
        return self._odd_ratio(*_ERF, _clamp(x, -4.5, 4.5))

    def tanh(self, x: Number) -> Number:
        return self._odd_ratio(*_TANH, _clamp(x, -11.0, 11.0))

    def _odd_ratio(self, above: Sequence[float], below: Sequence[float], x: Number) -> Number:
        """At the ends of its clamped range, each ratio is a little past 1."""
        square = x * x
        return _clamp(x * self._horner(above, square) / self._horner(below, square), -1.0, 1.0)

    def _horner(self, coefficients: Sequence[float], x: Number) -> Number:
        *lower, second, highest = coefficients
        total = self.multiply_add(x, highest, second)
        for coefficient in reversed(lower):
            total = self.multiply_add(total, x, coefficient)
        return total


def _clamp(x: Number, low: float, high: float) -> Number:
    x = select(x < low, low, x)
    return select(x > high, high, x)
