"""A softmax that is taken a block of scores at a time, as both templates for attention need.

Each query keeps its highest score and its sum of weights so far. When the highest grows, all that
has been summed is scaled down by a `decay`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from baton.passes.codegen.cpu.launch import CpuThread
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    ceil_div,
    choose_all,
    compare,
    constant,
    fold,
    least,
    loop,
    select,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.lanes import across_lanes, lane_of
from baton.passes.codegen.kernels.pointers import Pointer

type Score = Callable[[Idx, Number], Number]
"""Gives the scores of the keys at an index in the block, from their products with the query."""


def higher(peak: Number, score: Number) -> Number:
    """One instruction. It passes over a score that is NaN, which reaches the sum anyway."""
    return select(score > peak, score, peak)


@dataclass(frozen=True)
class RunningSoftmax:
    thread: CpuThread
    lanes: int
    zero_nans: bool

    @staticmethod
    def start() -> list[Number]:
        """The peak and the total before the first block."""
        return [constant(-math.inf, FLOAT32), constant(0, FLOAT32)]

    def advance(
        self, row: Pointer, count: Idx, score: Score, peak: Number, total: Number
    ) -> list[Number]:
        """Turns the `count` products at `row` into weights. Gives the peak, total and decay."""
        lane, vectors = self.thread.lane(self.lanes), ceil_div(count, self.lanes)
        new_peak = higher(peak, self._apply_masks(row, count, score))
        origin = _origin(new_peak)

        def weigh(i: Idx, sums: list[Number]) -> list[Number]:
            weights = self._exp(row.load(i * self.lanes + lane) - origin)
            row.store(i * self.lanes + lane, weights)
            return [sums[0] + weights]

        (sums,) = fold(vectors, [constant(0, FLOAT32, self.lanes)], weigh)
        decay = self._exp(peak - origin)
        total = total * decay + across_lanes(Number.__add__, sums)

        def count_as_zero() -> list[Number]:
            zero = constant(0, FLOAT32)
            with loop(vectors) as i:
                row.store(i * self.lanes + lane, zero)
            # As the peak, a NaN stays, and so all later blocks come here too.
            return [total, zero, zero]

        is_lost = self.zero_nans and compare("!=", total, total)
        return choose_all(is_lost, count_as_zero, lambda: [new_peak, total, decay])

    def share(self, peak: Number, joint_peak: Number) -> Number:
        """The factor that brings sums with their own `peak` to the scale of a higher one."""
        factor = self._exp(peak - _origin(joint_peak))
        return select(compare("!=", factor, factor), 0, factor) if self.zero_nans else factor

    def inverse(self, total: Number, has_keys: Condition) -> Number:
        """The factor that turns a weighted sum into a mean."""
        if_all_masked = 0 if self.zero_nans else select(has_keys, constant(math.nan, FLOAT32), 0)
        return select(compare("==", total, 0), if_all_masked, 1 / total)

    def _apply_masks(self, row: Pointer, count: Idx, score: Score) -> Number:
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


def _origin(peak: Number) -> Number:
    """What is taken off the scores. While all are masked, their weights must be 0, not NaN."""
    return select(compare("==", peak, -math.inf), 0, peak)
