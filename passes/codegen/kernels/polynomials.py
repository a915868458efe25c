"""Transcendental functions of float32, as vector code. The C library's are many times slower.

The decimal coefficients are minimax fits of the relative error. NaN and the limits are kept.
docs/architecture.md has each function's error.
"""

import math
from collections.abc import Callable, Sequence

from baton.passes.codegen.emit import Number, Operand, call, compare, select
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
_ATAN = (
    *(-0.33333153, 0.19993773, -0.14211054, 0.10666003),
    *(-0.0755221, 0.043211807, -0.016367894, 0.0029206832),
)
_ASIN = (0.16666754, 0.074952416, 0.045477103, 0.024147581, 0.042218603)
_SINH = tuple(1 / math.factorial(n) for n in (3, 5, 7, 9, 11))
_ATANH = (2 / 3, 2 / 5, 2 / 7, 2 / 9)
_BITS_OF_ROOT_HALF = 0x3F3504F3

# The first part has so few bits that its product with an exponent is exact.
_LOG_2 = (355 / 512, math.log(2) - 355 / 512)

# Adding this rounds a float to an integer, which then sits in the low bits.
_ROUNDER = 1.5 * 2**23

# From here on, 1 is lost beside a number, and its square is far from overflowing.
_HUGE = 2.0**30

FUNCTIONS = tuple(
    f"math.{name}"
    for name in (
        *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "erf"),
        *("exp", "expm1", "log", "log1p", "sinh", "tanh"),
    )
)

type MultiplyAdd = Callable[[Operand, Operand, Operand], Number]


class Polynomials:
    def __init__(self, multiply_add: MultiplyAdd) -> None:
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

    def cosh(self, x: Number) -> Number:
        half = self._half_exp(abs(x))
        return half + 0.25 / half

    def sinh(self, x: Number) -> Number:
        size = abs(x)
        half, near = self._half_exp(size), self._odd(_SINH, size, size * size)
        return _with_sign(select(size < 1, near, half - 0.25 / half), x)

    def _half_exp(self, x: Number) -> Number:
        """`exp(x) / 2` for a positive `x`, even where `exp(x)` itself would overflow."""
        rest, quarter_scale = self._reduce(x, halvings=2)
        return self._horner([2 * coefficient for coefficient in _EXP], rest) * quarter_scale

    def _reduce(self, x: Number, halvings: int = 1) -> tuple[Number, Number]:
        """A small `r` and a power of two `h`, with `exp(x) = exp(r) * h * 2**halvings`.

        `h` is less than the scale, because the largest scale, 2**128, is not a float32.
        """
        x = clamp(x, -87.3, 88.0 + halvings)
        shifted = self.multiply_add(x, 1 / math.log(2), _ROUNDER + 127 - halvings)
        exponent = shifted - (_ROUNDER + 127 - halvings)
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

    def asinh(self, x: Number) -> Number:
        size, square = abs(x), x * x
        excess = size + square / (1 + call("math.sqrt", square + 1))
        return _with_sign(self._log1p_or_log_twice(excess, size), x)

    def acosh(self, x: Number) -> Number:
        excess = (x - 1) + call("math.sqrt", (x - 1) * (x + 1))
        return select(x < 1, math.nan, self._log1p_or_log_twice(excess, x))

    def _log1p_or_log_twice(self, excess: Number, x: Number) -> Number:
        """`log1p(excess)`, or `log(2 * x)` for a huge `x`, whose excess may have overflowed."""
        result = self.log1p(select(x > _HUGE, x, excess))
        return select(x > _HUGE, result + math.log(2), result)

    def atanh(self, x: Number) -> Number:
        return _with_sign(self.log1p(2 * abs(x) / (1 - abs(x))) * 0.5, x)

    def atan(self, x: Number) -> Number:
        is_steep = abs(x) > 1
        slope = select(is_steep, 1 / abs(x), abs(x))
        angle = self._odd(_ATAN, slope, slope * slope)
        return _with_sign(select(is_steep, math.pi / 2 - angle, angle), x)

    def asin(self, x: Number) -> Number:
        is_far, angle = self._arc(x)
        return _with_sign(select(is_far, self.multiply_add(angle, -2, math.pi / 2), angle), x)

    def acos(self, x: Number) -> Number:
        is_far, angle = self._arc(x)
        far = select(x < 0, self.multiply_add(angle, -2, math.pi), 2 * angle)
        return select(is_far, far, math.pi / 2 - _with_sign(angle, x))

    def _arc(self, x: Number) -> tuple[Number, Number]:
        """Whether `|x|` is over a half. If so, `acos(|x|) / 2` too, and otherwise `asin(|x|)`."""
        is_far = abs(x) > 0.5
        square = select(is_far, self.multiply_add(abs(x), -0.5, 0.5), x * x)
        return is_far, self._odd(_ASIN, select(is_far, call("math.sqrt", square), abs(x)), square)

    def _odd(self, coefficients: Sequence[float], x: Number, square: Number) -> Number:
        """The odd polynomial whose first term is `x`, and whose others have these coefficients."""
        return self.multiply_add(x * square, self._horner(coefficients, square), x)

    def erf(self, x: Number) -> Number:
        return self._odd_ratio(*_ERF, clamp(x, -4.5, 4.5))

    def tanh(self, x: Number) -> Number:
        return self._odd_ratio(*_TANH, clamp(x, -11.0, 11.0))

    def _odd_ratio(self, above: Sequence[float], below: Sequence[float], x: Number) -> Number:
        """The rational function `x * above(x**2) / below(x**2)`, clamped, as it can exceed 1."""
        square = x * x
        return clamp(x * self._horner(above, square) / self._horner(below, square), -1.0, 1.0)

    def _horner(self, coefficients: Sequence[float], x: Number) -> Number:
        return horner(self.multiply_add, coefficients, x)


def horner(multiply_add: MultiplyAdd, coefficients: Sequence[float], x: Number) -> Number:
    *lower, second, highest = coefficients
    total = multiply_add(x, highest, second)
    for coefficient in reversed(lower):
        total = multiply_add(total, x, coefficient)
    return total


def _with_sign(size: Number, x: Number) -> Number:
    return call("math.copysign", size, x)


def clamp(x: Number, low: float, high: float) -> Number:
    """`x` within these limits. NaN stays NaN."""
    x = select(x < low, low, x)
    return select(x > high, high, x)
