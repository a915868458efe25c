"""What a kernel template works with, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from baton.ir.target import Target
from baton.passes.cpu.machine import CpuMachine
from baton.passes.cpu.pointers import Memory, Pointer
from baton.passes.emit import Idx, Number
from baton.passes.emit.numbers import FLOAT32
from baton.passes.kernels.arena import aligned
from baton.passes.kernels.evaluator import Evaluator
from baton.passes.kernels.lanes import Lane
from baton.passes.kernels.placement import Nest
from baton.passes.kernels.stages import Array, Generic, Kernel
from baton.passes.kernels.steps import Position


@dataclass(frozen=True)
class Phase:
    """Jobs that may run at the same time. `work` is roughly the cycles that one takes.

    `emit(task, origin, job)` emits a job. The template was made for a box of the nest's space,
    and `origin` is where that box starts.
    """

    name: str
    jobs: Idx
    work: float
    emit: Callable[[Task, Position, Idx], None]


@dataclass(frozen=True)
class Prepared:
    """A constant that is worked out at compile time, from the data of the argument `source`."""

    source: Array | None
    compute: Callable[..., np.ndarray]


@dataclass
class Workspace:
    """The memory that a kernel's templates ask for."""

    kernel: Kernel
    target: Target
    strict_math: bool
    prepared: dict[Array, Prepared] = field(default_factory=dict)
    shared: dict[Array, int] = field(default_factory=dict)
    shared_bytes: int = 0
    private: dict[Array, int] = field(default_factory=dict)
    private_bytes: int = 0

    def prepare(
        self,
        shape: Position,
        dtype: np.dtype,
        source: Array | None,
        compute: Callable[..., np.ndarray],
    ) -> Array:
        array = Array(shape, dtype, is_constant=True)
        self.prepared[array] = Prepared(source, compute)
        return array

    def padding(self, size: int, value: float, dtype: np.dtype) -> Array:
        """A row to read in place of one that lies in the padding."""
        return self.prepare((size,), dtype, None, lambda: np.full(size, value, dtype))

    def reserve(self, array: Array, *, is_private: bool) -> Array:
        """Memory for as long as the kernel runs: one for each thread, or one for all."""
        assert isinstance(array.size, int)
        size = aligned(array.size * array.dtype.itemsize)
        if is_private:
            self.private[array] = self.private_bytes
            self.private_bytes += size
        else:
            self.shared[array] = self.shared_bytes
            self.shared_bytes += size
        return array

    def lanes(self, dtype: np.dtype) -> int:
        """Narrower types use as many lanes as float32, in which they are mostly computed."""
        return self.target.vector_bytes // max(dtype.itemsize, FLOAT32.itemsize)


class Task(Evaluator):
    """The evaluator inside the function that runs a phase's jobs."""

    machine: CpuMachine

    def __init__(self, machine: CpuMachine, pointers: dict[Array, Pointer]) -> None:
        super().__init__(machine)
        self.pointers = pointers
        self.storage.update({array: Memory(at, array.shape) for array, at in pointers.items()})
        self._lanes: dict[int, Idx] = {1: 0}

    def memory(self, array: Array) -> Memory:
        memory = self.storage[array]
        assert isinstance(memory, Memory)
        return memory

    def lane(self, count: int) -> Idx:
        """Added to an index, this makes it `count` neighbouring ones."""
        return self._lanes.setdefault(count, Lane(count).index)

    def vectors(self, start: Idx, size: int, width: int) -> list[tuple[Idx, int]]:
        """Covers `size` positions with vectors, and gives the index and the lanes of each."""
        counts = [min(width, size - offset) for offset in range(0, size, width)]
        return [(start + i * width + self.lane(count), count) for i, count in enumerate(counts)]

    def starts(self, stage: Generic, lanes: int) -> list[Number]:
        """A reduction's accumulators before its first step."""
        pairs = zip(stage.starts, stage.outputs, strict=True)
        return [self.machine.constant(start, out.dtype).broadcast(lanes) for start, out in pairs]

    def finish(self, nest: Nest, index: Position, sums: Sequence[Number] = ()) -> None:
        """Store the nest's element at `index`, given the anchor's there, if it has an anchor."""
        if nest.anchor is nest.root:
            for output, element in zip(nest.root.outputs, sums, strict=True):
                self.storage[output].store(index, element)
            return
        (output,), index = nest.root.outputs, nest.root_index(index)
        with self.supplying({nest.anchor.outputs[0]: lambda: sums[0]} if nest.anchor else {}):
            self.storage[output].store(index, self.compute(output, index))


def shifted(origin: Position, index: Sequence[Idx]) -> Position:
    """An empty origin is that of a whole nest."""
    return tuple(
        first + along for first, along in zip(origin or [0] * len(index), index, strict=True)
    )


def last_long_axis(extents: Sequence[int]) -> int:
    """The axis that vectors run along: the last one of more than one element."""
    return max(
        (axis for axis, extent in enumerate(extents) if extent > 1), default=len(extents) - 1
    )


def replaced(index: Sequence[Idx], axis: int, along: Idx) -> Position:
    return (*index[:axis], along, *index[axis + 1 :])
