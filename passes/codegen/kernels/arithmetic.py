"""The arithmetic that all back ends share, so that they round alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from mlir import ir

from baton.passes.codegen.emit import Number, Operand, compare, constant, fma, select, when
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.emit.scope import create, number_type
from baton.passes.codegen.kernels import halves
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.lanes import assemble, extract
from baton.passes.codegen.kernels.pointers import carrier
from baton.passes.codegen.kernels.polynomials import FUNCTIONS, Polynomials
from baton.passes.codegen.kernels.shapes import defining_op
from baton.passes.codegen.kernels.statements import Apply

EXTREMES = {"arith.maximumf": ">", "arith.minimumf": "<"}


class Arithmetic:
    """The base of each back end's `Machine`. `fail(code)` emits the report of a failed check."""

    converts_halves = True
    """Whether there are instructions that convert between float16 and float32."""

    def __init__(self, generated: GeneratedModule, fail: Callable[[int], None]) -> None:
        self.generated, self.fail = generated, fail
        self.polynomials = Polynomials(self.multiply_add)

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Number:
        return fma(left, right, addend)

    def substitute(self, statement: Apply, operands: Sequence[Number]) -> Number | None:
        """Emits the op in another way where the plain op is slow or missing; otherwise None."""
        return None

    def constant(self, value: float, dtype: np.dtype) -> Number:
        if carrier(dtype) != dtype:
            return constant(np.array(value, dtype).view(np.int16).item(), np.int16)
        return constant(value, dtype)

    def check(self, condition: Number, message: str) -> None:
        with when(~condition):
            self.fail(self.generated.error_code(message))

    def apply(self, statement: Apply, operands: Sequence[Number]) -> Number:
        """Emits a statement's op on scalars or vectors."""
        name, first = statement.name, operands[0]
        if (
            carrier(statement.dtype) != statement.dtype
            or carrier(statement.operand_dtype) != statement.operand_dtype
        ):
            return self._apply_to_halves(statement, operands)
        if name == "math.fma":
            return self.multiply_add(*operands)
        if name in FUNCTIONS and statement.dtype == FLOAT32:
            return getattr(self.polynomials, name.removeprefix("math."))(first)
        if name == "math.powf" and (exponent := _literal(operands[1])) in (1, 2, 3, 4):
            return math.prod([first] * (int(exponent) - 1), start=first)
        if (result := self.substitute(statement, operands)) is not None:
            return result

        lanes = max(operand.lanes for operand in operands)
        values = (operand.broadcast(lanes).value for operand in operands)
        value = create(name, number_type(statement.dtype, lanes), *values, **statement.attributes)
        return Number(value, statement.dtype, lanes)

    def _apply_to_halves(self, statement: Apply, operands: Sequence[Number]) -> Number:
        if statement.name == "arith.bitcast":
            return operands[0]
        if statement.name == "arith.select":
            return select(*operands)
        source, dtype = statement.operand_dtype, statement.dtype
        if carrier(source) != source:
            operands = [halves.widen(operand, source, self.converts_halves) for operand in operands]
        wide = FLOAT32 if carrier(dtype) != dtype else dtype
        if statement.name in ("arith.extf", "arith.truncf"):
            result = operands[0].astype(wide)
        else:
            result = self.apply(
                replace(statement, dtype=wide, operand_dtype=operands[0].dtype), operands
            )
        return result if wide == dtype else halves.narrow(result, dtype, self.converts_halves)


def call_by_lane(
    call: Callable[..., list[ir.Value]], name: str, operands: Sequence[Number]
) -> Number:
    """Emits an op of the math dialect as a call of the C library's function for each lane."""
    dtype = operands[0].dtype
    function = name.removeprefix("math.") + "f" * (dtype == FLOAT32)

    def one(lane: int) -> Number:
        arguments = [extract(operand, lane).value for operand in operands]
        return Number(call(function, arguments, [number_type(dtype)])[0], dtype)

    return assemble(max(operand.lanes for operand in operands), one)


def _literal(operand: Number) -> float | None:
    op = defining_op(operand.value, "arith.constant")
    value = op.attributes["value"] if op else None
    return value.value if isinstance(value, ir.FloatAttr) else None


def extreme_by_selects(relation: str, a: Number, b: Number) -> Number:
    """Emits a NaN-propagating maximum or minimum from comparisons and selects."""
    for bound, other in ((a, b), (b, a)):
        if (value := _literal(bound)) is not None and not math.isnan(value):
            return select(compare(relation, bound, other), bound, other)
    return select(compare("!=", b, b), b, select(compare(relation, b, a), b, a))
