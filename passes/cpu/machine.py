"""How a CPU does each arithmetic step, where the plain op would be slow or is missing."""

from collections.abc import Callable, Sequence

from baton.ir.target import Target
from baton.passes.emit import Number, Operand, fma
from baton.passes.emit.numbers import FLOAT32, unify
from baton.passes.emit.scope import number_type
from baton.passes.kernels.arithmetic import EXTREMES, Arithmetic, extreme_by_selects
from baton.passes.kernels.lanes import assemble, extract
from baton.passes.kernels.steps import Apply
from baton.passes.kernels.symbols import ModuleSymbols

_IN_C_LIBRARY = {
    f"math.{name}"
    for name in (
        *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh"),
        *("erf", "expm1", "log1p", "sinh", "tan", "tanh"),
    )
}


class CpuMachine(Arithmetic):
    def __init__(self, target: Target, symbols: ModuleSymbols, fail: Callable[[int], None]) -> None:
        super().__init__(symbols, fail)
        self.target = target
        self.converts_halves = target.architecture == "aarch64" or "f16c" in target.features

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Number:
        if self.target.has_fma:
            return fma(left, right, addend)
        a, b, c = unify(left, right, addend)
        return a * b + c

    def substitute(self, step: Apply, operands: Sequence[Number]) -> Number | None:
        if step.name in EXTREMES and self.target.architecture == "x86_64":
            return extreme_by_selects(EXTREMES[step.name], *operands)
        if step.name in _IN_C_LIBRARY:
            lanes = max(operand.lanes for operand in operands)
            return assemble(lanes, lambda lane: self._call_library(step.name, operands, lane))
        return None

    def _call_library(self, name: str, operands: Sequence[Number], lane: int) -> Number:
        dtype = operands[0].dtype
        function = name.removeprefix("math.") + "f" * (dtype == FLOAT32)
        arguments = [extract(operand, lane).value for operand in operands]
        (result,) = self.symbols.call_external(function, arguments, [number_type(dtype)])
        return Number(result, dtype)
