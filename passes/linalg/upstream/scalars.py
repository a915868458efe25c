"""Emits upstream's ops on scalars again, with just the arithmetic that the back ends have."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect.types import is_float, port_spec
from baton.ir.native import native
from baton.passes.codegen.emit import (
    Idx,
    Number,
    call,
    choose_all,
    compare,
    fold,
    greatest,
    less,
    maximum,
    minimum,
    number,
    repeat_while,
    select,
)
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import create, number_type, perform
from baton.passes.host.rewriter import located
from baton.passes.linalg import arithmetic
from baton.passes.linalg.checks import require
from baton.passes.linalg.signature import lowered_types
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.indices import CASTS, as_less, formula_of
from baton.passes.linalg.upstream.scope import Scalar, Scope, is_scalar, scalar_dtype


def _unsigned(x: Number) -> Number:
    return x if x.dtype == BOOL else x.bitcast(f"u{x.dtype.itemsize}")


def _ignoring_nan(extreme: Callable[[Number, Number], Number]) -> Callable[..., Number]:
    return lambda a, b: select(
        compare("!=", a, a), b, select(compare("!=", b, b), a, extreme(a, b))
    )


def _ceil_divide(a: Number, b: Number) -> Number:
    is_inexact = compare("!=", arithmetic.remainder(a, b), 0)
    return arithmetic.floor_divide(a, b) + is_inexact.astype(a.dtype)


def _add_with_carry(a: Number, b: Number) -> list[Number]:
    return [total := a + b, _unsigned(total) < _unsigned(a)]


def _wide_product(a: Number, b: Number) -> list[Number]:
    """The low and the high half. The halves of the factors are multiplied apart."""
    half = 4 * a.dtype.itemsize
    (a1, a0), (b1, b0) = ((x >> half, x & (1 << half) - 1) for x in (a, b))
    middle = a1 * b0 + (_unsigned(a0 * b0) >> half).bitcast(a.dtype)
    other = a0 * b1 + (middle & (1 << half) - 1)
    return [a * b, a1 * b1 + (middle >> half) + (other >> half)]


_EXPANSIONS: dict[str, Callable[..., Number | list[Number]]] = {
    "arith.addui_extended": _add_with_carry,
    "arith.maxnumf": _ignoring_nan(maximum),
    "arith.minnumf": _ignoring_nan(minimum),
    "arith.mulsi_extended": _wide_product,
    "arith.mului_extended": lambda a, b: _wide_product(_unsigned(a), _unsigned(b)),
    "math.absi": abs,
    "math.exp2": lambda x: call("math.powf", 2, x),
    # A float64 holds the exponent's parity, which decides the sign.
    "math.fpowi": lambda x, n: call("math.powf", x.astype(np.float64), n.astype(np.float64)),
    "math.ipowi": arithmetic.power,
    "math.rsqrt": lambda x: 1 / call("math.sqrt", x),
}

# The machine's own division would end the process where these fail the run.
_DIVISIONS: dict[str, Callable[[Number, Number], Number]] = {
    **dict.fromkeys(("arith.divsi", "arith.divui"), arithmetic.divide),
    **dict.fromkeys(("arith.remsi", "arith.remui"), arithmetic.remainder),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), _ceil_divide),
    "arith.floordivsi": arithmetic.floor_divide,
}
_PLAIN_DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")


def run_block(scope: Scope, block: ir.Block, arguments: Iterable[Scalar] = ()) -> list[Number]:
    """Emits a block of ops on scalars, and gives its terminator's operands."""
    inner = scope.nested(block.arguments, arguments)
    *body, terminator = native.ops_of(block)
    run_ops(inner, body)
    return list(map(inner.number, terminator.operands))


def run_ops(scope: Scope, ops: Iterable[ir.Operation]) -> None:
    """Emits these ops, and binds their results in `scope`."""
    for op in ops:
        # A constant is emitted wherever it is read.
        if op.name not in ("arith.constant", "ub.poison"):
            with located(op.location):
                scope.scalars.update(zip(op.results, evaluate(scope, op), strict=True))


def evaluate(scope: Scope, op: ir.Operation) -> Sequence[Scalar]:
    """Emits one op, and gives its results."""
    operands = native.operands_of(op)
    if not all(map(is_scalar, op.results)):
        raise UnsupportedError(f"{op.name} gives a {op.results[0].type} where only scalars can be")
    match op.name:
        case "linalg.index":
            return [scope.loops[op.attributes["dim"].value]]
        case "tensor.extract":
            return [scope.element(operands[0], [*map(scope.scalar, operands[1:])])]
        case "tensor.rank":
            return [scope.tensor(operands[0]).rank]
        case "tensor.dim":
            return [_extent(scope.shape(operands[0]), scope.scalar(operands[1]))]
        case "cf.assert":
            if (holds := scope.condition(operands[0])) is not True:
                perform("cf.assert", number(holds, BOOL).value, msg=op.attributes["msg"])
            return []
        case "scf.if":
            return _branch(replace(scope, is_guarded=True), op)
        case "scf.for":
            return _count(replace(scope, is_guarded=True), op)
        case "scf.while":
            return _repeat(replace(scope, is_guarded=True), op)
        case _ if changes_only_sign(op):
            return [scope.number(*operands).bitcast(scalar_dtype(op.result))]
        case name if name.startswith("affine.") and not len(op.regions) and len(op.results):
            if (formula := formula_of(op, scope.index)) is not None:
                return [formula]
        case name if name.startswith(("arith.", "math.")):
            results = _calculate(scope, op)
            if not isinstance(results, list):
                return [results]
            return [number(x, scalar_dtype(y)) for x, y in zip(results, op.results, strict=True)]
    raise UnsupportedError(f"{op.name} cannot be compiled; lower it to arith, math or scf first")


def changes_only_sign(op: ir.Operation) -> bool:
    """Whether it casts between signless and unsigned, as TOSA's lowering does."""
    if op.name != "builtin.unrealized_conversion_cast":
        return False
    specs = [port_spec(value.type) for value in (*op.operands, *op.results)]
    return len(op.operands) == len(op.results) == 1 and lowered_types(specs[0]) == lowered_types(
        specs[1]
    )


def _extent(shape: Sequence[Idx], axis: Scalar) -> Scalar:
    if isinstance(axis, int) and 0 <= axis < len(shape):
        return shape[axis]
    position, extent = number(axis), number(0)
    require((position >= 0) & (position < len(shape)), "the tensor has no such axis")
    for candidate, length in enumerate(shape):
        extent = select(compare("==", position, candidate), length, extent)
    return extent


def _calculate(scope: Scope, op: ir.Operation) -> Scalar | list[Number]:
    name, dtype = op.name, scalar_dtype(op.results[0])
    if not is_float(dtype) and (formula := formula_of(op, scope.formula)) is not None:
        return formula
    if name == "arith.cmpi" and (sides := as_less(op, scope.formula)):
        return less(*sides)
    numbers = list(map(scope.number, op.operands))
    if name.endswith("ui") and name in (*_DIVISIONS, *CASTS):
        numbers = list(map(_unsigned, numbers))
    if name in CASTS:
        return _cast_index(numbers[0], dtype, is_signed=not name.endswith("ui"))
    if name in _EXPANSIONS:
        results = _EXPANSIONS[name](*numbers)
        return results if isinstance(results, list) else [results]
    is_safe = name in _PLAIN_DIVISIONS and (constant_of(op.operands[1]) or 0) > 0
    if name in _DIVISIONS and not is_safe:
        require(compare("!=", numbers[1], 0), "an integer is divided by zero")
        return [_DIVISIONS[name](*numbers)]
    if "roundingmode" in op.attributes and op.attributes["roundingmode"].value != 0:
        raise UnsupportedError(f"{name} can round only to the nearest even number")
    kept = {"predicate": op.attributes["predicate"]} if "predicate" in op.attributes else {}
    return Number(create(name, number_type(dtype), *(x.value for x in numbers), **kept), dtype)


def _cast_index(source: Number, dtype: np.dtype, is_signed: bool) -> Number:
    if dtype == BOOL:
        return (source & 1).astype(BOOL)
    return -source.astype(dtype) if source.dtype == BOOL and is_signed else source.astype(dtype)


def _branch(scope: Scope, op: ir.Operation) -> list[Number]:
    def arm(region: ir.Region) -> Callable[[], list[Number]]:
        return lambda: run_block(scope, region.blocks[0]) if len(region.blocks) else []

    return choose_all(scope.condition(op.operands[0]), *map(arm, op.regions))


def trip_count(start: Idx, stop: Idx, step: Idx) -> Idx:
    """How often a loop runs. A run checks that its step is positive."""
    require(less(0, step), "a loop's step is not positive")
    return (greatest(stop - start, 0) + (stride := greatest(step, 1)) - 1) // stride


def _count(scope: Scope, op: ir.Operation) -> list[Number]:
    operands, body = native.operands_of(op), op.regions[0].blocks[0]
    start, stop, step = scope.indices(operands[:3])
    return fold(
        trip_count(start, stop, step),
        list(map(scope.number, operands[3:])),
        lambda trip, state: run_block(scope, body, [start + trip * step, *state]),
    )


def _repeat(scope: Scope, op: ir.Operation) -> list[Number]:
    """The state is what the first region gives: the condition, and then the results."""
    before, after = (region.blocks[0] for region in op.regions)
    return repeat_while(
        run_block(scope, before, map(scope.number, op.operands)),
        lambda state: state[0],
        lambda state: run_block(scope, before, run_block(scope, after, state[1:])),
    )[1:]
