"""Raises a `linalg.generic`: each op of its body becomes one on whole tensors."""

import math
from functools import partial

import numpy as np
from mlir import ir

from baton.ir.dialect import build, dtype_of, ops, producer, shape_of
from baton.ir.dialect.types import is_float, value_range
from baton.ir.extents import are_equal, extents_of, has_formulas, take_slice
from baton.ir.index import Idx, Symbol, offset_of, terms_of
from baton.ir.native import native
from baton.passes.graph.matching import BROADCASTS
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.scope import is_scalar, scalar_dtype
from baton.passes.linalg.upstream.structured import SUMS, Structured, Update
from baton.passes.raising.arithmetic import cast, function_of, plain_function, unsigned
from baton.passes.raising.products import multiply_matrices
from baton.passes.raising.terms import Loops, Term
from baton.passes.raising.values import NoRelayFormError, Values, filled, insist
from baton.passes.raising.windows import convolve, pool_maxima, pool_sums

# For each op that may update an accumulator, the reduction that it makes.
_REDUCTIONS = {
    **dict.fromkeys(SUMS, "sum"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "prod"),
    **{f"arith.max{kind}": "max" for kind in ("imumf", "numf", "si", "ui")},
    **{f"arith.min{kind}": "min" for kind in ("imumf", "numf", "si", "ui")},
    "arith.andi": "all",
    "arith.ori": "any",
}
_FAILING = ("arith.div", "arith.rem", "arith.ceildiv", "arith.floordiv", "math.ipowi")


def raise_generic(values: Values, op: ir.Operation) -> list[ir.Value | None]:
    """The relay value for each result of a `linalg.generic`, or None for one that is unused."""
    generic = Structured(op)
    insist(not native.find_ops(op, "cf.assert", []))
    shapes = [() if is_scalar(each) else values.shape(each) for each in generic.operands]
    extents = generic.loop_extents(shapes, values.equate)
    insist(0 not in extents)
    results: list[ir.Value | None] = []
    for position, result in enumerate(op.results):
        output = generic.output_loops(position, shapes[generic.first_output + position])
        if output is None:
            raise NoRelayFormError
        loops = Loops(list(map(values.sizes.simplify, extents)), output)
        is_used = native.is_used(result)
        results.append(_Result(values, generic, loops).build(position) if is_used else None)
    return results


def _neutral(reduction: str, dtype: np.dtype) -> float:
    lowest, highest = value_range(dtype)
    return {"sum": 0, "prod": 1, "max": lowest, "any": lowest}.get(reduction, highest)


class _Result:
    """Builds the relay ops for one result of a `linalg.generic`."""

    def __init__(self, values: Values, generic: Structured, loops: Loops) -> None:
        self._values, self._generic, self._loops = values, generic, loops
        self._terms: dict[ir.Value, Term] = {}

    def build(self, position: int) -> ir.Value:
        if not self._loops.reduced:
            term = self._evaluate(self._generic.yielded[position])
        elif update := self._generic.update_of(position):
            term = self._accumulate(update, self._generic.first_output + position)
        else:
            raise NoRelayFormError
        return self._loops.arrange(term, [[axis] for axis in self._loops.output], is_whole=True)

    def _evaluate(self, value: ir.Value) -> Term:
        operands, needed = self._generic.needs(value)
        for operand in operands:
            if (argument := self._generic.arguments[operand]) not in self._terms:
                self._terms[argument] = self._read(operand)
        for op in needed:
            if op.name != "arith.constant" and op.results[0] not in self._terms:
                self._terms[op.results[0]] = self._apply(op)
        return self._term(value)

    def _term(self, value: ir.Value) -> Term:
        return self._terms[value] if value in self._terms else Term(self._values.scalar(value))

    def _apply(self, op: ir.Operation) -> Term:
        if op.name != "linalg.index":
            insist(all(map(is_scalar, op.operands)))
            terms = list(map(self._term, op.operands))
            _check_windows(op, terms)
            return self._loops.combine(function_of(op), *terms)
        variable = self._loops.variables[op.attributes["dim"].value]
        extent = self._loops.extents[variable]
        axes = (self._loops.axis(variable),)
        if isinstance(extent, int):
            return Term(ops.constant(np.arange(extent)), axes)
        return Term(ops.sized.range(shape=[extent]), axes)

    def _read(self, operand: int) -> Term:
        value, loops = self._generic.operands[operand], self._loops
        if is_scalar(value):
            return self._term(value)
        if (known := constant_of(value)) is not None:
            return Term(filled((), dtype_of(value), known))
        data = self._values.tensor(value)
        index = list(self._generic.index_of(operand, loops.variables))
        insist(all(isinstance(atom, Symbol) for along in index for atom, _ in terms_of(along)))
        # A window that stands in just one place is a slice.
        windows = [along for along in index if len(terms_of(along)) > 1]
        slides = any(x.index in loops.output for along in windows for x, _ in terms_of(along))
        if not (slides and loops.reduced):
            windows = []
        index = [x if x in windows else self._without_unit_loops(x) for x in index]
        if not windows and (source := _broadcast_source(data)) is not None:
            data, index = source, index[len(index) - len(shape_of(source)) :]
            index = [0 if n == 1 else x for x, n in zip(index, shape_of(data), strict=True)]
        term = self._sliced(data, index, windows)
        insist(len(set(term.varying)) == len(term.varying))
        return term

    def _without_unit_loops(self, along: Idx) -> Idx:
        return offset_of(along) + sum(self._loops.axis(x.index) * k for x, k in terms_of(along))

    def _sliced(self, data: ir.Value, index: list[Idx], windows: list[Idx]) -> Term:
        """The part of `data` that is read, so that each axis but a window has a loop alone."""
        parts: list[tuple[Idx, Idx, int, Idx]] = []
        for along, extent in zip(index, extents_of(data), strict=True):
            if along in windows:
                parts.append((0, extent, 1, along))
            elif isinstance(along, int):
                parts.append((along, 1, 1, 0))
            else:
                insist(len(along.terms) == 1)
                ((loop, stride),) = along.terms
                parts.append((along.offset, self._loops.extents[loop.index], stride, loop.index))
        begin, shape, strides, axes = zip(*parts, strict=True) if parts else [()] * 4
        is_whole = not any(begin) and set(strides) <= {1}
        if not is_whole or not are_equal(data, extents_of(data), shape):
            data = take_slice(data, begin, shape, strides)
        return Term(data, axes)

    def _accumulate(self, update: Update, output: int) -> Term:
        name = "arith.addf" if update.name == "math.fma" else update.name
        dtype = scalar_dtype(self._generic.arguments[output])
        start = constant_of(self._generic.operands[output])
        insist(name in _REDUCTIONS and (dtype == np.bool) == (_REDUCTIONS[name] in ("all", "any")))
        reduction, terms = _REDUCTIONS[name], list(map(self._evaluate, update.terms))
        neutral = _neutral(reduction, dtype)
        if name.endswith("numf"):
            # From a start that is a number, it is the plain extreme of all that are numbers.
            insist(start is not None and not math.isnan(start))
            name, spare = name.replace("numf", "imumf"), filled((), dtype, neutral)
            terms = [self._loops.combine(lambda x: ops.where(ops.isnan(x), spare, x), *terms)]
        if name.endswith("ui"):
            term = self._reduce(reduction, [self._loops.combine(unsigned, *terms)], None)
            term, start = self._loops.combine(partial(cast, dtype=dtype), term), None
        else:
            term = self._reduce(reduction, terms, start)
        if start == neutral:
            return term
        return self._loops.combine(plain_function(name, dtype), term, self._read(output))

    def _reduce(self, reduction: str, terms: list[Term], start: float | None) -> Term:
        """The reduction of one term, or the sum of the products of two."""
        loops = self._loops
        if len(terms) == 2:
            if any(term.windows for term in terms):
                return convolve(loops, *sorted(terms, key=lambda term: not term.windows))
            if product := multiply_matrices(loops, *terms):
                return product
            terms = [loops.combine(ops.multiply, *terms)]
        (term,) = terms
        if term.windows:
            insist(reduction in ("sum", "max"))
            return pool_sums(loops, term) if reduction == "sum" else pool_maxima(loops, term, start)
        # Unless it was fused again, a term with more loops than its operands would fill memory.
        insist(not loops.has_grown and set(loops.reduced) <= set(term.axes))
        axes = sorted(map(term.axes.index, loops.reduced))
        reduced = build(reduction, term.value, axis=axes, keepdims=True)
        return Term(reduced, tuple(0 if axis in loops.reduced else axis for axis in term.axes))


def _check_windows(op: ir.Operation, terms: list[Term]) -> None:
    """Refuses an op on windows that would be wrong on whole images, which it is raised to.

    An image may have parts that no window reads.
    """
    extents: dict[Idx, Idx] = {}
    for term in (term for term in terms if term.windows):
        insist(not op.name.startswith(_FAILING) or is_float(scalar_dtype(op.results[0])))
        for axis, extent in zip(term.axes, extents_of(term.value), strict=True):
            insist(are_equal(term.value, [extents.setdefault(axis, extent)], [extent]))


def _broadcast_source(data: ir.Value) -> ir.Value | None:
    """The tensor that `data` repeats, if it is known which of its axes are stretched."""
    if not (node := producer(data, *BROADCASTS)) or not has_formulas(source := node.operands[0]):
        return None
    pairs = zip(reversed(extents_of(source)), reversed(extents_of(data)), strict=False)
    return source if all(old in (1, new) for old, new in pairs) else None
