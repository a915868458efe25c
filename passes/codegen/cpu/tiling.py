"""Cuts an extent into tiles. Each size of tile gets its own code, so that none needs a mask."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from baton.passes.codegen.emit import Idx, Index, bounds, ceil_div, loop, when, within
from baton.passes.codegen.emit.addressing import as_index, index_value


@dataclass(frozen=True)
class Tiling:
    """Runs of equal tiles, each as (count, size), laid end to end."""

    runs: tuple[tuple[int, int], ...]

    @staticmethod
    def of(*runs: tuple[int, int]) -> "Tiling":
        return Tiling(tuple((count, size) for count, size in runs if count and size))

    @staticmethod
    def by_size(extent: int, size: int) -> "Tiling":
        """Whole tiles, and then what is left."""
        return Tiling.of((extent // size, size), (1, extent % size))

    @staticmethod
    def evenly(extent: int, most: int) -> "Tiling":
        """The fewest tiles of at most this size, differing by at most one: 14 is 5 + 5 + 4."""
        count = max(ceil_div(extent, most), 1)
        size, larger = divmod(extent, count)
        return Tiling.of((larger, size + 1), (count - larger, size))

    @cached_property
    def count(self) -> int:
        return sum(count for count, _ in self.runs)

    @property
    def largest(self) -> int:
        return max(size for _, size in self.runs)

    def each(self) -> Iterator[tuple[Idx, int]]:
        """Emits a loop for each run, and yields a tile's start and size inside it."""
        start = 0
        for count, size in self.runs:
            with loop(count) as tile:
                yield start + tile * size, size
            start += count * size

    def at(self, tile: Idx) -> Iterator[tuple[Idx, int]]:
        """Emits a branch for each run, and yields the start and size of `tile` inside it."""
        first = start = 0
        for count, size in self.runs:
            condition = len(self.runs) == 1 or within(tile - first, count)
            if condition is not False:
                with when(condition):
                    yield start + narrowed(tile - first, count) * size, size
            first, start = first + count, start + count * size


def narrowed(position: Idx, count: int) -> Idx:
    """`position` as an index whose range is `range(count)`, which the caller guarantees."""
    if count == 1 or not isinstance(position, Index):
        return 0 if count == 1 else position
    low, high = bounds(position)
    if low >= 0 and high < count:
        return position
    return as_index(index_value(position), 0, count - 1)
