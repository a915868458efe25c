"""Transcendental functions of float32, as vector code. The C library's are many times slower.

The decimal coefficients are minimax fits of the relative error. NaN and the limits are kept.
The errors, in units in the last place, are within 1 for log, 1.5 for exp, 2 for expm1, 2.5 for
log1p, and 6 for erf and tanh.
"""

import math
from collections.abc import Callable, Sequence

from baton.passes.codegen.emit import Number, Operand, compare, select
from baton.passes.codegen.emit.numbers import FLOAT32, INT32

_EXP = (1.0, 1.0, 0.5, 0.16666578, 0.041666854, 0.008363162, 0.0013901294)
_ERF = (
    (1.1283791, 0.19078368, 0.052790266, 0.003779603, 0.0002848085, 2.0419727e-06),
    (1.0, 0.50241035, 0.11425746, 0.014997425, 0.0011652113, 3.800409e-05),
)
_TANH = (
    (1.0, 0.13379718, 0.0034940357, 2.0583499e-05, 1.3319093e-08),
    (1.0, 0.46713033, 0.025871078, 0.00032830946, 7.7620285e-07),
)
_ATANH = (2 / 3, 2 / 5, 2 / 7, 2 / 9)
_BITS_OF_ROOT_HALF = 0x3F3504F3

# The first part has so few bits that its product with an exponent is exact.
_LOG_2 = (355 / 512, math.log(2) - 355 / 512)

# Adding this rounds a float to an integer, which then sits in the low bits.
_ROUNDER = 1.5 * 2**23

FUNCTIONS = tuple(f"math.{name}" for name in ("erf", "exp", "expm1", "log", "log1p", "tanh"))


class Polynomials:
    def __init__(self, multiply_add: Callable[[Operand, Operand, Operand], Number]) -> None:
        self.multiply_add = multiply_add

    def exp(self, x: Number) -> Number:
        """Results under 2e-38, which is near the smallest normal float, become 0."""
        rest, half_scale = self._reduce(x)
        return self._horner([2 * coefficient for coefficient in _EXP], rest) * half_scale

    def expm1(self, x: Number) -> Number:
        rest, half_scale = self._reduce(x)
        small = self.multiply_add(rest * rest, self._horner(_EXP[2:], rest), rest)
        return select(
            compare("==", x, 0), x, self.multiply_add(small, half_scale, half_scale - 0.5) * 2
        )

    def _reduce(self, x: Number) -> tuple[Number, Number]:
        """Range reduction: a small `r` and a power of two `h`, with `exp(x) = exp(r) * 2 * h`.

        `h` is half the scale, because the largest scale, 2**128, is not a float32.
        """
        x = _clamp(x, -87.3, 89.0)
        shifted = self.multiply_add(x, 1 / math.log(2), _ROUNDER + 126)
        exponent = shifted - (_ROUNDER + 126)
        for part in _LOG_2:
            x = self.multiply_add(exponent, -part, x)
        return x, (shifted.bitcast(INT32) << 23).bitcast(FLOAT32)

    def log(self, x: Number) -> Number:
        is_subnormal = x < 2.0**-126
        bits = select(is_subnormal, x * 2.0**23, x).bitcast(INT32)
        # The mantissa is taken from around 1, where the series of atanh converges fastest.
        power = (bits - _BITS_OF_ROOT_HALF) >> 23
        excess = (bits - (power << 23)).bitcast(FLOAT32) - 1
        exponent = power.astype(FLOAT32) - is_subnormal.astype(FLOAT32) * 23
        ratio = excess / (excess + 2)
        series = self._horner(_ATANH, ratio * ratio) * (ratio * ratio)
        result = self.multiply_add(ratio, series - excess, excess)
        for part in reversed(_LOG_2):
            result = self.multiply_add(exponent, part, result)
        limit = select(compare("==", x, 0), -math.inf, select(x < 0, math.nan, x))
        return select((x > 0) & (x < math.inf), result, limit)

    def log1p(self, x: Number) -> Number:
        rounded = x + 1
        # The ratio makes up for what the sum has rounded off.
        result = self.log(rounded) * (x / (rounded - 1))
        return select(compare("==", rounded, 1) | compare("==", x, math.inf), x, result)

    def erf(self, x: Number) -> Number:
        return self._odd_ratio(*_ERF, _clamp(x, -4.5, 4.5))

    def tanh(self, x: Number) -> Number:
        return self._odd_ratio(*_TANH, _clamp(x, -11.0, 11.0))

    def _odd_ratio(self, above: Sequence[float], below: Sequence[float], x: Number) -> Number:
        """The rational function `x * above(x**2) / below(x**2)`, clamped, as it can exceed 1."""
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
