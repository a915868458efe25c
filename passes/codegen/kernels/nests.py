"""Queries on loop nests, and the evaluator that the templates of every back end extend."""

from collections.abc import Sequence
from dataclasses import replace

from baton.ir.dialect.types import value_range
from baton.ir.index import Index, bounds
from baton.passes.codegen.emit import Idx, Number
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.kernels.evaluator import Evaluator, Machine
from baton.passes.codegen.kernels.lanes import Lane
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Stage
from baton.passes.codegen.kernels.statements import Position


def _extents(stage: Stage) -> list[Idx]:
    extents = [*stage.shape, *(stage.extents if isinstance(stage, Generic) else ())]
    return extents + [extent for read in stage.reads for extent in read.array.shape]


def is_regular(stage: Stage) -> bool:
    """Whether all the stage's loops and operands have extents that are fixed, and not zero."""
    return all(isinstance(extent, int) and extent > 0 for extent in _extents(stage))


def is_empty(stage: Stage) -> bool:
    """Whether one of the stage's loops, or one of its operands, is empty at every size."""
    return any(bounds(extent)[1] <= 0 for extent in _extents(stage))


def neutral_value(stage: Generic) -> float | None:
    """The identity element of a reduction that may be reordered; None for any other stage."""
    if not (combiner := stage.combiner):
        return None
    lowest, highest = value_range(combiner.dtype)
    neutrals = {
        **dict.fromkeys(("math.fma", "arith.addf", "arith.addi", "arith.ori", "arith.maxui"), 0),
        **dict.fromkeys(("arith.mulf", "arith.muli"), 1),
        **dict.fromkeys(("arith.andi", "arith.minui"), 1 if combiner.dtype == BOOL else -1),
        **dict.fromkeys(("arith.maximumf", "arith.maxsi"), lowest),
        **dict.fromkeys(("arith.minimumf", "arith.minsi"), highest),
    }
    return neutrals.get(combiner.name)


def lanes_for(count: Idx) -> int:
    """The lanes of a vector that holds `count` elements. With an open count, some are idle."""
    return count if isinstance(count, int) else 1 << (int(bounds(count)[1]) - 1).bit_length()


class NestEvaluator(Evaluator):
    """An evaluator that also makes vector indices, and starts and finishes a nest's elements."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._lanes: dict[Idx, Idx] = {1: 0}

    def lane(self, count: Idx) -> Idx:
        """The term that turns an index into a vector of `count` neighbouring ones.

        An open count must not be 0.
        """
        if count not in self._lanes:
            lanes = lanes_for(count)
            limit = count if isinstance(count, Index) else None
            self._lanes[count] = 0 if lanes == 1 else Lane(lanes, limit).index
        return self._lanes[count]

    def masked_lane(self, lanes: int, count: Idx) -> Idx:
        """As `lane`, in a vector of just this many lanes, of which `count` are active."""
        return self.lane(lanes) if count == lanes else Lane(lanes, count).index

    def starts(self, stage: Generic, lanes: int) -> list[Number]:
        """A reduction's accumulators before its first step."""
        pairs = zip(stage.starts, stage.outputs, strict=True)
        return [self.machine.constant(start, out.dtype).broadcast(lanes) for start, out in pairs]

    def finish(self, nest: Nest, index: Position, sums: Sequence[Number] = ()) -> None:
        """Emits the epilogue on the anchor's `sums`, and stores the element at `index`."""
        if nest.anchor is nest.root:
            for output, element in zip(nest.root.outputs, sums, strict=True):
                self.storage[output].store(index, element)
            return
        (output,), index = nest.root.outputs, nest.root_index(index)
        with self.supplying({nest.anchor.outputs[0]: lambda: sums[0]} if nest.anchor else {}):
            self.storage[output].store(index, self.compute(output, index))

    def combine(self, stage: Generic, a: Number, b: Number) -> Number:
        """Joins two partial results of a reduction that has a neutral value."""
        combiner = stage.combiner
        assert combiner
        return self.machine.apply(
            replace(combiner, name="arith.addf") if combiner.name == "math.fma" else combiner,
            [a, b],
        )
