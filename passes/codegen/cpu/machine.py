"""The CPU's replacements for arithmetic ops that would be slow or are missing."""

from collections.abc import Callable, Sequence

from baton.ir.target import Target
from baton.passes.codegen.emit import Number, Operand, fma
from baton.passes.codegen.emit.numbers import unify
from baton.passes.codegen.kernels.arithmetic import (
    EXTREMES,
    Arithmetic,
    call_by_lane,
    extreme_by_selects,
)
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.statements import Apply

_IN_C_LIBRARY = {
    f"math.{name}"
    for name in (
        *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh"),
        *("erf", "expm1", "log1p", "sinh", "tan", "tanh"),
    )
}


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
        if statement.name in EXTREMES and self.target.architecture == "x86_64":
            return extreme_by_selects(EXTREMES[statement.name], *operands)
        if statement.name in _IN_C_LIBRARY:
            return call_by_lane(self.generated.call_external, statement.name, operands)
        return None
