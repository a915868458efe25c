"""What a CPU template works with, its workspace and thread, and the launches that it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from baton.ir.index import Size, bounds, ceil_div, least, offset_of, symbols_of
from baton.ir.target import Target
from baton.passes.codegen.cpu.float_mode import FloatMode
from baton.passes.codegen.cpu.machine import CpuMachine
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.emit import Idx, Number
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels import halves
from baton.passes.codegen.kernels.calls import Preparations
from baton.passes.codegen.kernels.configs import ConfigChooser
from baton.passes.codegen.kernels.lanes import in_lane
from baton.passes.codegen.kernels.nests import NestEvaluator, lanes_for
from baton.passes.codegen.kernels.placement import Launch, Nest, through_moves
from baton.passes.codegen.kernels.pointers import Memory, Pointer
from baton.passes.codegen.kernels.stages import Array, Read, indices_of
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.plan.arena import ALIGNMENT, aligned


@dataclass(frozen=True)
class CpuLaunch(Launch):
    """One parallel loop on the thread pool. `work` is roughly the cycles that one job takes.

    `emit(thread, origin, job)` emits a job. A launch may cover only a box-shaped part of its nest,
    such as a strip, and `origin` is the index at which that part starts.
    """

    jobs: Idx
    work: float
    emit: Callable[[CpuThread, Position, Idx], None]

    def only_if(self, flag: Idx) -> CpuLaunch:
        """This launch, with no jobs at the sizes for which `flag` is 0. At all others it is 1."""
        return replace(self, jobs=self.jobs * flag)


@dataclass
class CpuWorkspace(Preparations):
    """What a kernel's templates share: the target, and the memory that they have reserved."""

    target: Target
    chooser: ConfigChooser
    strict_math: bool
    shared: dict[Array, Idx] = field(default_factory=dict)
    shared_bytes: Idx = 0
    private: dict[Array, Idx] = field(default_factory=dict)
    private_bytes: Idx = 0
    threads: Size = field(default_factory=lambda: Size("threads", low=1, hint=1))
    """The run's count of threads. It may decide how work is shared, but never a result."""

    @property
    def flushes_subnormals(self) -> bool:
        """Whether products take subnormal floats for zero."""
        return self.target.is_slowed_by_subnormals and not self.strict_math

    def padding(self, size: int, value: float, dtype: np.dtype) -> Array:
        """A row to read in place of one that lies in the padding."""
        return self.prepare((size,), dtype, None, lambda: np.full(size, value, dtype))

    def reserve(self, array: Array, *, is_private: bool) -> Array:
        """Reserves memory for `array` while the kernel runs: for each thread, or shared by all."""
        size = aligned(array.size * array.dtype.itemsize)
        if is_private:
            self.private[array] = self.private_bytes
            self.private_bytes += size
        else:
            self.shared[array] = self.shared_bytes
            self.shared_bytes += size
        return array

    def lanes(self, dtype: np.dtype) -> int:
        """The lanes in a vector of `dtype`. Narrow types get as many as float32, in which they are
        mostly computed."""
        return self.target.vector_bytes // max(dtype.itemsize, FLOAT32.itemsize)


class CpuThread(NestEvaluator):
    """The evaluator inside the function that runs a launch's jobs."""

    machine: CpuMachine

    def __init__(
        self, machine: CpuMachine, pointers: dict[Array, Pointer], mode: FloatMode
    ) -> None:
        super().__init__(machine)
        self.pointers, self.mode = pointers, mode
        self._covers: dict[tuple[Idx, int], list[tuple[Idx, Idx]]] = {}
        self.storage.update({array: Memory(at, array.shape) for array, at in pointers.items()})

    def memory(self, array: Array) -> Memory:
        memory = self.storage[array]
        assert isinstance(memory, Memory)
        return memory

    def read_widened(self, read: Read) -> Number:
        """The element, as float32 if it is a half float."""
        element, dtype = self.read(read.array, read.index), read.array.dtype
        if element.dtype == dtype:
            return element
        return halves.widen(element, dtype, self.machine.converts_halves)

    def prefetch(self, read: Read) -> None:
        """Prefetches an element, if it is in memory or is moved from there. It may not exist."""
        read = through_moves(read, self.pointers.__contains__)
        if read.array in self.pointers:
            self.pointers[read.array].prefetch(read.offset, level=2)

    def is_far(self, array: Array) -> bool:
        """Whether the array is in memory and exceeds the L1 cache, and so is worth prefetching."""
        return array in self.pointers and array.typical_bytes > self.machine.target.cache_bytes(1)

    def prefetch_ends(self, nest: Nest, points: Sequence[Position]) -> None:
        """Prefetches what the epilogue reads and writes at `points`, which may be out of range."""
        root = nest.root
        accesses = [
            *nest.reads,
            *(Read(output, indices_of(root.symbols)) for output in root.outputs),
        ]
        for access in accesses:
            if not self.is_far(access.array) or not symbols_of(*access.index) <= set(root.symbols):
                continue
            offsets = (access.at(root.bind(nest.root_index(point))).offset for point in points)
            line = ALIGNMENT // access.array.dtype.itemsize
            firsts = (in_lane(offset, 0) for offset in offsets)
            for offset in dict.fromkeys(first - offset_of(first) % line for first in firsts):
                self.pointers[access.array].prefetch(offset, to_write=access.array in root.outputs)

    def vectors(self, start: Idx, size: Idx, width: int) -> list[tuple[Idx, int]]:
        """Covers `size` positions with vectors, and gives the index and the lanes of each.

        An open size is not 0. The vectors that it leaves wholly idle repeat the last one.
        """
        if isinstance(size, int):
            counts = [min(width, size - offset) for offset in range(0, size, width)]
            return [(start + i * width + self.lane(count), count) for i, count in enumerate(counts)]
        if (size, width) not in self._covers:
            self._covers[size, width] = [
                (offset, opaque(least(size - offset, width), low=1))
                for i in range(ceil_div(int(bounds(size)[1]), width))
                for offset in [width * opaque(least(i, (size - 1) // width)) if i else 0]
            ]
        covers = self._covers[size, width]
        return [(start + offset + self.lane(count), lanes_for(count)) for offset, count in covers]


def shifted(origin: Position, index: Sequence[Idx]) -> Position:
    """`origin + index`, axis by axis. An empty origin counts as zero."""
    return tuple(
        first + along for first, along in zip(origin or [0] * len(index), index, strict=True)
    )
