"""The initial values, the float mode and the epilogue of a tile's sums.

A bias becomes their initial value.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.subnormals import (
    are_only_moved,
    may_flush,
    may_have_subnormals,
    only_clamps,
)
from baton.passes.codegen.emit import Idx, Number
from baton.passes.codegen.kernels.placement import Nest, without_reshapes
from baton.passes.codegen.kernels.stages import Generic, Read, Stage, indices_of
from baton.passes.codegen.kernels.statements import Apply, Position


class Accumulators:
    """Starts and finishes a nest's sums, and knows whether they may flush subnormals."""

    def __init__(self, workspace: CpuWorkspace, nest: Nest, *, is_packed: bool = False) -> None:
        """`is_packed` says that the template has the anchor's operands in memory in any case."""
        assert nest.anchor
        self.nest, self.anchor = nest, nest.anchor
        self.bias = _find_bias(nest, nest.anchor)
        self.flushes = may_flush(workspace, nest) and (
            is_packed or are_only_moved(nest, nest.anchor.reads)
        )
        if self.flushes and self.bias:
            is_lost = may_have_subnormals(workspace, without_reshapes(self.bias[1].array))
            self.bias = None if is_lost else self.bias

    def launch(self, launch: CpuLaunch) -> CpuLaunch:
        """The launch, flushing subnormals for each whole job if that cannot change the epilogue.

        Otherwise the mode is switched for each tile.
        """
        sums = (self.bias[0] if self.bias else self.anchor).outputs[0]
        if not self.flushes or not only_clamps(self.nest.root, sums):
            return launch

        def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
            with thread.mode.flushing(True):
                launch.emit(thread, origin, job)

        return replace(launch, emit=emit)

    def added_up(self, thread: CpuThread, add_up: Callable[[], list[Number]]) -> list[Number]:
        return thread.mode.flushed(self.flushes, add_up)

    def start(self, thread: CpuThread, index: Position, lanes: int) -> list[Number]:
        if not self.bias:
            return thread.starts(self.anchor, lanes)
        addition, read = self.bias
        return [thread.read(read.array, read.at(addition.bind(index)).index).broadcast(lanes)]

    def finish(self, thread: CpuThread, index: Position, sums: Sequence[Number]) -> None:
        if not self.bias:
            thread.finish(self.nest, index, sums)
        elif (addition := self.bias[0]) is self.nest.root:
            thread.storage[addition.outputs[0]].store(index, sums[0])
        else:
            with thread.supplying({addition.outputs[0]: lambda: sums[0]}):
                thread.finish(self.nest, index, sums)


def _find_bias(nest: Nest, anchor: Generic) -> tuple[Generic, Read] | None:
    """The stage that adds a bias to the anchor's sum, and its read of the bias; or None."""
    is_sum = anchor.combiner and anchor.combiner.name == "math.fma" and list(anchor.starts) == [0]
    readers = _readers(nest, anchor) if is_sum else []
    if len(readers) != 1 or not isinstance(addition := readers[0], Generic):
        return None
    *loads, last = addition.body.statements
    own = Read(anchor.outputs[0], indices_of(addition.symbols))
    if not isinstance(last, Apply) or last.name != "arith.addf" or len(loads) != 2:
        return None
    if len(addition.reads) != 2 or own not in addition.reads or addition.shape != anchor.shape:
        return None
    (bias,) = (read for read in addition.reads if read != own)
    is_small = bias.array.typical_bytes < own.array.typical_bytes or bias.array.is_constant
    return (addition, bias) if is_small and not without_reshapes(bias.array).producer else None


def _readers(nest: Nest, anchor: Generic) -> list[Stage]:
    """The stages in the nest that read the anchor."""
    return [x for x in nest.stages() if any(read.array.producer is anchor for read in x.reads)]
