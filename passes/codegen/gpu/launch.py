"""What a GPU template works with, its workspace and thread, and the launches that it returns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from mlir import ir

from baton.ir.target import Target
from baton.passes.codegen.emit import Idx
from baton.passes.codegen.gpu.machine import GpuMachine
from baton.passes.codegen.gpu.memory import VECTOR_BYTES, Shared
from baton.passes.codegen.kernels.calls import Preparations
from baton.passes.codegen.kernels.configs import ConfigChooser
from baton.passes.codegen.kernels.nests import NestEvaluator
from baton.passes.codegen.kernels.placement import Launch, Nest
from baton.passes.codegen.kernels.stages import Array, Read, indices_of
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.plan.arena import aligned


@dataclass(frozen=True)
class GpuLaunch(Launch):
    """One launch of `blocks` blocks of `threads` threads. `emit` emits one thread's code."""

    blocks: Idx
    threads: int
    emit: Callable[[GpuThread], None]
    holds_tiles: bool = False
    """Whether its sums fill many registers."""


@dataclass
class GpuWorkspace(Preparations):
    """What a kernel's templates share: the target, and the memory that they have reserved.

    With `tf32`, products of float32 may round their factors to 11 bits, for tensor cores.
    """

    target: Target
    chooser: ConfigChooser
    tf32: bool = False
    reserved: dict[Array, int] = field(default_factory=dict)
    reserved_bytes: int = 0

    def reserve(self, array: Array) -> Array:
        """Reserves global memory for an array that one launch of the kernel hands to another."""
        assert isinstance(array.size, int)
        self.reserved[array] = self.reserved_bytes
        self.reserved_bytes += aligned(array.size * array.dtype.itemsize)
        return array

    def most_lanes(self, reads: Iterable[Read]) -> int:
        sizes = [read.array.dtype.itemsize for read in reads if read.array.dtype != bool]
        return VECTOR_BYTES // max(min(sizes, default=4), 2) if self.allows_vectors else 1

    @cached_property
    def allows_vectors(self) -> bool:
        """Whether the kernel may use vectors. With 8- or 16-bit integers it may not, since LLVM
        packs those into words by rules that the emulator cannot check."""
        stages = self.kernel.stages
        arrays = [
            *(a for s in stages for a in s.outputs),
            *(r.array for s in stages for r in s.reads),
        ]
        return not any(array.dtype.kind in "iu" and array.dtype.itemsize < 4 for array in arrays)


class GpuThread(NestEvaluator):
    """The evaluator inside a `gpu.func`. `number` is the thread's within `block`."""

    machine: GpuMachine

    def __init__(self, machine: GpuMachine, body: ir.Block, block: Idx, number: Idx) -> None:
        super().__init__(machine)
        self.block, self.number = block, number
        self.buffers: dict[Hashable, Shared] = {}
        self.shared_bytes = 0
        self._body = body

    def shared(self, size: int, dtype: np.dtype, name: Hashable = None) -> Shared:
        """A new buffer in shared memory, or the one that already has this name."""
        name = len(self.buffers) if name is None else name
        if name not in self.buffers:
            memref = self._body.add_argument(Shared.type_of(size, dtype), ir.Location.current)
            self.buffers[name] = Shared(memref, dtype)
            self.shared_bytes += aligned(size * dtype.itemsize)
        return self.buffers[name]


def accesses(nest: Nest, index: Position, inner: Sequence[Idx] = ()) -> list[Read]:
    """What the nest reads and writes for its element at `index`, in the step `inner` if given."""
    root = nest.root
    values = root.bind(nest.root_index(index))
    if nest.anchor and inner:
        values |= dict(zip(nest.anchor.inner, inner, strict=True))
    writes = [Read(output, indices_of(root.symbols)) for output in root.outputs]
    return [read.at(values) for read in (*nest.reads, *writes)]


def known(extents: Iterable[Idx]) -> list[int]:
    """The extents as ints. The choice of the template has already shown them to be static."""
    extents = list(extents)
    numbers = [extent for extent in extents if isinstance(extent, int)]
    assert len(numbers) == len(extents)
    return numbers


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
