"""Lowers any `linalg.generic` to stages whose outputs are in order and start from constants."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from mlir import ir

from baton.ir.dialect.types import accumulator_dtype
from baton.ir.index import least, proves
from baton.ir.native import native
from baton.passes.codegen.emit import Idx, Number, all_of, fma, less, loops, number, select
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.compute import compute, convert
from baton.passes.linalg.generic import build_generic, empty, filled
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.tensor import IRTensor, Position
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.scalars import run_ops
from baton.passes.linalg.upstream.scope import Scalar, Scope, scalar_dtype
from baton.passes.linalg.upstream.structured import SUMS, Structured, Update

_WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui")

type _Axes = list[int | None]
"""For each axis of a tensor, the loop that runs along it, or None if its extent is 1."""


def lower_generic(scope: Scope, op: ir.Operation) -> tuple[IRTensor, ...]:
    return tuple(_Lowering(scope, Structured(op)).lower())


class _Lowering:
    def __init__(self, scope: Scope, generic: Structured) -> None:
        self.scope, self.generic = scope, generic
        self.initial = list(map(scope.tensor, generic.outputs))
        self.extents = generic.loop_extents(
            list(map(scope.shape, generic.operands)),
            lambda a, b: require_equal(a, b, "the operands' extents differ"),
        )
        self.is_checked = bool(native.find_ops(generic.op, "cf.assert", []))
        self.marks = {x.name: x.attr for x in generic.op.attributes if x.name.startswith("baton.")}

    def lower(self) -> list[IRTensor]:
        found = [self.generic.output_loops(n, x.shape) for n, x in enumerate(self.initial)]
        outputs = [axes for axes in found if axes is not None]
        if len(outputs) < len(found) or len({frozenset(x) - {None} for x in outputs}) > 1:
            return self._in_order()
        self.axes = outputs[0]
        self.shape = self._shape(self.axes)
        self.inner = [loop for loop in range(len(self.extents)) if loop not in self.axes]
        results = self._reduce() if self.inner else map(self._map, range(len(outputs)))
        return list(map(self._rearranged, results, outputs))

    def _shape(self, axes: _Axes) -> list[Idx]:
        return [1 if loop is None else self.extents[loop] for loop in axes]

    def _loops(self, axes: _Axes, index: Position) -> Position:
        """The iteration in which the loops `axes` are at `index`, and all others at 0."""
        along = dict(zip(axes, index, strict=True))
        return tuple(along.get(loop, 0) for loop in range(len(self.extents)))

    def _rearranged(self, result: IRTensor, axes: _Axes) -> IRTensor:
        """A result that has the first output's axes, with its own."""

        def element(index: Position) -> Number:
            return result.stored(self.generic.index_of(first, self._loops(axes, index)))

        first = self.generic.first_output
        return result if axes == self.axes else compute(self._shape(axes), result.dtype, element)

    def _whole_axes(self, operand: int) -> list[int]:
        """The axes that a loop runs along alone, and that are therefore known to fit."""
        return [n for n, loop in enumerate(self.generic.loops_of(operand)) if loop is not None]

    def _read(self, operand: int, at: Position) -> Scalar:
        value, index = self.generic.operands[operand], self.generic.index_of(operand, at)
        return self.scope.element(value, index, self._whole_axes(operand))

    def _run(
        self, at: Position, state: Sequence[Number] = (), wanted: Sequence[ir.Value] | None = None
    ) -> list[Number]:
        """Emits the body, or just what `wanted` needs. Without `state`, outputs are read too."""
        generic = self.generic
        if wanted is None:
            operands = [n for n, x in enumerate(generic.arguments) if native.is_used(x)]
            ops, wanted = generic.body, generic.yielded
        else:
            operands, ops = generic.needs(*wanted)
        held = dict(enumerate(state, start=generic.first_output))
        read = [held[n] if n in held else self._read(n, at) for n in operands]
        inner = replace(self.scope, loops=at).nested([generic.arguments[n] for n in operands], read)
        run_ops(inner, ops)
        return list(map(inner.number, wanted))

    def _build(
        self,
        outputs: Sequence[IRTensor],
        body: Callable[[Position, list[Number]], Sequence[Number]],
    ) -> list[IRTensor]:
        results = build_generic(
            outputs,
            [self.extents[loop] for loop in self.inner],
            lambda i, k, state: body(self._loops([*self.axes, *self.inner], (*i, *k)), state),
        )
        for name, mark in self.marks.items():
            results[0].value.owner.attributes[name] = mark
        return results

    def _map(self, result: int) -> IRTensor:
        """Only a reduction may have several outputs, so each of these is a stage."""

        def element(at: Position, _: list[Number]) -> list[Number]:
            if self.is_checked:
                return [self._run(at)[result]]
            return self._run(at, wanted=[self.generic.yielded[result]])

        return self._build([empty(self.shape, self.initial[result].dtype)], element)[0]

    def _initial(self, result: int, at: Position) -> Number:
        element = self._read(self.generic.first_output + result, at)
        return number(element, self.initial[result].dtype)

    def _reduce(self) -> list[IRTensor]:
        first, starts = self.initial[0], list(map(constant_of, self.generic.outputs))
        update = self.generic.update_of(0) if len(starts) == 1 else None
        is_wide = first.dtype == accumulator_dtype(first.dtype)
        if update and update.name in SUMS and is_wide and not self.is_checked:
            return [self._sum(update, starts[0])]

        def step(at: Position, state: list[Number]) -> list[Number]:
            state = [x.astype(y.dtype) for x, y in zip(state, self.initial, strict=True)]
            for result in (n for n, start in enumerate(starts) if start is None):
                is_first = all_of(*(less(at[loop], 1) for loop in self.inner))
                state[result] = select(is_first, self._initial(result, at), state[result])
            return self._run(at, state)

        # The back ends keep a half float's accumulator in float32.
        outputs = [
            filled(self.shape, accumulator_dtype(initial.dtype), 0 if start is None else start)
            for initial, start in zip(self.initial, starts, strict=True)
        ]
        results = zip(self._build(outputs, step), self.initial, strict=True)
        narrow = [convert(result, initial.dtype) for result, initial in results]
        return [self._or_initial(n, x) if starts[n] is None else x for n, x in enumerate(narrow)]

    def _or_initial(self, position: int, result: IRTensor) -> IRTensor:
        """`result`, or the initial value if the reduction has no steps."""
        steps = math.prod(self.extents[loop] for loop in self.inner)

        def element(index: Position) -> Number:
            initial = self._initial(position, self._loops(self.axes, index))
            return select(less(0, steps), result.stored(index), initial)

        return result if proves(1, steps) else compute(self.shape, result.dtype, element)

    def _sum(self, update: Update, start: float | None) -> IRTensor:
        """A plain sum, which a back end may reorder, and takes for a product if it is one."""
        reads = [self.generic.needs(term)[0] for term in update.terms]
        maps = [{self.generic.maps[operand] for operand in operands} for operands in reads]
        is_product = len(maps) == 2 and (update.name == "math.fma" or maps[0] != maps[1])
        factors = list(map(self._factor, update.terms)) if is_product else []

        def step(at: Position, state: list[Number]) -> list[Number]:
            if not factors:
                return self._run(at, state)
            return [fma(factors[0](at), factors[1](at), *state)]

        dtype = self.initial[0].dtype
        (total,) = self._build([filled(self.shape, dtype, 0 if start is None else start)], step)
        if start is not None:
            return total
        return compute(
            self.shape, dtype, lambda i: total[i] + self._initial(0, self._loops(self.axes, i))
        )

    def _factor(self, value: ir.Value) -> Callable[[Position], Number]:
        """Reads a factor of a product. One that is calculated, as after upstream's fusion, becomes
        a stage of its own, or it would be calculated again for each use."""
        generic, (operands, ops) = self.generic, self.generic.needs(value)
        is_plain = all(op.name in _WIDENINGS for op in ops)
        is_elementwise = all(op.name.startswith(("arith.", "math.")) for op in ops)
        widest = next((n for n in operands if self._covers(n, operands)), None)
        if self.marks or is_plain or not is_elementwise or widest is None:
            return lambda at: self._run(at, wanted=[value])[0]
        axes = list(generic.maps[widest].results)

        def element(index: Position) -> Number:
            inner = self.scope.nested()
            for operand in operands:
                results = generic.maps[operand].results
                own = [index[axes.index(each)] if each in axes else 0 for each in results]
                read = self.scope.element(generic.operands[operand], own, range(len(own)))
                inner.scalars[generic.arguments[operand]] = read
            run_ops(inner, ops)
            return inner.number(value)

        stage = compute(self.scope.shape(generic.operands[widest]), scalar_dtype(value), element)
        return lambda at: self.scope.read(
            stage, generic.index_of(widest, at), self._whole_axes(widest)
        )

    def _covers(self, operand: int, others: Sequence[int]) -> bool:
        """Whether each axis of the other operands is read as one of this operand's is."""

        def axes(number: int) -> set[tuple[ir.AffineExpr, Idx]]:
            shape = self.scope.shape(self.generic.operands[number])
            pairs = zip(self.generic.maps[number].results, shape, strict=True)
            return {(along, extent) for along, extent in pairs if extent != 1}

        return all(axes(other) <= axes(operand) for other in others)

    def _in_order(self) -> list[IRTensor]:
        """The loops as they are written, for outputs that are written unevenly or in part."""

        def run(_: Position, *buffers: Buffer) -> None:
            with loops(self.extents) as at:
                places = [
                    (x, self.scope.checked(self.generic.index_of(n, at), x.shape, ()))
                    for n, x in enumerate(buffers, start=self.generic.first_output)
                ]
                results = self._run(at, [x[index].astype(x.dtype) for x, index in places])
                for (buffer, index), result in zip(places, results, strict=True):
                    buffer[index] = result

        steps = least(math.prod(self.extents), 1)
        for each in self.initial:
            require(less(steps - 1, math.prod(each.shape)), "an index is out of range")
        return procedure(self.initial, [1], run)
