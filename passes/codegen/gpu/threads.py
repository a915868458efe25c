"""Cooperation between the threads of a block: barriers, shuffles and reductions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.passes.codegen.emit import Idx, Number, compare, constant, when
from baton.passes.codegen.emit.addressing import as_index
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.emit.scope import create, number_type, perform
from baton.passes.codegen.gpu.memory import Shared

WARP = 32

_UINT32, _UINT64 = np.dtype(np.uint32), np.dtype(np.uint64)


def identity(name: str, count: float) -> Idx:
    """This thread's "thread_id" or "block_id", as an index. Launches have one dimension."""
    if count == 1:
        return 0
    along_x = ir.Attribute.parse("#gpu<dim x>")
    return as_index(create(f"gpu.{name}", ir.IndexType.get(), dimension=along_x), 0, count - 1)


def barrier() -> None:
    perform("gpu.barrier")


def exchange(value: Number, distance: int) -> Number:
    """A butterfly shuffle: `value` in the thread whose number differs in the bit `distance`.

    Every thread of the warp must take part.
    """
    dtype = value.dtype
    if dtype.itemsize == 8:
        bits = value.bitcast(_UINT64)
        low, high = (exchange(x.astype(_UINT32), distance) for x in (bits, bits >> 32))
        return (low.astype(_UINT64) | high.astype(_UINT64) << 32).bitcast(dtype)
    word = value if dtype == FLOAT32 else value.astype(INT32)
    operands = [word.value, constant(distance, INT32).value, constant(WARP, INT32).value]
    types = [word.value.type, number_type(np.dtype(bool))]
    mode = {"mode": ir.Attribute.parse("#gpu<shuffle_mode xor>")}
    shuffled = ir.Operation.create("gpu.shuffle", types, operands, mode).results[0]
    return Number(shuffled, word.dtype).astype(dtype)


@dataclass(frozen=True)
class Teams:
    """A block as `count` teams of `size` threads. Both are powers of two.

    If the teams `interleave`, neighbouring threads belong to neighbouring teams.
    """

    count: int
    size: int
    interleave: bool = False

    @property
    def threads(self) -> int:
        return self.count * self.size

    def place_of(self, thread: Idx) -> tuple[Idx, Idx]:
        """A thread's team, and which member of it the thread is."""
        if self.interleave:
            return thread % self.count, thread // self.count
        return thread // self.size, thread % self.size

    def pool(
        self,
        thread: Idx,
        value: Number,
        combine: Callable[[Number, Number], Number],
        reserve: Callable[[int, np.dtype], Shared],
    ) -> Number:
        """An all-reduce of `value` within each team. Every thread of the block must take part."""
        spacing = self.count if self.interleave else 1
        in_warp = min(self.size, max(WARP // spacing, 1))
        for bit in range(in_warp.bit_length() - 1):
            value = combine(value, exchange(value, spacing << bit))
        if (warps := self.size // in_warp) == 1:
            return value

        (team, member), parts = self.place_of(thread), reserve(warps * self.count, value.dtype)
        with when(in_warp == 1 or compare("==", member % in_warp, 0)):
            parts.store(member // in_warp * self.count + team, value)
        barrier()
        value = parts.load(team)
        for warp in range(1, warps):
            value = combine(value, parts.load(warp * self.count + team))
        return value
