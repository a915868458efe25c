"""The inner loop of a product, and the prefetches that keep it fed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baton.ir.index import ceil_div, greatest, is_open, typical
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.emit import Idx, Number, fold, linearize, loop
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.plan.arena import ALIGNMENT

_UNROLL = 4
_MOST_UNROLLED = 12


@dataclass(frozen=True)
class Stream:
    """A range of `size` elements to prefetch, spread over the iterations of the enclosing loops.

    Those loops have `counts` iterations and are at `position`. Each iteration prefetches an equal
    share.
    """

    start: Pointer
    size: Idx
    position: tuple[Idx, ...] = ()
    counts: tuple[Idx, ...] = ()

    def within(self, position: Sequence[Idx], counts: Sequence[Idx]) -> "Stream":
        return Stream(self.start, self.size, (*self.position, *position), (*self.counts, *counts))

    def fetch_share(self) -> None:
        shares = greatest(math.prod(self.counts), 1)
        share = opaque((self.size + shares - 1) // shares)
        first = linearize(self.position, self.counts) * share
        line = ALIGNMENT // self.start.dtype.itemsize
        usual = ceil_div(max(typical(share), 1), line)
        for number in range(usual):
            self.start.prefetch(first + number * line, level=2)
        # Few rows have a larger share than usual.
        if is_open(share):
            with loop(opaque(ceil_div(share, line)), start=usual) as more:
                self.start.prefetch(first + more * line, level=2)


def unrolled_fold(
    count: Idx,
    state: list[Number],
    step: Callable[[Idx, list[Number]], list[Number]],
    streams: Sequence[Stream],
) -> list[Number]:
    """`fold`, with several steps to an iteration."""
    unroll = count if isinstance(count, int) and count <= _MOST_UNROLLED else _UNROLL
    iterations = count // unroll

    def iteration(i: Idx, state: list[Number]) -> list[Number]:
        # Among the loads, a prefetch would make the tile spill.
        for stream in streams:
            stream.within([i], [iterations]).fetch_share()
        for k in range(unroll):
            state = step(i * unroll + k, state)
        return state

    state = fold(iterations, state, iteration)
    if not isinstance(count, int):
        return fold(count, state, step, start=iterations * unroll)
    for k in range(count - count % unroll, count):
        state = step(k, state)
    return state
