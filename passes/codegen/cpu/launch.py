"""What a kernel template works with, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from baton.ir.target import Target
from baton.passes.codegen.cpu.machine import CpuMachine
from baton.passes.codegen.emit import Idx
from baton.passes.codegen.emit.index import offset_of, symbols_of
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.calls import Preparations
from baton.passes.codegen.kernels.configs import ConfigChooser
from baton.passes.codegen.kernels.lanes import in_lane
from baton.passes.codegen.kernels.nests import NestEvaluator
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Memory, Pointer
from baton.passes.codegen.kernels.stages import Array, Read, indices_of
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.plan.arena import ALIGNMENT, aligned


@dataclass(frozen=True)
class CpuLaunch:
    """Jobs that may run at the same time. `work` is roughly the cycles that one takes.

    `emit(thread, origin, job)` emits a job. The template was made for a box of the nest's space,
    and `origin` is where that box starts.
    """

    name: str
    jobs: Idx
    work: float
    emit: Callable[[CpuThread, Position, Idx], None]
    configs: Sequence[object] = ()
    nests: Sequence[Nest] = ()
    """The template's configs, and the nests that this helps to compute, for the listing."""


@dataclass
class CpuWorkspace(Preparations):
    """The memory that a kernel's templates ask for."""

    target: Target
    chooser: ConfigChooser
    strict_math: bool
    shared: dict[Array, int] = field(default_factory=dict)
    shared_bytes: int = 0
    private: dict[Array, int] = field(default_factory=dict)
    private_bytes: int = 0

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


class CpuThread(NestEvaluator):
    """The evaluator inside the function that runs a launch's jobs."""

    machine: CpuMachine

    def __init__(self, machine: CpuMachine, pointers: dict[Array, Pointer]) -> None:
        super().__init__(machine)
        self.pointers = pointers
        self.storage.update({array: Memory(at, array.shape) for array, at in pointers.items()})

    def memory(self, array: Array) -> Memory:
        memory = self.storage[array]
        assert isinstance(memory, Memory)
        return memory

    def is_far(self, array: Array) -> bool:
        """Whether it may lie in a distant cache, perhaps another core's, and is worth fetching."""
        return array in self.pointers and array.most_bytes > self.machine.target.cache_bytes(1)

    def prefetch_ends(self, nest: Nest, points: Sequence[Position]) -> None:
        """Fetch what the epilogue reads and writes at these points, which may be out of range."""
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

    def vectors(self, start: Idx, size: int, width: int) -> list[tuple[Idx, int]]:
        """Covers `size` positions with vectors, and gives the index and the lanes of each."""
        counts = [min(width, size - offset) for offset in range(0, size, width)]
        return [(start + i * width + self.lane(count), count) for i, count in enumerate(counts)]


def shifted(origin: Position, index: Sequence[Idx]) -> Position:
    """An empty origin is that of a whole nest."""
    return tuple(
        first + along for first, along in zip(origin or [0] * len(index), index, strict=True)
    )
