"""Queries on loop nests, and the evaluator that the templates of every back end extend."""

from collections.abc import Sequence
from dataclasses import replace

from baton.ir.dialect.types import value_range
from baton.passes.codegen.emit import Idx, Number
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.kernels.evaluator import Evaluator, Machine
from baton.passes.codegen.kernels.lanes import Lane
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Stage
from baton.passes.codegen.kernels.statements import Position


def is_regular(stage: Stage) -> bool:
    """Whether the stage's loops, and the arrays that it reads, have static, non-zero extents."""
    extents = [*stage.shape, *(stage.extents if isinstance(stage, Generic) else ())]
    extents += [extent for read in stage.reads for extent in read.array.shape]
    return all(isinstance(extent, int) and extent > 0 for extent in extents)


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


class NestEvaluator(Evaluator):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._lanes: dict[int, Idx] = {1: 0}

    def lane(self, count: int) -> Idx:
        """The offset that turns a scalar index into a vector of `count` consecutive ones."""
        return self._lanes.setdefault(count, Lane(count).index)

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
