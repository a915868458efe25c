"""Attention for many queries: two products in register tiles, round a running softmax.

A job takes some rows through all the keys, a block at a time, and packs each block's keys and
values as panels. A tile of rows leaves out the keys at the block's end whose weights are sure to
be 0, which under a causal mask is half of them.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from baton.ir.index import bounds, proves, typical
from baton.passes.codegen.cpu.attention_operands import AttentionShape, Head
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.registers import most_rows
from baton.passes.codegen.cpu.softmax import RunningSoftmax
from baton.passes.codegen.cpu.streams import unrolled_fold
from baton.passes.codegen.cpu.subnormals import may_flush_reads
from baton.passes.codegen.cpu.tiling import Tiling, opaque
from baton.passes.codegen.cpu.transposes import SIDE, turned
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    constant,
    fold,
    greatest,
    least,
    less,
    loop,
    maximum,
    number,
    repeat_while,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.configs import Tunable, describe_stage
from baton.passes.codegen.kernels.lanes import across_lanes, reduce_lanes, shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position

_PANEL_VECTORS = 2

# Packing a block costs as much as several rows do, so jobs are tall if there are enough of them.
_FEWEST_JOB_ROWS, _ENOUGH_JOBS = 132, 12
_MOST_BLOCK_KEYS = 512

# A score that lies this far under the peak has a weight of exactly 0 in float32.
_UNDERFLOW = 128.0


@dataclass(frozen=True)
class AttentionConfig:
    """The most rows of a job, and the keys of a block."""

    rows: int
    keys: int


class TiledAttention:
    """The template's config, scratch memory and launch."""

    def __init__(self, workspace: CpuWorkspace, nest: Nest, shape: AttentionShape) -> None:
        self.nest, self.shape = nest, shape
        self.flushes = may_flush_reads(workspace, nest.reads)
        self.lanes = workspace.lanes(FLOAT32)
        self.panel = _PANEL_VECTORS * self.lanes
        self.height = int(min(most_rows(workspace.target, _PANEL_VECTORS), bounds(shape.rows)[1]))
        self.config = workspace.chooser.choose(self._default_config(workspace), self._knobs)
        most_keys = int(min(self.config.keys, bounds(shape.keys)[1]))
        self.block = ceil_div(most_keys, self.panel) * self.panel
        self.job_tiles = ceil_div(int(min(self.config.rows, bounds(shape.rows)[1])), self.height)

        def scratch(size: int) -> Array:
            return workspace.reserve(Array((size,), FLOAT32), is_private=True)

        # Only between blocks do the tiles need room of their own.
        self.has_one_block = proves(shape.keys, self.block)
        rows = self.height * (1 if self.has_one_block else self.job_tiles)
        self.sums, self.peaks, self.totals = (scratch(rows * n) for n in (shape.width, 1, 1))
        self.queries, self.decays = scratch(self.height * shape.depth), scratch(self.height)
        self.keys = scratch(self.block * shape.depth)
        self.values = scratch(self.block * ceil_div(shape.width, self.panel) * self.panel)
        self.weights = scratch(self.height * self.block)

    def _default_config(self, workspace: CpuWorkspace) -> AttentionConfig:
        """A block's keys and values take a quarter of the cache, and a job's rows another."""
        shape = self.shape
        key_bytes = (shape.depth + shape.width) * FLOAT32.itemsize
        fitting = workspace.target.cache_bytes(2) // 4 // key_bytes
        rows = min(fitting, typical(shape.heads * shape.rows) // _ENOUGH_JOBS + self.height)
        keys = max(min(fitting, _MOST_BLOCK_KEYS), self.panel)
        return AttentionConfig(max(rows, _FEWEST_JOB_ROWS), keys)

    def _knobs(self) -> Tunable:
        products = self.shape.stage.products
        knobs = {"rows": (24, 48, 96, 132, 264), "keys": (64, 128, 256, 512)}
        return Tunable("attention", describe_stage(products, products.shape), knobs)

    def launch(self) -> CpuLaunch:
        shape = self.shape
        tiles = opaque(ceil_div(shape.rows, self.height))
        shares = opaque(ceil_div(tiles, self.job_tiles))

        def emit(thread: CpuThread, _origin: Position, job: Idx) -> None:
            head, share = divmod(job, shares)
            # Under a causal mask the last rows take longest, so they start first.
            stop, first = (tiles - (share + i) * tiles // shares for i in (0, 1))
            count = opaque(stop - first, low=1, most=self.job_tiles)
            _Job(self, Head(thread, self.nest, shape, head), opaque(first), count).emit()

        row_work = typical(shape.keys) * (shape.depth + shape.width + 24) / self.lanes
        work = row_work * typical(shape.rows) / max(typical(shares), 1)
        name = f"attention {self.height}x{self.panel}"
        return CpuLaunch(name, shape.heads * shares, work, emit, configs=[self.config])


class _Job:
    """Emits one job: some tiles of one head's rows, through all the keys."""

    def __init__(self, plan: TiledAttention, head: Head, first_tile: Idx, tiles: Idx) -> None:
        self.plan, self.head, self.shape, self.thread = plan, head, plan.shape, head.thread
        self.first_row, self.tiles = first_tile * plan.height, tiles
        self.softmax = RunningSoftmax(self.thread, plan.lanes, self.shape.stage.zero_nans)
        self.queries, self.keys, self.values, self.weights, self.decays = (
            self.thread.pointers[each]
            for each in (plan.queries, plan.keys, plan.values, plan.weights, plan.decays)
        )
        self.largest = _Magnitude(bool(self.shape.stage.masks))

    def emit(self) -> None:
        plan, shape = self.plan, self.shape
        # Without keys, there is still a result to write.
        blocks = 1 if plan.has_one_block else opaque(greatest(ceil_div(shape.keys, plan.block), 1))
        with loop(blocks) as block:
            first = block * plan.block
            count = opaque(least(shape.keys - first, plan.block))
            largest = self._pack_keys(first, count, self.largest.start())
            largest = self._pack_values(first, count, largest)
            with loop(self.tiles) as tile:
                top = tile * plan.height
                bound = self.largest.bound_on_products(
                    self._pack_queries(top, largest), shape.depth
                )
                with when(less(block, 1)):
                    self._start_rows(top)
                with self.thread.mode.flushing(plan.flushes), when(shape.has_keys):
                    some = opaque(count, low=1)
                    live = some if bound is None else self._live_keys(top, first, some, bound)
                    self._multiply_keys(live)
                    self._weigh(top, first, live)
                    self._multiply_values(top, live)
                with when(less(blocks - 2, block)):
                    self._finish_rows(top)

    def _kept(self, array: Array, top: Idx, size: int = 1) -> Pointer:
        """Where a tile keeps `size` numbers for each row."""
        return self.thread.pointers[array] + (0 if self.plan.has_one_block else top * size)

    def _row(self, row: Idx) -> Idx:
        """The last tile is filled up with repeats of the last row."""
        is_whole = self.shape.rows % self.plan.height == 0
        return (
            self.first_row + row if is_whole else least(self.first_row + row, self.shape.rows - 1)
        )

    def _over_vectors(
        self, size: int, state: list[Number], step: Callable[[Idx, list[Number]], list[Number]]
    ) -> list[Number]:
        """Folds `step` over the vectors that cover `size` positions."""
        lanes, lane = self.plan.lanes, self.thread.lane
        whole, rest = divmod(size, lanes)
        state = fold(whole, state, lambda i, state: step(i * lanes + lane(lanes), state))
        return step(whole * lanes + lane(rest), state) if rest else state

    def _start_rows(self, top: Idx) -> None:
        plan = self.plan
        for array, value in zip((plan.peaks, plan.totals), self.softmax.start(), strict=True):
            self._kept(array, top).store(self.thread.lane(plan.height), value)
        sums = self._kept(plan.sums, top, self.shape.width)
        for first, size in Tiling.by_size(plan.height * self.shape.width, plan.lanes).each():
            sums.store(first + self.thread.lane(size), constant(0, FLOAT32))

    def _pack_queries(self, top: Idx, largest: list[Number]) -> list[Number]:
        def pack(i: Idx, largest: list[Number]) -> list[Number]:
            def copy(along: Idx, largest: list[Number]) -> list[Number]:
                query = self.head.query(self._row(top + i), along)
                self.queries.store(i * self.shape.depth + along, query)
                return self.largest.including(largest, query)

            return self._over_vectors(self.shape.depth, largest, copy)

        return fold(self.plan.height, largest, pack)

    def _pack_keys(self, first: Idx, count: Idx, largest: list[Number]) -> list[Number]:
        """Packs a block of keys as [panel, depth, key], filled up with repeats of the last."""
        panel, depth, head = self.plan.panel, self.shape.depth, self.head
        lane = self.thread.lane(SIDE)
        squares = depth // SIDE if self.shape.keys_are_rows else 0

        def pack(group: Idx, largest: list[Number]) -> list[Number]:
            place, within = divmod(group * SIDE, panel)
            start = self.keys + place * depth * panel + within

            def store(along: Idx, vectors: Sequence[Number], largest: list[Number]) -> list[Number]:
                for i, vector in enumerate(vectors):
                    start.store((along + i) * panel + lane, vector)
                return self.largest.including(largest, *vectors)

            def key(i: Idx) -> Idx:
                return first + least(group * SIDE + i, count - 1)

            def square(i: Idx, largest: list[Number]) -> list[Number]:
                rows = [head.load(head.key(key(j), i * SIDE + lane)) for j in range(SIDE)]
                return store(i * SIDE, turned([row.broadcast(SIDE) for row in rows]), largest)

            def line(along: Idx, largest: list[Number]) -> list[Number]:
                left = opaque(least(greatest(count - group * SIDE, 1), SIDE), low=1)
                keys = key(0) + self.thread.masked_lane(SIDE, left)
                return store(along, [head.load(head.key(keys, along))], largest)

            return fold(depth, fold(squares, largest, square), line, start=squares * SIDE)

        return fold(ceil_div(count, panel) * (panel // SIDE), largest, pack)

    def _pack_values(self, first: Idx, count: Idx, largest: list[Number]) -> list[Number]:
        """Packs a block of values as [panel, key, column]."""

        def pack(key: Idx, largest: list[Number]) -> list[Number]:
            def copy(column: Idx, largest: list[Number]) -> list[Number]:
                value = self.head.load(self.head.value(first + key, column))
                self.values.store(self._value_offset(key, column), value)
                return self.largest.including(largest, value)

            return self._over_vectors(self.shape.width, largest, copy)

        return fold(count, largest, pack)

    def _value_offset(self, key: Idx, column: Idx) -> Idx:
        place, within = divmod(column, self.plan.panel)
        return (place * self.plan.block + key) * self.plan.panel + within

    def _live_keys(self, top: Idx, first: Idx, count: Idx, bound: Number) -> Idx:
        """How many of the block's keys may have a weight for any of the tile's rows."""
        lanes = self.plan.lanes

        def extend(i: Idx, live: list[Number]) -> list[Number]:
            def limits(keys: Idx) -> list[Number]:
                return [self.head.score(self._row(top + i), keys, x) for x in (bound, -bound)]

            # The peak is at least the lowest score that the first key can have.
            a, b = limits(first)
            peak = maximum(self._kept(self.plan.peaks, top).load(i), select(a < b, a, b))
            floor = peak - _UNDERFLOW + (bound - bound)

            def ends_dead(state: list[Number]) -> Number:
                # With less than a vector left, this looks at keys that it then does not use.
                start = greatest(state[0].to_index(0) - lanes, 0)
                active = self.thread.masked_lane(lanes, opaque(least(count, lanes), low=1))
                a, b = (each.broadcast(lanes) < floor for each in limits(first + start + active))
                return (state[0] > live[0]) & reduce_lanes("and", a & b)

            (end,) = repeat_while([number(count)], ends_dead, lambda state: [state[0] - lanes])
            return [maximum(end, live[0])]

        (live,) = fold(self.plan.height, [number(0)], extend)
        return opaque(live.to_index(0, self.plan.block))

    def _tile(
        self, left: Pointer, pitch: int, panel: Pointer, steps: Idx, width: int
    ) -> Iterator[tuple[int, Idx, Number]]:
        """Multiplies rows that are `pitch` apart by a panel. Yields each row, column and sum."""
        multiply_add, vectors = self.thread.machine.multiply_add, self._vectors(width)
        places = list(itertools.product(range(self.plan.height), vectors))

        def step(k: Idx, sums: list[Number]) -> list[Number]:
            rights = {column: panel.load(k * self.plan.panel + column) for column in vectors}
            row = functools.cache(lambda i: left.load(i * pitch + k))
            pairs = zip(places, sums, strict=True)
            return [multiply_add(row(i), rights[column], total) for (i, column), total in pairs]

        zeros = [constant(0, FLOAT32, vectors[column]) for _, column in places]
        for place, total in zip(places, unrolled_fold(steps, zeros, step, ()), strict=True):
            yield *place, total

    def _vectors(self, width: int) -> dict[Idx, int]:
        return dict(self.thread.vectors(0, width, self.plan.lanes))

    def _multiply_keys(self, live: Idx) -> None:
        plan, depth = self.plan, self.shape.depth

        def multiply(place: Idx, width: int) -> None:
            keys = self.keys + place * depth * plan.panel
            for i, key, product in self._tile(self.queries, depth, keys, depth, width):
                self.weights.store(i * plan.block + place * plan.panel + key, product)

        # A last vector goes alone where that saves enough to be worth its code.
        is_short = isinstance(self.shape.keys, int) and self.shape.keys <= _MOST_BLOCK_KEYS
        vectors = ceil_div(live, plan.lanes)
        whole, rest = (
            divmod(vectors, _PANEL_VECTORS) if is_short else (ceil_div(live, plan.panel), 0)
        )
        with loop(whole) as place:
            multiply(place, plan.panel)
        if rest != 0:
            with loop(rest):
                multiply(whole, plan.lanes)

    def _weigh(self, top: Idx, first: Idx, live: Idx) -> None:
        def score(i: Idx, key: Idx, product: Number) -> Number:
            return self.head.score(self._row(top + i), first + key, product)

        plan, rows = self.plan, self.thread.lane(self.plan.height)
        places = self._kept(plan.peaks, top), self._kept(plan.totals, top), self.decays
        so_far = (place.load(rows) for place in places[:2])
        found = self.softmax.advance(self.weights, plan.block, live, score, *so_far)
        for place, value in zip(places, found, strict=True):
            place.store(rows, value)

    def _multiply_values(self, top: Idx, live: Idx) -> None:
        plan, multiply_add = self.plan, self.thread.machine.multiply_add
        sums = self._kept(plan.sums, top, self.shape.width)
        for start, width in Tiling.by_size(self.shape.width, plan.panel).each():
            values = self.values + self._value_offset(0, start)
            decay = functools.cache(self.decays.load)
            for i, column, part in self._tile(self.weights, plan.block, values, live, width):
                place = i * self.shape.width + start + column
                sums.store(place, multiply_add(sums.load(place), decay(i), part))

    def _finish_rows(self, top: Idx) -> None:
        plan, shape = self.plan, self.shape
        sums, first = self._kept(plan.sums, top, shape.width), self.first_row + top
        with loop(opaque(least(plan.height, shape.rows - first))) as i:
            factor = self.softmax.inverse(self._kept(plan.totals, top).load(i), shape.has_keys)

            def finish(column: Idx, state: list[Number]) -> list[Number]:
                self.head.finish(first + i, column, sums.load(i * shape.width + column) * factor)
                return state

            self._over_vectors(shape.width, [], finish)


@dataclass(frozen=True)
class _Magnitude:
    """Tracks the largest magnitude in the operands, as a loop's state, which is empty if unwanted.

    It compares the floats' bits, among which NaN is the largest.
    """

    is_wanted: bool

    def start(self) -> list[Number]:
        return [constant(0, INT32, SIDE)] if self.is_wanted else []

    def including(self, state: list[Number], *vectors: Number) -> list[Number]:
        if not self.is_wanted:
            return state
        parts = (part for vector in vectors for part in _in_equal_parts(vector))
        bits = (part.bitcast(INT32) & 0x7FFFFFFF for part in parts)
        return [functools.reduce(maximum, bits, state[0])]

    def bound_on_products(self, state: list[Number], depth: int) -> Number | None:
        """An upper bound on the product of a query and a key, finite only if the operands are."""
        if not self.is_wanted:
            return None
        largest = across_lanes(maximum, state[0]).bitcast(FLOAT32)
        return largest * largest * (2 * depth)


def _in_equal_parts(vector: Number) -> list[Number]:
    """Vectors of `SIDE` lanes that have all the elements, some perhaps twice."""
    if vector.lanes in (1, SIDE):
        return [vector]
    starts = range(0, vector.lanes, SIDE)
    return [shuffle(vector, vector, [(i + j) % vector.lanes for j in range(SIDE)]) for i in starts]
