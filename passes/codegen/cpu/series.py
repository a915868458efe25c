"""Transcendental functions that need float64's precision, as vector code.

They are those of float64, and those of float32 whose argument must be reduced with extra digits.
Each is a Taylor series, cut off where its terms no longer show in the result's type.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import count, takewhile

import numpy as np

from baton.passes.codegen.emit import Number, call, compare, select
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.kernels.polynomials import MultiplyAdd, clamp, horner

FLOAT64 = np.dtype(np.float64)

LARGEST_ANGLE = 1e8
"""Up to here, an angle has fewer than 2**26 quarter turns, so its reduction is exact."""

_HALF_PI = Fraction(0x1921FB54442D18469898CC51701B839A252049C11, 2**160)
_LOG_2 = Fraction(0xB17217F7D1CF79ABC9E3B39803F2F6AF, 2**128)
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD

# Adding this rounds a float64 to an integer, which then sits in the low bits.
_ROUNDER = 1.5 * 2**52
_BITS_OF_ROUNDER = 0x4338 << 48


def _parts(value: Fraction, number: int) -> list[float]:
    """Floats that add up to `value`. All but the last have 26 bits, for exact products."""
    if number == 1:
        return [float(value)]
    unit = Fraction(2) ** (math.frexp(value)[1] - 26)
    return [float(value - value % unit), *_parts(value % unit, number - 1)]


class Series:
    """Emits the functions, with as many terms as results of `dtype` need."""

    def __init__(self, multiply_add: MultiplyAdd, dtype: np.dtype) -> None:
        self.multiply_add, self.is_double = multiply_add, dtype == FLOAT64
        self.precision = float(np.finfo(dtype).eps) / 16

    def sin(self, x: Number) -> Number:
        return self._pick(*self._quadrant(x))

    def cos(self, x: Number) -> Number:
        turns, sine, cosine = self._quadrant(x)
        return self._pick(turns + 1, sine, cosine)

    def tan(self, x: Number) -> Number:
        turns, sine, cosine = self._quadrant(x)
        is_odd = compare("!=", turns & 1, 0)
        return select(is_odd, -cosine, sine) / select(is_odd, sine, cosine)

    def _quadrant(self, x: Number) -> tuple[Number, Number, Number]:
        """The low bits of the nearest count of quarter turns, and the rest's sine and cosine."""
        parts = _parts(_HALF_PI, 4 if self.is_double else 3)
        turns, rest = self._reduce(x.astype(FLOAT64), parts)
        rest = rest.astype(x.dtype)
        square, reach = rest * rest, (math.pi / 4) ** 2
        odd = self._sum(lambda n: (-1) ** n / math.factorial(2 * n + 1), 1, square, reach)
        even = self._sum(lambda n: (-1) ** n / math.factorial(2 * n), 0, square, reach)
        sine = call("math.copysign", self.multiply_add(rest * square, odd, rest), rest)
        return turns.astype(f"i{x.dtype.itemsize}"), sine, even

    @staticmethod
    def _pick(turns: Number, sine: Number, cosine: Number) -> Number:
        """The sine of an angle that is larger by these quarter turns."""
        value = select(compare("!=", turns & 1, 0), cosine, sine)
        sign = (turns & 2) << (8 * turns.dtype.itemsize - 2)
        return (value.bitcast(turns.dtype) ^ sign).bitcast(value.dtype)

    def exp(self, x: Number) -> Number:
        power, small = self._exponential(clamp(x, -746.0, 710.0))
        # In two steps, the scale reaches both the subnormals and infinity.
        half = (power + 2048).bitcast("u8") >> 1
        first, second = half.bitcast(INT64) - 1024, power + 1024 - half.bitcast(INT64)
        return (small + 1) * _two_to(first) * _two_to(second)

    def expm1(self, x: Number) -> Number:
        power, small = self._exponential(clamp(x, -40.0, 710.0))
        half_scale = _two_to(power - 1)
        scaled = self.multiply_add(small, half_scale, half_scale - 0.5) * 2
        return select(abs(x) < 2.0**-60, x, scaled)

    def tanh(self, x: Number) -> Number:
        excess = self.expm1(clamp(2 * abs(x), 0.0, 50.0))
        return call("math.copysign", excess / (excess + 2), x)

    def _exponential(self, x: Number) -> tuple[Number, Number]:
        """An integer `n` and a small `s`, with `exp(x) = 2**n * (1 + s)`."""
        power, rest = self._reduce(x, _parts(_LOG_2, 2 if self.is_double else 1))
        tail = self._sum(lambda n: 1 / math.factorial(n), 2, rest, math.log(2) / 2)
        return power, self.multiply_add(rest * rest, tail, rest)

    def log(self, x: Number, extra_digits: int = 0) -> Number:
        bits, bias = x.bitcast(INT64), 1024
        if self.is_double:
            is_subnormal = x < 2.0**-1022
            bits = select(is_subnormal, x * 2.0**52, x).bitcast(INT64)
        # The mantissa is taken from around 1, where the series of atanh converges fastest.
        biased = ((bits + ((bias << 52) - _BITS_OF_ROOT_HALF)).bitcast("u8") >> 52).bitcast(INT64)
        excess = (bits - ((biased - bias) << 52)).bitcast(FLOAT64) - 1
        exponent = (biased + _BITS_OF_ROUNDER).bitcast(FLOAT64) - (_ROUNDER + bias)
        if self.is_double:
            exponent = select(is_subnormal, exponent - 52, exponent)
        ratio = excess / (excess + 2)
        square, reach = ratio * ratio, (3 - math.sqrt(8)) ** 2
        series = self._sum(lambda n: 2 / (2 * n + 1), 1, square, reach, extra_digits) * square
        result = self.multiply_add(ratio, series - excess, excess)
        for part in reversed(_parts(_LOG_2, 2 if self.is_double else 1)):
            result = self.multiply_add(exponent, part, result)
        limit = select(compare("==", x, 0), -math.inf, select(x < 0, math.nan, x))
        return select((x > 0) & (x < math.inf), result, limit)

    def log2(self, x: Number) -> Number:
        return (self.log(x.astype(FLOAT64)) * (1 / math.log(2))).astype(x.dtype)

    def log10(self, x: Number) -> Number:
        return (self.log(x.astype(FLOAT64)) * (1 / math.log(10))).astype(x.dtype)

    def powf(self, x: Number, y: Number) -> Number:
        """A power of float32, with the special values of C's `pow`."""
        # The exponential magnifies the logarithm's error by up to 2**7.
        logarithm = self.log(abs(x).astype(FLOAT64), extra_digits=7) * y.astype(FLOAT64)
        power, small = self._exponential(clamp(logarithm, -110.0, 110.0))
        size = ((small + 1) * _two_to(power)).astype(x.dtype)
        size = select(compare("==", y, 0) | compare("==", abs(x), 1), 1, size)
        is_whole, is_even = (compare("==", call("math.floor", each), each) for each in (y, y / 2))
        is_real = is_whole | ~(x < 0) | compare("==", x, -math.inf)
        signed = select(is_whole & ~is_even, call("math.copysign", size, x), size)
        return select(is_real, signed, math.nan)

    def _reduce(self, x: Number, parts: list[float]) -> tuple[Number, Number]:
        """The nearest whole multiple of the parts' sum, as its count, and what is left of `x`."""
        shifted = self.multiply_add(x, 1 / math.fsum(parts), _ROUNDER)
        times = shifted - _ROUNDER
        for part in parts:
            x = self.multiply_add(times, -part, x)
        return shifted.bitcast(INT64) - _BITS_OF_ROUNDER, x

    def _sum(
        self, term: Callable[[int], float], first: int, x: Number, reach: float, extra: int = 0
    ) -> Number:
        """The sum of `term(n) * x**(n - first)` from `first` on, for `x` of at most `reach`."""
        least = self.precision / 2**extra
        numbers: Iterator[int] = takewhile(lambda n: abs(term(n)) * reach**n > least, count(first))
        return horner(self.multiply_add, list(map(term, numbers)), x)


def _two_to(power: Number) -> Number:
    return ((power + 1023) << 52).bitcast(FLOAT64)
