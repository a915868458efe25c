"""Cuts a product's depth into blocks, so that the part of a panel in use stays in the cache.

Between blocks, the sums wait in memory. Threads can also share out the blocks of a small result.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baton.ir.index import bounds, greatest, proves
from baton.passes.codegen.cpu.launch import CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.emit import Idx, Number, ceil_div, constant, fold, least, loop
from baton.passes.codegen.kernels.stages import Array
from baton.passes.linalg.axes import LONGEST_SUM


@dataclass(frozen=True)
class Steps:
    """A block: `length` steps from `first` on, in each of `taps` runs from `first_tap` on."""

    first_tap: Idx
    taps: Idx
    first: Idx
    length: Idx


class DepthBlocks:
    """Blocks of at most `most` steps. The depth is `taps` runs, each of `length` steps.

    A block is several whole runs, or else a piece of one.
    """

    def __init__(self, taps: Idx, length: Idx, most: int) -> None:
        self._taps, self._length = taps, length
        if proves(length, most):
            longest = max(int(min(bounds(length)[1], most)), 1)
            self._group, self._piece = _even_size(taps, most // longest), longest
        else:
            self._group, self._piece = 1, _even_size(length, most)
        self._pieces = opaque(ceil_div(length, self._piece))
        self.count = opaque(ceil_div(taps, self._group) * self._pieces)
        self.most_steps = self._group * self._piece

    def at(self, block: Idx) -> Steps:
        group, piece = (0, block) if self._taps == 1 else divmod(block, greatest(self._pieces, 1))
        return Steps(*_cut(self._taps, self._group, group), *_cut(self._length, self._piece, piece))

    def span(self, steps: Steps) -> tuple[Idx, Idx]:
        """The block's first step and its count of steps, as a panel counts them."""
        return steps.first_tap * self._length + steps.first, steps.taps * steps.length


def _even_size(total: Idx, most: int) -> int:
    """A size of at most `most` that cuts `total` into nearly equal parts, or better, equal ones."""
    if not isinstance(total, int):
        return most
    fewest = ceil_div(total, most)
    count = next((n for n in range(fewest, fewest * 3 // 2 + 1) if total % n == 0), fewest)
    return ceil_div(total, count)


def _cut(total: Idx, size: int, number: Idx) -> tuple[Idx, Idx]:
    is_even = total % size == 0
    return number * size, size if is_even else opaque(least(total - number * size, size), low=1)


class PartialSums:
    """The sums of a job's box of the result, in the `shape` [box, part, row, column].

    With several parts, as many jobs share the depth of each box.
    """

    def __init__(
        self,
        workspace: CpuWorkspace,
        dtype: np.dtype,
        blocks: DepthBlocks,
        shape: Sequence[int],
    ) -> None:
        _, self.parts, _, self.width = shape
        self.dtype, self._lanes = dtype, workspace.lanes(dtype)
        held = dtype if proves(blocks.count, LONGEST_SUM) else np.dtype(np.float64)
        self._array = workspace.reserve(Array(tuple(shape), held), is_private=self.parts == 1)

    def clear(self, thread: CpuThread, box: Idx, part: Idx, rows: Idx) -> None:
        zero = constant(0, self._array.dtype)
        with loop(rows) as row, loop(self.width // self._lanes) as vector:
            column = vector * self._lanes + thread.lane(self._lanes)
            thread.memory(self._array).store(self._index(box, part, row, column), zero)

    def add(
        self, thread: CpuThread, box: Idx, part: Idx, row: Idx, column: Idx, total: Number
    ) -> None:
        memory = thread.memory(self._array)
        index = self._index(box, part, row, column + thread.lane(total.lanes))
        memory.store(index, memory.load(index) + total.astype(self._array.dtype))

    def joined(self, thread: CpuThread, box: Idx, row: Idx, column: Idx, start: Number) -> Number:
        """`start` plus the sums of all the parts."""

        def add(part: Idx, total: list[Number]) -> list[Number]:
            index = self._index(box, part, row, column + thread.lane(start.lanes))
            return [total[0] + thread.memory(self._array).load(index)]

        return fold(self.parts, [start.astype(self._array.dtype)], add)[0].astype(self.dtype)

    def _index(self, box: Idx, part: Idx, row: Idx, column: Idx) -> tuple[Idx, ...]:
        return box if self.parts > 1 else 0, part, row, column
