"""Turns tensor expressions into linalg, as one kernel that carries its schedule."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

import baton.passes.linalg.compute as stages
from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect.types import accumulator_dtype, flatten, is_float, value_range
from baton.ir.index import offset_of, terms_of
from baton.passes.codegen import emit
from baton.passes.codegen.emit import Idx, Number
from baton.passes.codegen.emit.scope import integer_attribute
from baton.passes.linalg.kernels import as_one_kernel
from baton.passes.linalg.tensor import IRTensor as Lowered
from baton.passes.linalg.tensor import Position, extracting
from baton.te.expressions import RELATIONS, Expr
from baton.te.schedule import STAGE, Schedule, Stage
from baton.te.tensor import ComputeOp, Tensor, producers_first

_ON_INDICES: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "max": emit.greatest,
    "min": emit.least,
}
_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    **{kind: _ON_INDICES[kind] for kind in "+-*"},
    "/": operator.truediv,
    "&": operator.and_,
    "|": operator.or_,
    "max": emit.maximum,
    "min": emit.minimum,
}
_INDEX_RELATIONS: dict[str, Callable[[Any, Any], emit.Condition]] = {
    "<": emit.less,
    "<=": lambda a, b: emit.less(a, b + 1),
    ">": lambda a, b: emit.less(b, a),
    ">=": lambda a, b: emit.less(b, a + 1),
}


def lower(
    outputs: Sequence[Tensor], inputs: Mapping[Tensor, Lowered], schedule: Schedule | None
) -> list[Lowered]:
    """Emits the stages at the insertion point."""
    if schedule is not None and not isinstance(schedule, Schedule):
        raise ModelError(f"a schedule must be a te.Schedule, not a {type(schedule).__name__}")
    schedule = None if schedule is None or schedule.is_empty else schedule
    known, order = dict(inputs), producers_first(outputs)
    if unbound := [x for x in order if x not in known and not isinstance(x.op, ComputeOp)]:
        raise ModelError(f"the placeholder {unbound[0].name!r} is not one of the inputs")
    if schedule and not {tensor.op for tensor in order} >= schedule.stages.keys():
        raise ModelError("the schedule has a stage that the outputs do not depend on")

    def emit_all() -> tuple[Lowered, ...]:
        for tensor in (each for each in order if each not in known):
            stage = schedule.stages.get(tensor.op) if schedule else None
            result = _Body(tensor.op, known, stage).build(tensor, fuses=schedule is None)
            if stage:
                result.value.owner.attributes[STAGE] = integer_attribute(stage.number)
            known[tensor] = stages.convert(result, tensor.dtype)
        return tuple(known[tensor] for tensor in outputs)

    return list(flatten(as_one_kernel(emit_all, str(schedule)) if schedule else emit_all()))


class _Body:
    def __init__(self, op: ComputeOp, known: Mapping[Tensor, Lowered], stage: Stage | None) -> None:
        self.op, self.known, self.stage = op, known, stage
        self.loops: dict[int, Idx] = {}
        self.is_vectorized = stage is not None and stage.is_vectorized
        self.is_conditional = False

    def build(self, tensor: Tensor, *, fuses: bool) -> Lowered:
        """Baton's templates look for a fused multiply-add, which upstream cannot vectorise."""
        body, dtype = self.op.body, np.dtype(tensor.dtype)
        if body.kind != "reduce":
            return stages.compute(tensor.shape, dtype, lambda i: self._at(i).number(body))
        kind, (term,) = body.detail[0], body.operands
        lowest, highest = value_range(dtype)

        def step(i: Position, k: Position, partial: Number) -> Number:
            self._at((*i, *k))
            if fuses and (kind, term.kind) == ("sum", "*"):
                a, b = (self.number(factor).astype(partial.dtype) for factor in term.operands)
                return emit.fma(a, b, partial)
            combine = _ON_NUMBERS["+" if kind == "sum" else kind]
            value = self.number(term).astype(partial.dtype)
            if self.is_vectorized and not self._surely_reads(term):
                # MLIR 19 reduces only a term that it has made a vector over all the loops, and
                # adds any other just once. A test of all indices, which always holds, makes one.
                value = emit.select(emit.number(sum((*i, *k))) >= 0, value, start)
            return combine(partial, value)

        start = {"sum": 0, "max": lowest, "min": highest}[kind]
        extents = [loop.extent for loop in self.op.reduce_axis]
        return stages.reduce(tensor.shape, dtype, extents, start, step)

    def _surely_reads(self, expr: Expr) -> bool:
        """Whether it reads a tensor however it is folded, as an integer `x * 0` does not."""
        if expr.kind == "load":
            return self.known[expr.detail].splat is None
        if expr.kind in ("+", "-", "*", "/") and is_float(np.dtype(expr.dtype)):
            return any(map(self._surely_reads, expr.operands))
        return expr.kind in ("*", "cast", "call") and all(map(self._surely_reads, expr.operands))

    def _at(self, index: Position) -> "_Body":
        pairs = zip(self.op.loops, index, strict=True)
        self.loops = {id(loop): loop.start + along for loop, along in pairs}
        return self

    def index(self, expr: Expr) -> Idx | None:
        """None unless it is made of axes and integers alone."""
        if expr.kind == "axis":
            return self.loops[id(expr)]
        if expr.kind == "constant":
            return int(expr.detail) if np.dtype(expr.dtype).kind in "iu" else None
        if expr.kind not in _ON_INDICES:
            return None
        left, right = map(self.index, expr.operands)
        if left is None or right is None:
            return None
        if expr.kind in ("//", "%"):
            if not isinstance(right, int) or right < 1:
                raise UnsupportedError(f"{expr.kind} needs a positive constant on its right")
            # The machine divides indices as if they had no sign.
            lift = emit.ceil_div(int(max(-emit.bounds(left)[0], 0)), right)
            quotient, rest = divmod(left + lift * right, right)
            return quotient - lift if expr.kind == "//" else rest
        return _ON_INDICES[expr.kind](left, right)

    def number(self, expr: Expr) -> Number:
        dtype = accumulator_dtype(np.dtype(expr.dtype))
        if expr.kind == "constant":
            return emit.constant(expr.detail, dtype)
        if (index := self.index(expr)) is not None:
            return emit.number(index, dtype)
        match expr.kind:
            case "load":
                return self._load(expr.detail, expr.operands)
            case "if":
                return self._choose(*expr.operands)
            case "cast":
                return self.number(*expr.operands).astype(expr.dtype).astype(dtype)
            case "call":
                operand = self.number(*expr.operands)
                return (
                    abs(operand)
                    if expr.detail == "abs"
                    else emit.call(f"math.{expr.detail}", operand)
                )
        if expr.kind in RELATIONS:
            return self._compare(expr)
        is_logic = expr.kind in ("&", "|")
        fits = not is_float(dtype) if is_logic else is_float(dtype) or expr.kind != "/"
        if expr.kind not in _ON_NUMBERS or not fits:
            raise UnsupportedError(f"te has no {expr.kind} for elements of {expr.dtype}")
        return _ON_NUMBERS[expr.kind](*map(self.number, expr.operands))

    def _compare(self, expr: Expr) -> Number:
        left, right = map(self.index, expr.operands)
        if left is not None and right is not None and expr.kind in _INDEX_RELATIONS:
            return emit.number(_INDEX_RELATIONS[expr.kind](left, right), bool)
        return emit.compare(expr.kind, *map(self.number, expr.operands))

    def _choose(self, condition: Expr, then: Expr, otherwise: Expr) -> Number:
        holds, before = self.number(condition), self.is_conditional
        self.is_conditional = True
        if self.is_vectorized:
            # Upstream cannot vectorise a branch. Both values are safe to compute, since `_load`
            # keeps their reads in range.
            chosen = emit.select(holds, self.number(then), self.number(otherwise))
        else:
            chosen = emit.choose(holds, lambda: self.number(then), lambda: self.number(otherwise))
        self.is_conditional = before
        return chosen

    def _load(self, tensor: Tensor, operands: Sequence[Expr]) -> Number:
        """An index that depends on data or on a condition is kept in range."""
        position = []
        for axis, (operand, extent) in enumerate(zip(operands, tensor.shape, strict=True)):
            along = self.index(operand)
            if along is None:
                along = self.number(operand).to_index()
            elif not self.is_conditional and _overruns(along, extent):
                raise ModelError(f"{self.op.name!r} reads past axis {axis} of {tensor.name!r}")
            position.append(emit.clamp(along, 0, extent - 1))
        with nullcontext() if self._may_be_operand(tensor, position) else extracting():
            return self.known[tensor][tuple(position)]

    def _may_be_operand(self, tensor: Tensor, position: Sequence[Idx]) -> bool:
        """A read that the schedule could not slice is left as a `tensor.extract`. Tiling keeps
        that as it is, and vectorising makes it a gather, or a load where it is contiguous."""
        if not self.stage:
            return True
        axes = {atom: x for x in self.op.loops for atom, _ in terms_of(self.loops[id(x)])}
        if any(atom not in axes for along in position for atom, _ in terms_of(along)):
            return False
        indices = [({axes[atom]: n for atom, n in terms_of(i)}, offset_of(i)) for i in position]
        return self.stage.can_slice(tensor.shape, indices)


def _overruns(index: Idx, extent: int) -> bool:
    low, high = emit.bounds(index)
    return low < 0 or high >= extent
