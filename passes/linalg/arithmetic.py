"""Arithmetic for which the machine's own instructions would trap, or give no defined result."""

from baton.ir.dialect.types import is_float
from baton.passes.codegen.emit import Number, call, compare, fold, minimum, number, select


def divide(a: Number, b: Number) -> Number:
    """`a / b`, without trapping. An integer divided by 0 is 0, which the mean of nothing needs. The
    dividing ops report that case as an error before they get here."""
    if is_float(a.dtype):
        return a / b
    quotient = a / _safe_divisor(b)
    if a.dtype.kind == "i":
        quotient = select(compare("==", b, -1), -a, quotient)
    return select(compare("==", b, 0), 0, quotient)


def remainder(a: Number, b: Number) -> Number:
    return a % (b if is_float(a.dtype) else _safe_divisor(b))


def _safe_divisor(b: Number) -> Number:
    """`b`, with 1 in place of the divisors on which the machine may trap: 0 and -1."""
    traps = compare("==", b, 0)
    if b.dtype.kind == "i":
        traps |= compare("==", b, -1)
    return select(traps, 1, b)


def _was_rounded_up(rest: Number, b: Number) -> Number:
    return compare("!=", rest, 0) & ((rest < 0) ^ (b < 0))


def floor_divide(a: Number, b: Number) -> Number:
    if is_float(a.dtype):
        return call("math.floor", a / b)
    return divide(a, b) - _was_rounded_up(remainder(a, b), b).astype(a.dtype)


def floor_remainder(a: Number, b: Number) -> Number:
    rest = remainder(a, b)
    rest = select(_was_rounded_up(rest, b), rest + b, rest)
    return call("math.copysign", rest, b) if is_float(a.dtype) else rest


def power(base: Number, exponent: Number) -> Number:
    if is_float(base.dtype):
        return call("math.powf", base, exponent)

    def square(_: object, state: list[Number]) -> list[Number]:
        result, factor, bits = state
        return [
            select((bits & 1).astype(bool), result * factor, result),
            factor * factor,
            bits >> 1,
        ]

    result, *_ = fold(_width(base), [number(1, base.dtype), base, exponent], square)
    # Only 1 and -1 have an inverse that does not round to 0, and for them parity decides.
    return select((exponent < 0) & compare("!=", abs(base), 1), 0, result)


def shift_left(a: Number, b: Number) -> Number:
    amount, shifts_all = _shift_amount(b)
    return select(shifts_all, 0, a << amount)


def shift_right(a: Number, b: Number) -> Number:
    amount, shifts_all = _shift_amount(b)
    return a >> amount if a.dtype.kind == "i" else select(shifts_all, 0, a >> amount)


def _shift_amount(b: Number) -> tuple[Number, Number]:
    """An amount by which the machine can shift, and whether `b` is beyond that."""
    unsigned = b.bitcast(f"u{b.dtype.itemsize}")
    return minimum(unsigned, _width(b) - 1).bitcast(b.dtype), unsigned >= _width(b)


def _width(integer: Number) -> int:
    return 8 * integer.dtype.itemsize
