"""The CPU's replacements for arithmetic ops that would be slow or are missing."""

from collections.abc import Callable, Sequence

from baton.ir.target import Target
from baton.passes.codegen.cpu.series import FLOAT64, LARGEST_ANGLE, Series
from baton.passes.codegen.emit import Number, Operand, call, choose, fma, select
from baton.passes.codegen.emit.numbers import FLOAT32, unify
from baton.passes.codegen.kernels.arithmetic import (
    EXTREMES,
    Arithmetic,
    call_by_lane,
    extreme_by_selects,
)
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.lanes import reduce_lanes
from baton.passes.codegen.kernels.shapes import defining_op
from baton.passes.codegen.kernels.statements import Apply

_IN_C_LIBRARY = {
    f"math.{name}"
    for name in (
        *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh"),
        *("erf", "expm1", "log1p", "sinh", "tan", "tanh"),
    )
}
_OF_ANGLES = ("math.cos", "math.sin", "math.tan")
_BY_SERIES = {
    FLOAT32: ("math.log10", "math.log2", "math.powf"),
    FLOAT64: ("math.exp", "math.expm1", "math.log", "math.tanh"),
}
_INTEGER_DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")

# Up to here, a quotient of float32 is too far from the next whole number to round to it in float64.
_LARGEST_QUOTIENT = 2.0**27


class CpuMachine(Arithmetic):
    def __init__(
        self, target: Target, generated: GeneratedModule, fail: Callable[[int], None]
    ) -> None:
        super().__init__(generated, fail)
        self.target = target
        self.converts_halves = target.architecture == "aarch64" or "f16c" in target.features

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Number:
        if self.target.has_fma:
            return fma(left, right, addend)
        a, b, c = unify(left, right, addend)
        return a * b + c

    def substitute(self, statement: Apply, operands: Sequence[Number]) -> Number | None:
        name, dtype = statement.name, statement.dtype
        if name in EXTREMES and self.target.architecture == "x86_64":
            return extreme_by_selects(EXTREMES[name], *operands)
        if name in _OF_ANGLES:
            is_near = ~(abs(operands[0]) > LARGEST_ANGLE)
            return self._or_by_lane(is_near, self._series(statement, operands), name, operands)
        if name in _BY_SERIES.get(dtype, ()):
            return self._series(statement, operands)
        if name == "arith.remf" and dtype == FLOAT32:
            return self._remainder(*operands)
        if name in _INTEGER_DIVISIONS and _suits_float_division(*operands):
            return _divide_as_floats(name, *operands)
        if name in _IN_C_LIBRARY:
            return call_by_lane(self.generated.call_external, name, operands)
        return None

    def _series(self, statement: Apply, operands: Sequence[Number]) -> Number:
        series = Series(self.multiply_add, statement.dtype)
        return getattr(series, statement.name.removeprefix("math."))(*operands)

    def _remainder(self, a: Number, b: Number) -> Number:
        dividend, divisor = a.astype(FLOAT64), b.astype(FLOAT64)
        quotient = call("math.trunc", dividend / divisor)
        rest = (dividend - quotient * divisor).astype(FLOAT32)
        is_exact = (abs(quotient) < _LARGEST_QUOTIENT) & (abs(rest) <= abs(a))
        return self._or_by_lane(is_exact, call("math.copysign", rest, a), "fmod", [a, b])

    def _or_by_lane(
        self, is_right: Number, result: Number, name: str, operands: Sequence[Number]
    ) -> Number:
        """`result` in the lanes of `is_right`, and the C library's result in any others."""

        def mended() -> Number:
            exact = call_by_lane(self.generated.call_external, name, operands)
            return select(is_right, result, exact)

        are_right = reduce_lanes("and", is_right) if is_right.lanes > 1 else is_right
        return choose(are_right, lambda: result, mended)


def _suits_float_division(a: Number, b: Number) -> bool:
    """Whether to divide these integers as floats, which is exact and has vector instructions."""
    is_constant = defining_op(b.value, "arith.constant")
    return a.dtype.itemsize <= 4 and max(a.lanes, b.lanes) > 1 and not is_constant


def _divide_as_floats(name: str, a: Number, b: Number) -> Number:
    real = FLOAT64 if a.dtype.itemsize == 4 else FLOAT32
    kind = "si" if name.endswith("si") else "ui"
    dividend, divisor = (each.converted(f"arith.{kind}tofp", real) for each in (a, b))
    quotient = (dividend / divisor).converted(f"arith.fpto{kind}", a.dtype)
    return quotient if name.startswith("arith.div") else a - quotient * b
