"""A softmax that is taken a block of scores at a time, as both templates for attention need.

Each query keeps its highest score and its sum of weights so far. When the highest grows, all that
has been summed is scaled down by a `decay`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import batched

from baton.passes.codegen.cpu.launch import CpuThread
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    ceil_div,
    compare,
    constant,
    fold,
    least,
    loop,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.lanes import across_lanes, extract, insert, lane_of, shuffle
from baton.passes.codegen.kernels.pointers import Pointer

type Score = Callable[[Idx, Idx, Number], Number]
"""Gives a row's scores for the keys at an index in the block, from their products with it."""

# An exponential is one long chain of steps, so this many rows take turns.
_ROWS_IN_TURN = 4


def higher(peak: Number, score: Number) -> Number:
    """The maximum in one instruction. It ignores a `score` of NaN, which reaches the sum anyway."""
    return select(score > peak, score, peak)


@dataclass(frozen=True)
class RunningSoftmax:
    """Emits the softmax's steps. With `zero_nans`, a row that would be NaN becomes zeros."""

    thread: CpuThread
    lanes: int
    zero_nans: bool

    @staticmethod
    def start() -> list[Number]:
        """The peak and the total before the first block."""
        return [constant(-math.inf, FLOAT32), constant(0, FLOAT32)]

    def advance(
        self, rows: Pointer, pitch: int, count: Idx, score: Score, peak: Number, total: Number
    ) -> list[Number]:
        """Turns `count` products in each row into weights. Gives the peaks, totals and decays.

        Those have a lane for each row, and the rows lie `pitch` apart.
        """
        vectors = ceil_div(count, self.lanes)

        def find_peak(i: Idx, found: list[Number]) -> list[Number]:
            highest = self._apply_masks(rows + i * pitch, count, partial(score, i))
            return [insert(found[0], i, highest)]

        new_peak = higher(peak, *fold(peak.lanes, [peak], find_peak))
        origin = _origin(new_peak)
        decay = self._exp(peak - origin)
        total = total * decay + self._weigh(rows, pitch, vectors, origin)
        if not self.zero_nans:
            return [new_peak, total, decay]
        with loop(total.lanes) as i, when(_is_nan(extract(total, i))), loop(vectors) as j:
            place = i * pitch + j * self.lanes + self.thread.lane(self.lanes)
            rows.store(place, constant(0, FLOAT32))
        # As the peak, a NaN stays, and so all later blocks are lost too.
        pairs = (total, new_peak), (0, total), (0, decay)
        return [select(_is_nan(total), *pair) for pair in pairs]

    def _weigh(self, rows: Pointer, pitch: int, vectors: Idx, origin: Number) -> Number:
        """Makes the scores weights, and gives each row's sum of them."""
        lane, together = self.thread.lane(self.lanes), math.gcd(origin.lanes, _ROWS_IN_TURN)

        def weigh_group(group: Idx, totals: list[Number]) -> list[Number]:
            numbers = [group * together + i for i in range(together)]
            origins = _joined([extract(origin, i).broadcast(self.lanes) for i in numbers])

            def step(j: Idx, sums: list[Number]) -> list[Number]:
                places = [i * pitch + j * self.lanes + lane for i in numbers]
                weights = self._exp(_joined(list(map(rows.load, places))) - origins)
                for place, part in zip(places, _parts(weights, together), strict=True):
                    rows.store(place, part)
                return [sums[0] + weights]

            (sums,) = fold(vectors, [constant(0, FLOAT32, origins.lanes)], step)
            for i, part in zip(numbers, _parts(sums, together), strict=True):
                totals = [insert(totals[0], i, across_lanes(Number.__add__, part))]
            return totals

        return fold(origin.lanes // together, [origin], weigh_group)[0]

    def share(self, peak: Number, joint_peak: Number) -> Number:
        """The factor that brings sums with their own `peak` to the scale of a higher one."""
        factor = self._exp(peak - _origin(joint_peak))
        return select(_is_nan(factor), 0, factor) if self.zero_nans else factor

    def inverse(self, total: Number, has_keys: Condition) -> Number:
        """The factor that turns a weighted sum into a mean."""
        if_all_masked = 0 if self.zero_nans else select(has_keys, constant(math.nan, FLOAT32), 0)
        return select(compare("==", total, 0), if_all_masked, 1 / total)

    def _apply_masks(
        self, row: Pointer, count: Idx, score: Callable[[Idx, Number], Number]
    ) -> Number:
        """Makes the products scores, with -inf up to the next whole vector. Gives the highest."""
        whole, rest = divmod(count, self.lanes)
        every = self.thread.lane(self.lanes)

        def step(i: Idx, peaks: Number, active: Idx) -> list[Number]:
            first = i * self.lanes
            scores = score(first + active, row.load(first + every))
            if (lane := lane_of(active)) and lane.limit is not None:
                scores = select(lane.mask, scores, -math.inf)
            row.store(first + every, scores)
            return [higher(peaks, scores)]

        lowest = [constant(-math.inf, FLOAT32, self.lanes)]
        peaks = fold(whole, lowest, lambda i, peaks: step(i, peaks[0], every))
        if rest != 0:
            last = self.thread.masked_lane(self.lanes, opaque(rest, low=1, most=self.lanes))
            peaks = fold(least(rest, 1), peaks, lambda _, peaks: step(whole, peaks[0], last))
        return across_lanes(higher, peaks[0])

    def _exp(self, x: Number) -> Number:
        return self.thread.machine.polynomials.exp(x)


def _joined(vectors: list[Number]) -> Number:
    """The vectors end to end. Their count is a power of two."""
    while len(vectors) > 1:
        vectors = [shuffle(a, b, range(2 * a.lanes)) for a, b in batched(vectors, 2)]
    return vectors[0]


def _parts(vector: Number, count: int) -> list[Number]:
    size = vector.lanes // count
    return [shuffle(vector, vector, range(i * size, (i + 1) * size)) for i in range(count)]


def _is_nan(x: Number) -> Number:
    return compare("!=", x, x)


def _origin(peak: Number) -> Number:
    """What is subtracted from the scores: the peak, or 0 while all are masked, to avoid NaN."""
    return select(compare("==", peak, -math.inf), 0, peak)
