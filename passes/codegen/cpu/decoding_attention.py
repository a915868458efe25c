"""Attention for a few queries over many keys, as when text is generated a token at a time.

Memory is the limit here, so keys and values are read once, where they lie. To give all threads
work, the keys are cut into parts, and a second launch joins the parts' sums. A job takes a block of
its part through all the heads, since a state keeps a position's heads side by side.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial

from baton.ir.index import bounds, typical
from baton.passes.codegen.cpu.attention_operands import AttentionShape, Head
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.softmax import RunningSoftmax
from baton.passes.codegen.cpu.subnormals import are_only_moved, may_flush_reads
from baton.passes.codegen.cpu.tiling import Tiling, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    clamp,
    constant,
    fold,
    least,
    loop,
    loops,
    maximum,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.lanes import across_lanes, assemble, shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.stages import Array, Read
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.plan.arena import ALIGNMENT

# The count of parts does not depend on that of threads, so that the result does not either.
_MOST_PARTS = 16
_BYTES_OF_A_PART = 1 << 16

_FEWEST_BLOCK_KEYS, _MOST_BLOCK_KEYS = 16, 64

# The keys whose products with a query are summed together.
_KEYS = 8

_MOST_VECTORS = 8

# A row's record in a part: these two, and then its weighted sums.
_PEAK, _TOTAL, _SUMS = 0, 1, 16


class DecodingAttention:
    """The template, for sizes at which each key head has at most `most_rows` rows."""

    def __init__(
        self, workspace: CpuWorkspace, nest: Nest, shape: AttentionShape, most_rows: int
    ) -> None:
        self.nest, self.shape, self.lanes = nest, shape, workspace.lanes(FLOAT32)
        self.most_rows = int(min(most_rows, bounds(shape.rows)[1]))
        self.rows = opaque(least(shape.rows, most_rows))
        self.key_bytes = (
            typical(shape.key_heads, 1) * (shape.depth + shape.width) * FLOAT32.itemsize
        )
        pairs = ceil_div(shape.keys, 2 * max(_BYTES_OF_A_PART // self.key_bytes, _KEYS))
        self.parts = opaque(clamp(2 * pairs, 1, _MOST_PARTS), low=1)
        fitting = workspace.target.cache_bytes(2) // 4 // self.key_bytes // _FEWEST_BLOCK_KEYS
        self.block = min(max(fitting, 1) * _FEWEST_BLOCK_KEYS, _MOST_BLOCK_KEYS)
        self.record = _SUMS + ceil_div(shape.width, _SUMS) * _SUMS
        self.part_size = self.most_rows * self.record

        def memory(size: Idx, is_private: bool) -> Array:
            return workspace.reserve(Array((size,), FLOAT32), is_private=is_private)

        self.records = memory(shape.heads * int(bounds(self.parts)[1]) * self.part_size, False)
        self.weights = memory(self.most_rows * self.block, True)
        factors = [each.read for each in (shape.stage.query, shape.stage.key, shape.stage.value)]
        self.flushes = may_flush_reads(workspace, nest.reads) and are_only_moved(nest, factors)

    def launches(self) -> list[CpuLaunch]:
        shape, batch = self.shape, self.shape.batch
        joining = typical(self.parts) * (20 + shape.width / self.lanes)
        return [
            CpuLaunch("decoding attention", batch * self.parts, _BYTES_OF_A_PART / 4, self._attend),
            CpuLaunch("joining", batch * shape.key_heads * self.rows, joining, self._join),
        ]

    def _record(self, thread: CpuThread, head: Idx, part: Idx, row: Idx) -> Pointer:
        place = (head * self.parts + part) * self.part_size + row * self.record
        return thread.pointers[self.records] + place

    def _attend(self, thread: CpuThread, _origin: Position, job: Idx) -> None:
        """Emits a job of the first launch: all the heads, through one part of the keys."""
        shape, (batch, part) = self.shape, divmod(job, self.parts)
        softmax = RunningSoftmax(thread, self.lanes, shape.stage.zero_nans)
        with loops([shape.key_heads, self.rows]) as (number, row):
            record = self._record(thread, batch * shape.key_heads + number, part, row)
            for field, value in zip((_PEAK, _TOTAL), softmax.start(), strict=True):
                record.store(field, value)
            for first, lanes in Tiling.by_size(shape.width, self.lanes).each():
                record.store(_SUMS + first + thread.lane(lanes), constant(0, FLOAT32))

        start, stop = (opaque(i * shape.keys // self.parts) for i in (part, part + 1))
        blocks = ceil_div(opaque(stop - start), self.block)
        with (
            thread.mode.flushing(self.flushes),
            loops([blocks, shape.key_heads]) as (block, number),
        ):
            head = Head(thread, self.nest, shape, batch * shape.key_heads + number)
            first = start + block * self.block
            count = opaque(least(stop - first, self.block), low=1)
            self._multiply_keys(head, first, count)
            with loop(self.rows) as row:
                record = self._record(thread, head.number, part, row)
                weights = thread.pointers[self.weights] + row * self.block

                def score(_: Idx, key: Idx, product: Number) -> Number:
                    return head.score(row, first + key, product)

                so_far = map(record.load, (_PEAK, _TOTAL))
                peak, total, decay = softmax.advance(weights, 0, count, score, *so_far)
                record.store(_PEAK, peak)
                record.store(_TOTAL, total)
                self._add_values(head, row, record + _SUMS, decay, weights, first, count)

    def _prefetch(
        self,
        head: Head,
        read: Callable[[Idx, Idx], Read],
        size: int,
        first: Idx,
        done: Idx,
        pace: float,
    ) -> None:
        """One step's share of prefetching keys or values from `first` on, after `done` steps.

        A row takes `pace` steps for each key. A burst would stall, so all the steps take part.
        """
        per_line = ALIGNMENT // read(0, 0).array.dtype.itemsize
        lines = ceil_div(size, per_line)
        share = math.ceil(lines / (pace * self.shape.group))
        for i in range(share):
            key, line = divmod(done * share + i, lines)
            head.thread.prefetch(read(first + key, line * per_line))

    def _multiply_keys(self, head: Head, first: Idx, count: Idx) -> None:
        thread, shape = head.thread, self.shape
        steps = shape.depth // (lanes := math.gcd(shape.depth, self.lanes))
        with loop(ceil_div(count, _KEYS)) as group:
            keys = [first + least(group * _KEYS + i, count - 1) for i in range(_KEYS)]
            with loop(self.rows) as row:

                def step(i: Idx, sums: list[Number]) -> list[Number]:
                    done = (group * shape.group + row) * steps + i
                    self._prefetch(head, head.value, shape.width, first, done, steps / _KEYS)
                    along = i * lanes + thread.lane(lanes)
                    query = head.query(row, along)
                    return [
                        thread.machine.multiply_add(query, head.load(head.key(key, along)), total)
                        for key, total in zip(keys, sums, strict=True)
                    ]

                sums = fold(steps, [constant(0, FLOAT32, lanes)] * _KEYS, step)
                place = row * self.block + group * _KEYS + thread.lane(_KEYS)
                thread.pointers[self.weights].store(place, _each_summed(sums))

    def _add_values(
        self,
        head: Head,
        row: Idx,
        sums: Pointer,
        decay: Number,
        weights: Pointer,
        first: Idx,
        count: Idx,
    ) -> None:
        thread, multiply_add = head.thread, head.thread.machine.multiply_add

        def step(columns: list[Idx], key: Idx, parts: list[Number]) -> list[Number]:
            self._prefetch(head, head.key, self.shape.depth, first + count, row * count + key, 1)
            weight = weights.load(key)
            values = (head.load(head.value(first + key, column)) for column in columns)
            return [multiply_add(weight, *pair) for pair in zip(values, parts, strict=True)]

        for start, size in Tiling.by_size(self.shape.width, _MOST_VECTORS * self.lanes).each():
            vectors = dict(thread.vectors(start, size, self.lanes))
            zeros = [constant(0, FLOAT32, lanes) for lanes in vectors.values()]
            parts = fold(count, zeros, partial(step, list(vectors)))
            for column, part in zip(vectors, parts, strict=True):
                sums.store(column, multiply_add(sums.load(column), decay, part))

    def _join(self, thread: CpuThread, _origin: Position, job: Idx) -> None:
        """Emits a job of the second launch, which joins the parts' sums for one row."""
        shape, (number, row) = self.shape, divmod(job, self.rows)
        softmax = RunningSoftmax(thread, self.lanes, shape.stage.zero_nans)
        shares = thread.pointers[self.weights]

        def field(part: Idx, offset: Idx) -> Number:
            return self._record(thread, number, part, row).load(offset)

        def weighted_sum(offset: Idx, lanes: int) -> Number:
            def add(part: Idx, total: list[Number]) -> list[Number]:
                return [thread.machine.multiply_add(shares.load(part), field(part, offset), *total)]

            return fold(self.parts, [constant(0, FLOAT32, lanes)], add)[0]

        lowest = softmax.start()[:1]
        (peak,) = fold(self.parts, lowest, lambda i, peak: [maximum(peak[0], field(i, _PEAK))])
        with loop(self.parts) as part:
            shares.store(part, softmax.share(field(part, _PEAK), peak))
        factor = softmax.inverse(weighted_sum(_TOTAL, 1), shape.has_keys)
        for first, lanes in Tiling.by_size(shape.width, self.lanes).each():
            column = first + thread.lane(lanes)
            mean = weighted_sum(_SUMS + column, lanes) * factor
            Head(thread, self.nest, shape, number).finish(row, column, mean)


def _each_summed(vectors: list[Number]) -> Number:
    """One vector, whose lane `i` is the sum of all the lanes of vector `i`. There are eight.

    The shuffles are those that stay within the halves of a register, which are the cheap ones.
    """
    if vectors[0].lanes < _KEYS:
        return assemble(_KEYS, lambda i: across_lanes(Number.__add__, vectors[i]))
    if vectors[0].lanes > _KEYS:
        vectors = [shuffle(x, x, range(8)) + shuffle(x, x, range(8, 16)) for x in vectors]
    neighbours = [0, 2, 8, 10, 4, 6, 12, 14]
    for picks, apart in ((neighbours, 1), (neighbours, 1), ([0, 1, 2, 3, 8, 9, 10, 11], 4)):
        others = [pick + apart for pick in picks]
        pairs = itertools.batched(vectors, 2)
        vectors = [shuffle(a, b, picks) + shuffle(a, b, others) for a, b in pairs]
    return vectors[0]
