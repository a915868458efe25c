"""3x3 convolutions of bytes by Winograd's F(2,3), which in integers is exact.

Transformed bytes fit in int16, and the method's halves wait until the output transform, where they
divide even numbers. The weights stay bytes in the artifact, and each job transforms its own panel.
"""

from collections.abc import Sequence
from dataclasses import replace

from baton.ir.index import typical
from baton.ir.target import Target
from baton.passes.codegen.cpu.dot_products import (
    INT8,
    INT16,
    byte_operand,
    choose_dot_product,
    reinterpreted,
)
from baton.passes.codegen.cpu.integer_matmul import GroupedPanels, Grouping, factor_dtypes
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.registers import usual_tile
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.cpu.winograd_blocks import Block, WinogradBlocks
from baton.passes.codegen.cpu.winograd_convolutions import (
    FEWEST_FUSED_BLOCKS,
    Convolution,
    WinogradConfig,
    match_convolution,
)
from baton.passes.codegen.cpu.winograd_methods import METHODS, Line
from baton.passes.codegen.emit import Idx, Number, ceil_div, constant, linearize, loop, when, within
from baton.passes.codegen.emit.numbers import INT32
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.polynomials import MultiplyAdd
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Array

# With more channels, the even numbers could overflow before they are halved.
_MOST_CHANNELS = 2**31 // (4 * 9 * 255 * 128)
_FEWEST_CHANNELS = 16

# Each block transforms the weights again, which costs as much as two more tiles.
_FEWEST_TILES = 9
_BLOCK_TILES = 54


def _filter(g: Line, point: int) -> Number:
    """The filter's transform at `point`. The middle two are doubled, so that they are integers."""
    if point in (0, 3):
        return g[min(point, 2)]
    return g[0] + g[2] + g[1] if point == 1 else g[0] + g[2] - g[1]


def _output(m: Line, _: MultiplyAdd) -> Line:
    return m[0] + ((m[1] + m[2]) >> 1), ((m[1] - m[2]) >> 1) + m[3]


def suits_integer_winograd(target: Target, channels: int, grid: Sequence[Idx]) -> bool:
    """Whether the method pays for a group's `channels` and a (batch, height, width) `grid`."""
    # Four bytes to a lane save about as much, with no transforms.
    if byte_operand(target) is not None or not choose_dot_product(target, INT16, INT16):
        return False
    batch, height, width = map(typical, grid)
    tiles = batch * ceil_div(height, 2) * ceil_div(width, 2)
    is_deep = channels % 2 == 0 and _FEWEST_CHANNELS <= channels <= _MOST_CHANNELS
    return is_deep and tiles >= _FEWEST_TILES and min(height, width) > 1


def match_integer_winograd(workspace: CpuWorkspace, product: Product) -> Convolution | None:
    dtypes = factor_dtypes(product)
    if not dtypes or dtypes[0].itemsize != 1 or dtypes[1] != INT8:
        return None
    found = match_convolution(product)
    suits = found and suits_integer_winograd(workspace.target, found.inputs, found.grid(1))
    return found if suits else None


def _config(target: Target, convolution: Convolution) -> WinogradConfig:
    blocks = ceil_div(convolution.usual_tiles(2), _BLOCK_TILES) * convolution.groups
    is_fused = blocks >= FEWEST_FUSED_BLOCKS
    block = _BLOCK_TILES if is_fused else convolution.one_block(2)
    return WinogradConfig(2, usual_tile(target), block, is_fused)


class IntegerWinograd(WinogradBlocks):
    """The template for bytes. `dtypes` are those of the data and the weights, with their signs."""

    pixel_dtype, input_dtype, sum_dtype = INT8, INT16, INT32

    def __init__(self, workspace: CpuWorkspace, nest: Nest, convolution: Convolution) -> None:
        dtypes = factor_dtypes(convolution.product)
        dot = choose_dot_product(workspace.target, INT16, INT16)
        assert dtypes and dot
        self.dtypes, self.dot = dtypes, dot
        config = _config(workspace.target, convolution)
        method = replace(METHODS[2], transform_output=_output)
        super().__init__(workspace, nest, convolution, config, method)

    def launches(self) -> list[CpuLaunch]:
        return [replace(each, name=f"{each.name} int16") for each in super().launches()]

    def _prepare(self, workspace: CpuWorkspace) -> None:
        product, source = self.convolution.product, self.convolution.weights
        # The weights at one row of points, with a pair of channels in each element.
        weights = Array((self.method.span, self.channels // 2, self.width), INT32)
        self.weights = workspace.reserve(weights, is_private=True)
        grouping = Grouping(self.dot, product.left, self.dtypes, [[0], [1], [2]], self.channels)
        self.panels = GroupedPanels(
            grouping, workspace, product, source, product.stage.shape, self.width, False
        )

    def _transform_input(self, thread: CpuThread, group: Idx, tile: Idx, slot: Idx) -> None:
        pixels = self._tile_pixels(thread, group, self._corner(tile))
        dtype = self.dtypes[0]
        destination = thread.pointers[self.inputs] + slot * self.channels
        for start, lanes in Tiling.by_size(self.channels, 2 * self.lanes).each():
            along = start + thread.lane(lanes)
            columns = [[x.load(along).bitcast(dtype).astype(INT16) for x in c] for c in pixels]
            self._store_inputs(thread, destination, along, columns.__getitem__)

    def _panel(self, thread: CpuThread, block: Block, column: Idx, width: int) -> None:
        span, rows = self.method.span, Tiling.of_share(block.count, self.config.tile.rows)
        vectors = thread.vectors(0, ceil_div(width, self.lanes) * self.lanes, self.lanes)
        filters = self.panels.start(thread, (), (0, 0, 0, block.group), column)
        following = Stream(filters + self.panels.size, self.panels.size)
        with loop(span) as i:
            for line in range(span):
                with when(within(i - line, 1)):
                    self._transform_filters(thread, filters, line, vectors)
            with loop(span) as j, loop(rows.count) as number:
                ahead = following.within((i, j, number), (span, span, rows.count))
                point = i * span + j
                for row, height in rows.at(number):
                    offset = point * self.point_stride + (block.slot + row) * self.channels
                    left = thread.pointers[self.inputs] + offset
                    sums = self._multiply_pairs(thread, left, j, height, vectors, ahead)
                    places = ((row + k, point, at) for k in range(height) for at, _ in vectors)
                    for place, total in zip(places, sums, strict=True):
                        thread.memory(self.sums).store(place, total)
        with loop(block.count) as tile:
            for start, lanes in Tiling.by_size(width, self.lanes).each():
                self._transform_output(thread, block, tile, column, start + thread.lane(lanes))

    def _transform_filters(
        self, thread: CpuThread, filters: Pointer, row: int, vectors: list[tuple[Idx, int]]
    ) -> None:
        shape = (3, 3, self.channels // 2, self.width)
        with loop(self.channels // 2) as pair:
            for along, _ in vectors:
                words = (
                    filters.load(linearize((j, i, pair, along), shape))
                    for i in range(3)
                    for j in range(3)
                )
                taps = [reinterpreted(word, INT8).astype(INT16) for word in words]
                line = [_filter(taps[3 * j : 3 * j + 3], row) for j in range(3)]
                for j in range(self.method.span):
                    value = reinterpreted(_filter(line, j), INT32)
                    thread.memory(self.weights).store((j, pair, along), value)

    def _multiply_pairs(
        self,
        thread: CpuThread,
        left: Pointer,
        matrix: Idx,
        height: int,
        vectors: list[tuple[Idx, int]],
        following: Stream,
    ) -> list[Number]:
        def step(k: Idx, sums: list[Number]) -> list[Number]:
            weights = [thread.memory(self.weights).load((matrix, k, along)) for along, _ in vectors]
            words = (left.of(INT32).load(i * self.channels // 2 + k) for i in range(height))
            pairs = ((word.broadcast(self.lanes), weight) for word in words for weight in weights)
            return [self.dot.add_to(total, *pair) for total, pair in zip(sums, pairs, strict=True)]

        zeros = [constant(0, INT32, self.lanes)] * (height * len(vectors))
        return unrolled_fold(self.channels // 2, zeros, step, [following])
