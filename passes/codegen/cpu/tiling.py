"""Cuts an extent into tiles. Each size of tile gets its own code.

A fixed extent needs no masks. An open one has counts that are worked out at run time, and a last
tile whose size is open too, or whose last rows repeat.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from baton.ir.index import Counter, Size, is_open, proves, typical
from baton.passes.codegen.emit import Idx, Index, bounds, ceil_div, clamp, least, loop, when, within
from baton.passes.codegen.emit.addressing import as_index, index_value

# The short tiles of an open extent have this many fewer rows, so that at most one row repeats.
_SHORTER = 2


@dataclass(frozen=True)
class Tiling:
    """Runs of equal tiles, each as (count, size), laid end to end.

    Both are integers for a fixed extent. If there is an `end`, the last tile may reach past it.
    """

    runs: tuple[tuple[Any, Any], ...]
    end: Idx | None = None

    @staticmethod
    def of(*runs: tuple[Idx, Idx]) -> "Tiling":
        return Tiling(tuple((count, size) for count, size in runs if count != 0 and size != 0))

    @staticmethod
    def by_size(extent: Idx, size: int) -> "Tiling":
        """Cuts an extent into whole tiles of this size, and then one of what is left."""
        whole, rest = divmod(extent, size)
        if isinstance(rest, int):
            return Tiling.of((whole, size), (1, rest))
        if proves(extent, size):
            # A proof may show what the formula's own range does not, and a tile needs a range.
            bounded = extent if bounds(extent)[1] <= size else opaque(extent, most=size)
            return Tiling.of((least(extent, 1), bounded))
        return Tiling.of((whole, size), (least(rest, 1), opaque(rest, low=1)))

    @staticmethod
    def evenly(extent: Idx, most: int) -> "Tiling":
        """The fewest tiles of at most this size, differing by little: 14 is 5 + 5 + 4."""
        if isinstance(extent, int):
            count = max(ceil_div(extent, most), 1)
            size, larger = divmod(extent, count)
            return Tiling.of((larger, size + 1), (count - larger, size))
        most = int(min(most, bounds(extent)[1]))
        if extent % most == 0 or most <= _SHORTER:
            return Tiling(((opaque(ceil_div(extent, most)), most),), extent)
        tiles = opaque(ceil_div(extent, most))
        short = opaque(least(-extent % most // _SHORTER, tiles))
        return Tiling(((tiles - short, most), (short, most - _SHORTER)), extent)

    @staticmethod
    def of_share(size: Idx, most: int) -> "Tiling":
        """As `evenly`, for one of the `Shares` of a fixed extent, with no tile past its end."""
        smallest, largest = bounds(size)
        if largest - smallest != 1:
            return Tiling.evenly(size, most)
        count = ceil_div(int(largest), most)
        low = int(smallest) // count
        return Tiling.of((size - count * low, low + 1), (count * (low + 1) - size, low))

    def or_single(self) -> "Tiling":
        """These tiles of an open extent, replaced by one tile of size 1 where the extent is 1."""
        assert self.end is not None
        is_more = one_if_at_least(self.end, 2)
        runs = [(opaque(count * is_more), size) for count, size in self.runs]
        return Tiling((*runs, (opaque(least(self.end, 1) - is_more), 1)), self.end)

    @cached_property
    def count(self) -> Any:
        return sum(count for count, _ in self.runs)

    @property
    def largest(self) -> int:
        return int(max(bounds(size)[1] for _, size in self.runs))

    def start(self, tile: Idx) -> Idx:
        """Where a tile starts. The one after the last starts where that ends."""
        first: Idx = 0
        start: Idx = 0
        for count, size in self.runs:
            first, start = first + count, start + clamp(tile - first, 0, count) * size
        return opaque(start)

    def positions(self, start: Idx, size: Idx) -> list[Idx]:
        """The positions in a tile of a fixed size. Any past the end repeat the last one."""
        assert isinstance(size, int)
        if self.end is None or (self.end % size == 0 and len(self.runs) == 1):
            return [start + i for i in range(size)]
        has_short = len(self.runs) > 1 and self.runs[1][1] == size - _SHORTER
        sure = size - 1 if size == self.largest and has_short else 1
        return [start + i if i < sure else least(start + i, self.end - 1) for i in range(size)]

    def each(self) -> Iterator[tuple[Idx, Any]]:
        """Emits a loop for each run, and yields a tile's start and size inside it."""
        start: Idx = 0
        for count, size in self.runs:
            with loop(count) as tile:
                yield start + _only_or(tile, count) * size, size
            start += count * size

    def at(self, tile: Idx) -> Iterator[tuple[Idx, Any]]:
        """Emits a branch for each run, and yields the start and size of `tile` inside it."""
        first: Idx = 0
        start: Idx = 0
        for count, size in self.runs:
            condition = len(self.runs) == 1 or within(tile - first, count)
            if condition is not False:
                with when(condition):
                    yield start + narrowed(tile - first, count) * size, size
            first, start = first + count, start + count * size


@dataclass(frozen=True)
class Shares:
    """An extent in `count` parts that differ by one at most. They all have the same code."""

    extent: Idx
    count: Idx
    largest: int

    def at(self, share: Idx) -> Iterator[tuple[Idx, Any]]:
        """Yields the start and the size of one share, as `Tiling.at` does."""
        first, stop = (opaque(i * self.extent // self.count) for i in (share, share + 1))
        if isinstance(self.extent, int) and isinstance(self.count, int):
            smallest, largest = self.extent // self.count, ceil_div(self.extent, self.count)
            yield first, opaque(stop - first, smallest, largest) if smallest < largest else largest
        else:
            yield first, opaque(least(stop - first, self.largest))


def opaque(formula: Idx, low: int = 0, most: float = math.inf) -> Idx:
    """`formula` as a size of its own, so that the indices that are built on it stay short."""
    if isinstance(formula, int):
        return formula
    high = min(bounds(formula)[1], most)
    if high <= low:
        return low
    return Size("?", low, high, typical(formula), partial(index_value, formula)).index


def one_if_at_least(count: Idx, limit: int) -> Idx:
    """1 if `count >= limit`, and otherwise 0. As a factor of a loop's count, it skips the loop."""
    return opaque(clamp(count - limit + 1, 0, 1))


def _only_or(position: Idx, count: Idx) -> Idx:
    return 0 if bounds(count)[1] <= 1 else position


def narrowed(position: Idx, count: Idx) -> Idx:
    """`position` with the range `0 <= position < count`, which the caller knows to hold."""
    if bounds(count)[1] <= 1 or not isinstance(position, Index):
        return _only_or(position, count)
    if proves(0, position) and proves(position + 1, count):
        return position
    if is_open(count):
        return Counter(count, partial(index_value, position)).index
    return as_index(index_value(position), 0, bounds(count)[1] - 1)
