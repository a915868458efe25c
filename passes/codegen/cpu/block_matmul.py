"""Products with weights that are quantized in blocks, and stay so in memory.

A first launch lays the data out in rows. A job of the second takes some of those through one panel,
in tiles. A single row has a tile of its own, which reads the panel as fast as memory gives it.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from baton.ir.blocks import BLOCK_MULTIPLE, DATA_STEPS
from baton.ir.index import typical
from baton.passes.codegen.cpu.block_panels import PANEL_VECTORS, BlockPanels, Panel
from baton.passes.codegen.cpu.dot_products import INT8, UINT8, CodeProduct, choose_code_product
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.registers import most_rows
from baton.passes.codegen.cpu.subnormals import may_flush_reads
from baton.passes.codegen.cpu.tiling import Tiling, one_if_at_least, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    constant,
    delinearize,
    fold,
    least,
    less,
    loop,
    loops,
    maximum,
    when,
)
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.block_product import WORD_BYTES, BlockProduct
from baton.passes.codegen.kernels.lanes import across_lanes, first_lanes, shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_sums
from baton.passes.linalg.block_matmul import data_code

# The data goes in vectors of this many elements.
_RUN = BLOCK_MULTIPLE

# The most codes whose products are summed in 16 bits.
_PIECE = 32

# With longer blocks, a sum of integers might not fit 32 bits.
_LONGEST_INTEGER_BLOCK = 1 << 14

# Widening a panel in memory pays from this many rows on.
_FEWEST_FOR_WIDENING = 3


def block_matmul(workspace: CpuWorkspace, nest: Nest, stage: BlockProduct) -> list[CpuLaunch]:
    panels = BlockPanels(workspace, stage)
    product = choose_code_product(workspace.target, stage.bits)
    is_integer = stage.zero_points.dtype in (INT8, UINT8) and panels.size <= _LONGEST_INTEGER_BLOCK
    if stage.quantizes_data and product and is_integer:
        return _OfIntegers(workspace, nest, panels, product).launches()
    return _OfFloats(workspace, nest, panels).launches()


class _BlockMatmul(ABC):
    """The launches that the float and the integer form share."""

    name: str
    tallest: int
    """The rows of a tile, other than that of a single row."""
    left: Array
    """The data, as [row, block, element]."""
    row_cycles: float
    """Roughly the cycles that it takes to multiply one element of a row by a panel."""
    products_per_lane: int

    def __init__(self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels) -> None:
        self.workspace, self.nest, self.panels, self.stage = workspace, nest, panels, panels.stage
        *self.row_shape, self.units = self.stage.shape
        self.height = math.prod(self.row_shape)

    def _reserve(self, dtype: np.dtype, *inner: int) -> Array:
        array = Array((self.height, self.panels.blocks, *inner), dtype)
        return self.workspace.reserve(array, is_private=False)

    def launches(self) -> list[CpuLaunch]:
        panels, tallest = self.panels, self.tallest
        depth = panels.blocks * panels.size
        # A share of the rows stays in the cache while the panels pass.
        fitting = self.workspace.target.cache_bytes(2) // 2 // (depth * self.left.dtype.itemsize)
        share = max(fitting // tallest, 4) * tallest

        def lay_out(thread: CpuThread, _origin: Position, row: Idx) -> None:
            with loop(panels.blocks) as block:
                self._lay_out_block(thread, row, block)

        def multiply(thread: CpuThread, _origin: Position, job: Idx) -> None:
            number, panel = divmod(job, panels.count)
            count = opaque(least(self.height - number * share, share))
            self._multiply(Panel(thread, panels, panel), number * share, count)

        # Lots are sized for a few rows. With more, each is only longer.
        work = depth * self.row_cycles * min(typical(self.height, at_least=2), tallest)
        jobs = ceil_div(self.height, share) * panels.count
        name = f"{self.name} {tallest}x{panels.width}"
        return [
            CpuLaunch("packing", self.height, depth, lay_out),
            CpuLaunch(name, jobs, work, multiply, products_per_lane=self.products_per_lane),
        ]

    def _finish(
        self, panel: Panel, rows: Sequence[Idx], add_up: Callable[[], list[Number]]
    ) -> None:
        """Emits the sums of some rows, and their epilogue.

        `add_up` gives a whole panel of sums for each row, though the last panel may be narrower.
        """
        thread = panel.thread
        sums = thread.mode.flushed(may_flush_reads(self.workspace, self.nest.reads), add_up)
        for first, width in Tiling.by_size(self.units, self.panels.width).at(panel.number):
            vectors = thread.vectors(first, width, self.panels.lanes)
            for row, totals in zip(rows, itertools.batched(sums, PANEL_VECTORS), strict=True):
                for (column, lanes), total in zip(vectors, totals, strict=False):
                    index = *delinearize(row, self.row_shape), column
                    thread.finish(self.nest, index, [first_lanes(total, lanes)])

    def _zeros(self, rows: int) -> list[Number]:
        return [constant(0, FLOAT32, self.panels.lanes)] * (rows * PANEL_VECTORS)

    def _data(self, thread: CpuThread, row: Idx, block: Idx, run: Idx) -> Number:
        along = run * _RUN + thread.lane(_RUN)
        index = *delinearize(row, self.row_shape), 0
        read = self.stage.data.at(self.stage.bind_step(index, (block, along)))
        return thread.read_widened(read).broadcast(_RUN)

    def _peak(self, thread: CpuThread, row: Idx, block: Idx) -> Number:
        """The block's largest magnitude, or NaN if it has one. It compares the floats' bits."""

        def step(run: Idx, peaks: list[Number]) -> list[Number]:
            return [maximum(peaks[0], abs(self._data(thread, row, block, run)).bitcast(INT32))]

        (peaks,) = fold(self.panels.size // _RUN, [constant(0, INT32, _RUN)], step)
        return across_lanes(maximum, peaks).bitcast(FLOAT32)

    @abstractmethod
    def _lay_out_block(self, thread: CpuThread, row: Idx, block: Idx) -> None: ...

    @abstractmethod
    def _multiply(self, panel: Panel, first: Idx, count: Idx) -> None:
        """Emits the products of `count` rows from `first` on."""


class _OfFloats(_BlockMatmul):
    """Multiplies floats. A few rows widen each weight in registers; more widen the panel once."""

    row_cycles, products_per_lane = 2.0, 1

    def __init__(self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels) -> None:
        super().__init__(workspace, nest, panels)
        self.name = f"{self.stage.bits}-bit matmul"
        self.tallest = most_rows(workspace.target, PANEL_VECTORS)
        widened = Array((panels.blocks, panels.size, panels.width), FLOAT32)
        self.widened = workspace.reserve(widened, is_private=True)
        self.left = self._reserve(FLOAT32, panels.size)

    def _lay_out_block(self, thread: CpuThread, row: Idx, block: Idx) -> None:
        peak = self._peak(thread, row, block) if self.stage.quantizes_data else None
        with loop(self.panels.size // _RUN) as run:
            data = self._data(thread, row, block, run)
            data = data if peak is None else data_code(data, peak) * (peak / DATA_STEPS)
            thread.storage[self.left].store((row, block, run * _RUN + thread.lane(_RUN)), data)

    def _multiply(self, panel: Panel, first: Idx, count: Idx) -> None:
        are_many = one_if_at_least(count, _FEWEST_FOR_WIDENING)
        if are_many != 1:
            with loop(opaque(count * (1 - are_many))) as i:
                self._finish(panel, [first + i], partial(self._one_row, panel, first + i))
        if are_many != 0:
            with when(less(0, are_many)):
                self._widen(panel)
                with loop(ceil_div(count, self.tallest)) as tile:
                    top = tile * self.tallest
                    rows = [first + least(top + i, count - 1) for i in range(self.tallest)]
                    self._finish(panel, rows, partial(self._tile, panel, rows))

    def _steps(self, panel: Panel, block: Idx, word: Idx) -> Iterator[tuple[Idx, list[Number]]]:
        """For each of a word's codes: its place in the block, and its distance from the zero."""
        panel.prefetch(block, word, 1)
        bits, per_word = self.stage.bits, self.panels.per_word
        pairs = list(zip(panel.words(block, word), panel.zero_points(block, FLOAT32), strict=True))
        for k in range(per_word):
            codes = (((words >> k * bits) & (2**bits - 1), zero) for words, zero in pairs)
            yield word * per_word + k, [code.astype(FLOAT32) - zero for code, zero in codes]

    def _one_row(self, panel: Panel, row: Idx) -> list[Number]:
        thread, multiply_add = panel.thread, panel.thread.machine.multiply_add

        def add_word(position: Position, sums: list[Number]) -> list[Number]:
            (block, word), parts = position, self._zeros(1)
            for k, steps in self._steps(panel, block, word):
                data = thread.read(self.left, (row, block, k))
                parts = [multiply_add(data, *pair) for pair in zip(steps, parts, strict=True)]
            return list(map(multiply_add, parts, panel.scales(block), sums))

        return fold_sums([self.panels.blocks, self.panels.words], self._zeros(1), add_word)

    def _widen(self, panel: Panel) -> None:
        with loops([self.panels.blocks, self.panels.words]) as (block, word):
            for k, steps in self._steps(panel, block, word):
                for column, step, scale in zip(
                    panel.columns, steps, panel.scales(block), strict=True
                ):
                    panel.thread.storage[self.widened].store((block, k, column), step * scale)

    def _tile(self, panel: Panel, rows: Sequence[Idx]) -> list[Number]:
        thread, runs = panel.thread, self.panels.blocks * self.panels.size // WORD_BYTES

        def add_run(position: Position, sums: list[Number]) -> list[Number]:
            for i in range(WORD_BYTES):
                k = divmod(position[0] * WORD_BYTES + i, self.panels.size)
                weights = [thread.read(self.widened, (*k, column)) for column in panel.columns]
                data = (thread.read(self.left, (row, *k)) for row in rows)
                pairs = ((x, weight) for x in data for weight in weights)
                sums = [
                    thread.machine.multiply_add(*x, y) for x, y in zip(pairs, sums, strict=True)
                ]
            return sums

        return fold_sums([runs], self._zeros(len(rows)), add_run, WORD_BYTES)


class _OfIntegers(_BlockMatmul):
    """Multiplies the codes by data that is rounded to int8.

    A block's sum is `step * scale * (codes . data - zero_point * total)`, with the data's step and
    the total of its integers.
    """

    row_cycles, products_per_lane = 1.0, 4

    def __init__(
        self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels, product: CodeProduct
    ) -> None:
        super().__init__(workspace, nest, panels)
        self.product, self.name = product, f"{self.stage.bits}-bit matmul {product.dot.name}"
        # Each vector of a tile has a sum of integers and one of floats.
        self.tallest = most_rows(workspace.target, PANEL_VECTORS) // 2
        self.left = self._reserve(INT8, panels.size)
        self.steps, self.totals = self._reserve(FLOAT32), self._reserve(INT32)

    def _lay_out_block(self, thread: CpuThread, row: Idx, block: Idx) -> None:
        peak = self._peak(thread, row, block)
        # A word's low halves are its even codes, and its high halves the odd ones.
        order = [0, 2, 4, 6, 1, 3, 5, 7] if self.stage.bits == 4 else range(_RUN)

        def step(run: Idx, totals: list[Number]) -> list[Number]:
            rounded = data_code(self._data(thread, row, block, run), peak)
            integers = rounded.converted("arith.fptosi", INT32)
            index = row, block, run * _RUN + thread.lane(_RUN)
            thread.storage[self.left].store(index, shuffle(integers, integers, order).astype(INT8))
            return [totals[0] + integers]

        (totals,) = fold(self.panels.size // _RUN, [constant(0, INT32, _RUN)], step)
        factor = -1 if self.panels.zero is None else -self.panels.zero
        thread.storage[self.totals].store(
            (row, block), across_lanes(Number.__add__, totals) * factor
        )
        thread.storage[self.steps].store((row, block), peak / DATA_STEPS)

    def _multiply(self, panel: Panel, first: Idx, count: Idx) -> None:
        whole, rest = divmod(count, self.tallest)
        for top, height in Tiling.of((whole, self.tallest), (rest, 1)).each():
            rows = [first + top + i for i in range(height)]
            self._finish(panel, rows, partial(self._tile, panel, rows))

    def _tile(self, panel: Panel, rows: Sequence[Idx]) -> list[Number]:
        thread, panels, product = panel.thread, self.panels, self.product
        words = math.gcd(panels.size, _PIECE) // panels.per_word

        def add_piece(block: Idx, piece: Idx, sums: list[Number]) -> list[Number]:
            panel.prefetch(block, piece * words, words)
            parts = list(map(product.begin, sums))
            for word in (piece * words + i for i in range(words)):
                for half, codes in enumerate(self._codes(panel.words(block, word))):
                    first = word * panels.per_word + half * WORD_BYTES
                    groups = (self._group(thread, row, block, first) for row in rows)
                    pairs = ((vector, group) for group in groups for vector in codes)
                    parts = [product.dot.add_to(x, *y) for x, y in zip(parts, pairs, strict=True)]
            return list(map(product.end, parts, sums))

        def add_block(position: Position, sums: list[Number]) -> list[Number]:
            (block,) = position
            totals = [
                thread.read(self.totals, (row, block)).broadcast(panels.lanes) for row in rows
            ]
            zeros = panel.zero_points(block, INT32)
            starts = [x * zero if panels.zero_points else x for x in totals for zero in zeros]
            dots = fold(panels.words // words, starts, partial(add_piece, block))
            steps = (thread.read(self.steps, (row, block)) for row in rows)
            factors = (step * scale for step in steps for scale in panel.scales(block))
            floats = (dot.astype(FLOAT32) for dot in dots)
            return list(map(thread.machine.multiply_add, floats, factors, sums))

        return fold_sums([panels.blocks], self._zeros(len(rows)), add_block)

    def _codes(self, words: list[Number]) -> Iterator[list[Number]]:
        """Vectors with a code in each byte: the words, or else their low and their high halves."""
        if self.stage.bits == 8:
            yield words
        else:
            yield [each & 0x0F0F0F0F for each in words]
            yield [(each >> 4) & 0x0F0F0F0F for each in words]

    def _group(self, thread: CpuThread, row: Idx, block: Idx, first: Idx) -> Number:
        """Four of the data's integers, in every lane."""
        memory = thread.memory(self.left)
        start = memory.pointer + memory.offset((row, block, first))
        return start.of(INT32).load().broadcast(self.panels.lanes)
