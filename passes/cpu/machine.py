"""How a CPU does each arithmetic step, where the plain op would be slow or is missing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from mlir import ir

from baton.ir.target import Target
from baton.passes.cpu import halves
from baton.passes.cpu.pointers import carrier
from baton.passes.cpu.polynomials import Polynomials
from baton.passes.cpu.symbols import ModuleSymbols
from baton.passes.emit import Number, Operand, compare, constant, fma, select, when
from baton.passes.emit.numbers import FLOAT32, unify
from baton.passes.emit.scope import create, number_type
from baton.passes.kernels.lanes import assemble, extract
from baton.passes.kernels.outline import defining_op
from baton.passes.kernels.steps import Apply

_IN_C_LIBRARY = {
    f"math.{name}"
    for name in (
        *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh"),
        *("erf", "expm1", "log1p", "sinh", "tan", "tanh"),
    )
}


class CpuMachine:
    """`fail` emits what records a failed check, given its number."""

    def __init__(self, target: Target, symbols: ModuleSymbols, fail: Callable[[int], None]) -> None:
        self.target, self.symbols, self.fail = target, symbols, fail
        self.polynomials = Polynomials(self.multiply_add)

    def constant(self, value: float, dtype: np.dtype) -> Number:
        if carrier(dtype) != dtype:
            return constant(np.array(value, dtype).view(np.int16).item(), np.int16)
        return constant(value, dtype)

    def check(self, condition: Number, message: str) -> None:
        with when(~condition):
            self.fail(self.symbols.error_code(message))

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Number:
        if self.target.has_fma:
            return fma(left, right, addend)
        a, b, c = unify(left, right, addend)
        return a * b + c

    def apply(self, step: Apply, operands: Sequence[Number]) -> Number:
        name, first = step.name, operands[0]
        if carrier(step.dtype) != step.dtype or carrier(step.operand_dtype) != step.operand_dtype:
            return self._apply_to_halves(step, operands)
        if name == "math.fma":
            return self.multiply_add(*operands)
        if name in ("arith.maximumf", "arith.minimumf") and self.target.architecture == "x86_64":
            return _extreme(">" if name == "arith.maximumf" else "<", *operands)
        if name in ("math.exp", "math.erf", "math.tanh") and step.dtype == FLOAT32:
            return getattr(self.polynomials, name.removeprefix("math."))(first)
        if name == "math.powf" and (exponent := _literal(operands[1])) in (1, 2, 3, 4):
            return math.prod([first] * (int(exponent) - 1), start=first)

        lanes = max(operand.lanes for operand in operands)
        if name in _IN_C_LIBRARY:
            return assemble(lanes, lambda lane: self._call_library(name, operands, lane))
        values = (operand.broadcast(lanes).value for operand in operands)
        value = create(name, number_type(step.dtype, lanes), *values, **step.attributes)
        return Number(value, step.dtype, lanes)

    def _apply_to_halves(self, step: Apply, operands: Sequence[Number]) -> Number:
        has_instruction = self.target.architecture == "aarch64" or "f16c" in self.target.features
        if step.name == "arith.bitcast":
            return operands[0]
        if step.name == "arith.select":
            return select(*operands)
        source, dtype = step.operand_dtype, step.dtype
        if carrier(source) != source:
            operands = [halves.widen(operand, source, has_instruction) for operand in operands]
        wide = FLOAT32 if carrier(dtype) != dtype else dtype
        if step.name in ("arith.extf", "arith.truncf"):
            result = operands[0].astype(wide)
        else:
            result = self.apply(
                replace(step, dtype=wide, operand_dtype=operands[0].dtype), operands
            )
        return result if wide == dtype else halves.narrow(result, dtype, has_instruction)

    def _call_library(self, name: str, operands: Sequence[Number], lane: int) -> Number:
        dtype = operands[0].dtype
        function = name.removeprefix("math.") + "f" * (dtype == FLOAT32)
        arguments = [extract(operand, lane).value for operand in operands]
        (result,) = self.symbols.call_external(function, arguments, [number_type(dtype)])
        return Number(result, dtype)


def _literal(operand: Number) -> float | None:
    op = defining_op(operand.value, "arith.constant")
    value = op.attributes["value"] if op else None
    return value.value if isinstance(value, ir.FloatAttr) else None


def _extreme(relation: str, a: Number, b: Number) -> Number:
    """x86 has one instruction for `a if a > b else b`, which passes on a NaN only from `b`."""
    for bound, other in ((a, b), (b, a)):
        if (value := _literal(bound)) is not None and not math.isnan(value):
            return select(compare(relation, bound, other), bound, other)
    return select(compare("!=", b, b), b, select(compare(relation, b, a), b, a))
