"""Gives each of a plan's tensors an offset in one arena, sharing memory where lifetimes allow."""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from mlir import ir

from baton.ir.dialect import dtype_of, spec_of
from baton.ir.index import Idx, greatest, proves, typical
from baton.passes.codegen.emit import ceil_div
from baton.passes.codegen.kernels.shapes import Shapes, is_tensor
from baton.passes.codegen.plan.hosts import MAKERS, VIEWS, Hosts

ALIGNMENT = 64


def aligned[T: Idx](size: T) -> T:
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
    size: Idx
    first: int
    last: int


@dataclass(frozen=True)
class Arena:
    """A plan's statically allocated memory.

    `offsets` is keyed by each static tensor that a call, a branch or a loop returns, and by each op
    that needs working memory. A loop keeps its state at its results' offsets. Its working memory
    has room for a second copy, for iterations that swap parts of the state.
    """

    size: Idx
    offsets: Mapping[Hashable, Idx]


def plan_arena(
    block: ir.Block,
    shapes: Shapes,
    elsewhere: set[ir.Value],
    hosts: Hosts,
    working_bytes: Callable[[ir.Operation], Idx],
) -> Arena:
    """Lays out the arena for `block`, without the tensors in `elsewhere`, such as outputs.

    A tensor that has a host lengthens the host's lifetime, and gets no offset of its own.
    """
    lifetimes = _Lifetimes(shapes, elsewhere, hosts, working_bytes)
    lifetimes.walk(block)
    is_fixed = all(isinstance(each.size, int) for each in lifetimes.found.values())
    return (_first_fit if is_fixed else _by_slots)(lifetimes.found)


def _by_slots(lifetimes: Mapping[Hashable, _Lifetime]) -> Arena:
    """A layout that holds at every size: each slot is as large as the largest tensor in it."""
    sizes: list[Idx] = []
    last_uses: list[int] = []
    slots: dict[Hashable, int] = {}
    held: set[tuple[int, Idx]] = set()
    usual, fits = functools.cache(typical), functools.cache(proves)
    for key, lifetime in lifetimes.items():
        if lifetime.size == 0:
            continue

        def cost(slot: int, size: Idx = lifetime.size) -> tuple[bool, int]:
            spare = usual(sizes[slot]) - usual(size)
            return spare < 0 or not fits(size, sizes[slot]), abs(spare)

        free = [slot for slot, last in enumerate(last_uses) if last < lifetime.first]
        if (slot := min(free, key=cost, default=len(sizes))) == len(sizes):
            sizes.append(0)
            last_uses.append(0)
        # A slot's formula must not grow with each tensor that it has held.
        if (slot, lifetime.size) not in held:
            held.add((slot, lifetime.size))
            sizes[slot] = greatest(sizes[slot], lifetime.size)
        slots[key], last_uses[slot] = slot, lifetime.last
    *starts, total = itertools.accumulate(sizes, initial=0)
    return Arena(total, {key: starts[slots[key]] if key in slots else 0 for key in lifetimes})


def _first_fit(lifetimes: Mapping[Hashable, Any]) -> Arena:
    """A layout for fixed sizes: each tensor gets the lowest gap that it fits."""
    offsets: dict[Hashable, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end and last use, by start
    size = 0
    for key, lifetime in lifetimes.items():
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
    """Finds the size and the first and last use of everything that lies in the arena."""

    def __init__(
        self,
        shapes: Shapes,
        elsewhere: set[ir.Value],
        hosts: Hosts,
        working_bytes: Callable[[ir.Operation], Idx],
    ) -> None:
        self.shapes, self.elsewhere, self.working_bytes = shapes, elsewhere, working_bytes
        self.hosts = hosts
        self.found: dict[Hashable, _Lifetime] = {}
        self.time = 0

    def walk(self, block: ir.Block) -> set[ir.Value]:
        """Notes the lifetimes in a block, and returns the tensors that it uses."""
        used: set[ir.Value] = set()
        for op in (each.operation for each in block):
            self.time += 1
            bases = (base_of(value) for value in op.operands if is_tensor(value))
            held: set[Hashable] = {self.hosts.get(base, base) for base in bases}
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
        if op.name not in MAKERS:
            return set()
        tensors = [x for x in op.results if is_tensor(x) and not self.shapes.depends_on_data(x)]
        sizes = {x: aligned(math.prod(self.shapes.of(x)) * dtype_of(x).itemsize) for x in tensors}
        working = sum(sizes.values()) if op.name == "scf.while" else self.working_bytes(op)
        sizes = {self.hosts.get(each, each): size for each, size in sizes.items()}
        sizes = {each: size for each, size in sizes.items() if each not in self.elsewhere}
        for key, size in {**sizes, op: aligned(working)}.items():
            self.found.setdefault(key, _Lifetime(size, self.time, self.time))
        return {*sizes, op}
