"""Products with weights that are quantized in blocks. The weights are widened only in registers.

A first launch lays the data out in rows. A tile is then some of those rows by one vector of
columns, so that a job reads one panel from start to end, which is what limits a single row.
"""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from baton.ir.blocks import DATA_STEPS
from baton.ir.index import typical
from baton.passes.codegen.cpu.block_panels import BlockPanels
from baton.passes.codegen.cpu.dot_products import (
    INT8,
    UINT8,
    CodeProduct,
    choose_code_product,
)
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.tiling import Tiling, opaque
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    constant,
    delinearize,
    fold,
    least,
    loop,
    maximum,
)
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.block_product import WORD_BYTES, BlockProduct
from baton.passes.codegen.kernels.lanes import across_lanes, first_lanes, shuffle
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_sums
from baton.passes.linalg.block_matmul import data_code

# The data goes in vectors of this many elements, of which every block is a multiple.
_RUN = 2 * WORD_BYTES

# The most codes whose products are summed in 16 bits.
_PIECE = 32

# With longer blocks, a sum of integers might not fit 32 bits.
_LONGEST_INTEGER_BLOCK = 1 << 14

# Enough independent sums to hide a multiply-add's latency.
_CHAINS = 4


def block_matmul(workspace: CpuWorkspace, nest: Nest, stage: BlockProduct) -> list[CpuLaunch]:
    panels = BlockPanels(workspace, stage)
    product = choose_code_product(workspace.target, stage.bits)
    is_integer = stage.zero_points.dtype in (INT8, UINT8) and panels.size <= _LONGEST_INTEGER_BLOCK
    if stage.quantizes_data and product and is_integer:
        return _OfIntegers(workspace, nest, panels, product).launches()
    return _OfFloats(workspace, nest, panels).launches()


class _BlockMatmul(ABC):
    name: str
    heights: Sequence[int]
    """Those of the tiles, each a multiple of the next."""
    left: Array
    """The data, as [row, block, element]."""
    row_cycles: float
    """Roughly, for one element of a row with one vector of columns."""

    def __init__(self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels) -> None:
        self.workspace, self.nest, self.panels, self.stage = workspace, nest, panels, panels.stage
        *self.row_shape, self.units = self.stage.shape
        self.height = math.prod(self.row_shape)

    def _reserve(self, dtype: np.dtype, *inner: int) -> Array:
        array = Array((self.height, self.panels.blocks, *inner), dtype)
        return self.workspace.reserve(array, is_private=False)

    def launches(self) -> list[CpuLaunch]:
        panels, tallest = self.panels, self.heights[0]
        depth = panels.blocks * panels.size
        # A share of the rows stays in the cache while the panels pass.
        fitting = self.workspace.target.cache_bytes(2) // 2 // (depth * self.left.dtype.itemsize)
        share = max(fitting // tallest, 4) * tallest
        columns = Tiling.by_size(self.units, panels.lanes)

        def lay_out(thread: CpuThread, _origin: Position, row: Idx) -> None:
            with loop(panels.blocks) as block:
                self._lay_out_block(thread, row, block)

        def multiply(thread: CpuThread, _origin: Position, job: Idx) -> None:
            number, panel = divmod(job, panels.count)
            count = opaque(least(self.height - number * share, share))
            above = (count % each for each in self.heights[:-1])
            runs = ((rest // n, n) for rest, n in zip((count, *above), self.heights, strict=True))
            for first, height in Tiling.of(*runs).each():
                rows = [number * share + first + i for i in range(height)]
                sums = self._tile(thread, rows, panel)
                for column, width in columns.at(panel):
                    for row, total in zip(rows, sums, strict=True):
                        index = *delinearize(row, self.row_shape), column + thread.lane(width)
                        thread.finish(self.nest, index, [first_lanes(total, width)])

        # Lots are sized for a few rows. With more, each is only longer.
        work = depth * self.row_cycles * min(typical(self.height, at_least=2), tallest)
        jobs = ceil_div(self.height, share) * panels.count
        return [
            CpuLaunch("packing", self.height, depth, lay_out),
            CpuLaunch(f"{self.name} {tallest}x{panels.lanes}", jobs, work, multiply),
        ]

    def _data(self, thread: CpuThread, row: Idx, block: Idx, run: Idx) -> Number:
        along = run * _RUN + thread.lane(_RUN)
        index = self.stage.bind((*delinearize(row, self.row_shape), 0))
        read = self.stage.data.at(index | dict(zip(self.stage.inner, (block, along), strict=True)))
        return thread.read_widened(read).broadcast(_RUN)

    def _peak(self, thread: CpuThread, row: Idx, block: Idx) -> Number:
        """The block's largest magnitude. It compares the floats' bits, of which NaN's are most."""

        def step(run: Idx, peaks: list[Number]) -> list[Number]:
            return [maximum(*peaks, abs(self._data(thread, row, block, run)).bitcast(INT32))]

        (peaks,) = fold(self.panels.size // _RUN, [constant(0, INT32, _RUN)], step)
        return across_lanes(maximum, peaks).bitcast(FLOAT32)

    @abstractmethod
    def _lay_out_block(self, thread: CpuThread, row: Idx, block: Idx) -> None: ...

    @abstractmethod
    def _tile(self, thread: CpuThread, rows: Sequence[Idx], panel: Idx) -> list[Number]:
        """The sums of each row."""


class _OfFloats(_BlockMatmul):
    row_cycles = 1.0

    def __init__(self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels) -> None:
        super().__init__(workspace, nest, panels)
        self.name = f"{self.stage.bits}-bit matmul"
        self.heights = 8 * (workspace.target.vector_registers // 16), 4, 1
        self.left = self._reserve(FLOAT32, panels.size)

    def _lay_out_block(self, thread: CpuThread, row: Idx, block: Idx) -> None:
        peak = self._peak(thread, row, block) if self.stage.quantizes_data else None
        with loop(self.panels.size // _RUN) as run:
            data = self._data(thread, row, block, run)
            data = data if peak is None else data_code(data, peak) * (peak / DATA_STEPS)
            thread.storage[self.left].store((row, block, run * _RUN + thread.lane(_RUN)), data)

    def _tile(self, thread: CpuThread, rows: Sequence[Idx], panel: Idx) -> list[Number]:
        panels, bits, chains = self.panels, self.stage.bits, max(_CHAINS // len(rows), 1)

        def step(position: Position, state: list[Number]) -> list[Number]:
            block, word = position
            panels.prefetch(thread, panel, block, word, 1)
            codes, scale = (
                panels.word(thread, panel, block, word),
                panels.scale(thread, panel, block),
            )
            zero, sums = panels.zero_point(thread, panel, block, FLOAT32), list(state)
            for k in range(panels.per_word):
                weight = (((codes >> k * bits) & (2**bits - 1)).astype(FLOAT32) - zero) * scale
                for i, row in enumerate(rows):
                    data = thread.read(self.left, (row, block, word * panels.per_word + k))
                    place = i * chains + k % chains
                    sums[place] = thread.machine.multiply_add(data, weight, sums[place])
            return sums

        zeros = [constant(0, FLOAT32, panels.lanes)] * (len(rows) * chains)
        sums = fold_sums([panels.blocks, panels.words], zeros, step, panels.per_word)
        return [functools.reduce(Number.__add__, row) for row in itertools.batched(sums, chains)]


class _OfIntegers(_BlockMatmul):
    """A block's sum is `step * scale * (codes . data - zero_point * total)`, with the data's step
    and the total of its integers."""

    row_cycles = 0.5

    def __init__(
        self, workspace: CpuWorkspace, nest: Nest, panels: BlockPanels, product: CodeProduct
    ) -> None:
        super().__init__(workspace, nest, panels)
        self.product, self.name = product, f"{self.stage.bits}-bit matmul {product.dot.name}"
        self.heights = workspace.target.vector_registers // 4, 1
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

    def _tile(self, thread: CpuThread, rows: Sequence[Idx], panel: Idx) -> list[Number]:
        panels = self.panels
        words = math.gcd(panels.size, _PIECE) // panels.per_word

        def add_piece(block: Idx, piece: Idx, sums: list[Number]) -> list[Number]:
            panels.prefetch(thread, panel, block, piece * words, words)
            partial_sums = [self.product.begin(each) for each in sums]
            for word in (piece * words + i for i in range(words)):
                for half, codes in enumerate(self._codes(panels.word(thread, panel, block, word))):
                    first = word * panels.per_word + half * WORD_BYTES
                    groups = (self._group(thread, row, block, first) for row in rows)
                    pairs = zip(partial_sums, groups, strict=True)
                    partial_sums = [self.product.dot.add_to(total, codes, x) for total, x in pairs]
            return list(map(self.product.end, partial_sums, sums))

        def add_block(position: Position, sums: list[Number]) -> list[Number]:
            (block,) = position
            starts = [
                thread.read(self.totals, (row, block)).broadcast(panels.lanes) for row in rows
            ]
            if panels.zero is None:
                starts = [x * panels.zero_point(thread, panel, block, INT32) for x in starts]
            dots = fold(panels.words // words, starts, functools.partial(add_piece, block))
            scale = panels.scale(thread, panel, block)
            factors = (scale * thread.read(self.steps, (row, block)) for row in rows)
            floats = (dot.astype(FLOAT32) for dot in dots)
            return list(map(thread.machine.multiply_add, floats, factors, sums))

        return fold_sums(
            [panels.blocks], [constant(0, FLOAT32, panels.lanes)] * len(rows), add_block
        )

    def _codes(self, words: Number) -> list[Number]:
        """Vectors with a code in each byte."""
        return [words] if self.stage.bits == 8 else [words & 0x0F0F0F0F, (words >> 4) & 0x0F0F0F0F]

    def _group(self, thread: CpuThread, row: Idx, block: Idx, first: Idx) -> Number:
        """Four of the data's integers, in every lane."""
        memory = thread.memory(self.left)
        start = memory.pointer + memory.offset((row, block, first))
        return start.of(INT32).load().broadcast(self.panels.lanes)
