"""Gives each of a plan's tensors an offset in one arena, sharing memory where lifetimes allow."""

import bisect
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import spec_of
from baton.passes.codegen.emit import ceil_div
from baton.passes.codegen.kernels.outline import is_tensor

ALIGNMENT = 64

VIEWS = ("tensor.reshape", "tensor.cast")


def aligned(size: int) -> int:
    return ceil_div(size, ALIGNMENT) * ALIGNMENT


def byte_size(value: ir.Value) -> int:
    spec = spec_of(value)
    return spec.size * spec.dtype.itemsize


def base_of(value: ir.Value) -> ir.Value:
    """The tensor whose memory `value` is a view of."""
    while not isinstance(value.owner, ir.Block) and value.owner.name in VIEWS:
        value = value.owner.operands[0]
    return value


@dataclass
class _Lifetime:
    size: int
    first: int
    last: int


@dataclass(frozen=True)
class Arena:
    """A plan's statically allocated memory.

    `offsets` is keyed by each static tensor that a call, a branch or a loop returns, and by each op
    that needs working memory. A loop keeps its state at its results' offsets. Its working memory
    has room for a second copy, for iterations that swap parts of the state.
    """

    size: int
    offsets: dict[Hashable, int]


def plan_arena(
    block: ir.Block, elsewhere: set[ir.Value], working_bytes: Callable[[ir.Operation], int]
) -> Arena:
    """Lays out the arena for `block`, without the tensors in `elsewhere`, such as outputs."""
    lifetimes = _Lifetimes(elsewhere, working_bytes)
    lifetimes.walk(block)

    offsets: dict[Hashable, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end and last use, by start
    size = 0
    for key, lifetime in lifetimes.found.items():
        live = [each for each in live if each[2] >= lifetime.first]
        # The lowest gap, because the memory there is the likeliest to be in the cache.
        offset = 0
        for start, end, _ in (*live, (math.inf, 0, 0)):
            if offset + lifetime.size <= start:
                break
            offset = max(offset, end)
        bisect.insort(live, (offset, offset + lifetime.size, lifetime.last))
        offsets[key], size = offset, max(size, offset + lifetime.size)
    return Arena(size, offsets)


class _Lifetimes:
    def __init__(
        self, elsewhere: set[ir.Value], working_bytes: Callable[[ir.Operation], int]
    ) -> None:
        self.elsewhere, self.working_bytes = elsewhere, working_bytes
        self.found: dict[Hashable, _Lifetime] = {}
        self.time = 0

    def walk(self, block: ir.Block) -> set[ir.Value]:
        """Gives the tensors that the block uses."""
        used: set[ir.Value] = set()
        for op in (each.operation for each in block):
            self.time += 1
            held: set[Hashable] = {base_of(value) for value in op.operands if is_tensor(value)}
            held |= self._allocate(op)
            start = self.time
            for region in op.regions:
                for inner in region.blocks:
                    # What a loop uses from outside must last through every iteration.
                    inside = self.walk(inner) & self.found.keys()
                    held |= {value for value in inside if self.found[value].first <= start}
            for key in held & self.found.keys():
                self.found[key].last = self.time
            used |= held
        return used

    def _allocate(self, op: ir.Operation) -> set[Hashable]:
        if op.name not in ("func.call", "scf.if", "scf.while"):
            return set()
        tensors = [each for each in op.results if is_tensor(each) and spec_of(each).is_static]
        sizes = {each: aligned(byte_size(each)) for each in tensors}
        working = sum(sizes.values()) if op.name == "scf.while" else self.working_bytes(op)
        sizes = {each: size for each, size in sizes.items() if each not in self.elsewhere}
        for key, size in {**sizes, op: aligned(working)}.items():
            self.found[key] = _Lifetime(size, self.time, self.time)
        return {*sizes, op}
