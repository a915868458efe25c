"""Conversions between float32 and the bits of half floats, rounding to the nearest even."""

import numpy as np

from baton.passes.codegen.emit import Number, compare, minimum, select
from baton.passes.codegen.emit.numbers import FLOAT32

_BITS, _HALF_BITS = np.dtype(np.uint32), np.dtype(np.uint16)
_FLOAT16 = np.dtype(np.float16)
_INFINITY = 0x7F800000


def widen(bits: Number, dtype: np.dtype, has_instruction: bool) -> Number:
    """The bits of a half float of `dtype`, as float32. A float32 is returned as it is.

    That is for templates that widen an operand ahead of its use.
    """
    if bits.dtype == FLOAT32:
        return bits
    if dtype == _FLOAT16 and has_instruction:
        return bits.bitcast(dtype).astype(FLOAT32)
    wide = bits.bitcast(_HALF_BITS).astype(_BITS)
    if dtype != _FLOAT16:
        return (wide << 16).bitcast(FLOAT32)
    # Multiplying moves the exponent's bias, and normalises what was subnormal.
    scaled = (((wide & 0x7FFF) << 13).bitcast(FLOAT32) * 2.0**112).bitcast(_BITS)
    magnitude = select((wide & 0x7FFF) >= 0x7C00, scaled | _INFINITY, scaled)
    return (magnitude | ((wide & 0x8000) << 16)).bitcast(FLOAT32)


def narrow(x: Number, dtype: np.dtype, has_instruction: bool) -> Number:
    """A float32 as the bits of a half float of `dtype`."""
    if dtype == _FLOAT16 and has_instruction:
        return x.astype(dtype).bitcast(np.int16)
    bits, is_nan = x.bitcast(_BITS), compare("!=", x, x)
    if dtype != _FLOAT16:
        return select(is_nan, 0x7FC0, _round_off(bits, 16)).astype(np.int16)
    size = abs(x)
    normal = minimum(_round_off(size.bitcast(_BITS) - (112 << 23), 13), 0x7C00)
    # Next to 0.5, a float32 has just the spacing of a subnormal float16.
    subnormal = (size + 0.5).bitcast(_BITS) & 0x7FF
    magnitude = select(is_nan, 0x7E00, select(size < 2.0**-14, subnormal, normal))
    return (magnitude | ((bits >> 16) & 0x8000)).astype(np.int16)


def _round_off(bits: Number, count: int) -> Number:
    return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count
