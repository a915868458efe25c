"""The jobs of matrix products and direct convolutions: loops over register tiles."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from baton.ir.index import bounds, greatest, least, proves, typical
from baton.passes.codegen.cpu.depth_blocks import DepthBlocks, PartialSums, Steps
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, shifted
from baton.passes.codegen.cpu.matmul_tiles import MatmulTiles, Tile
from baton.passes.codegen.cpu.registers import tile_cycles
from baton.passes.codegen.cpu.single_row import may_be_one_row, or_single_row
from baton.passes.codegen.cpu.streams import Stream
from baton.passes.codegen.cpu.tiling import Tiling, narrowed, opaque
from baton.passes.codegen.emit import Idx, ceil_div, delinearize, less, loop, when
from baton.passes.codegen.kernels.axes import replaced, strides_along
from baton.passes.codegen.kernels.nests import lanes_for
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.statements import Position


@dataclass(frozen=True)
class Box:
    """A job's part of the result: the tiles from `first` up to `stop`, across a group of panels."""

    number: Idx
    origin: Position
    leading: Sequence[Idx]
    first: Idx
    stop: Idx
    group: Idx


class Matmul(MatmulTiles):
    """The template for a product of any dtype. It shares the tiles out among jobs."""

    def launches(self) -> list[CpuLaunch]:
        multiplying = self._or_one_row() if self._may_be_one_row() else self._multiply()
        return [*(self.panels.launches if self.panels else ()), *multiplying]

    def _may_be_one_row(self) -> bool:
        is_open = self.rows.end is not None and self.rows.largest > 1 and not self.is_private
        return is_open and bool(self.panels and may_be_one_row(self.workspace, self.panels))

    def _or_one_row(self) -> list[CpuLaunch]:
        """The launches of a layer whose open rows may be just one."""
        assert self.panels
        return or_single_row(self.workspace, self.nest, self.panels, self._multiply())

    def _multiply(self) -> list[CpuLaunch]:
        outer = [self.extents[axis] for axis in self.outer_axes]
        tiles, most = self.rows.count, self.config.block_tiles or 1
        blocks = opaque(ceil_div(tiles, most))
        groups = ceil_div(self.columns.count, self.block_panels)
        split = [blocks, groups] if self.config.block_tiles else [tiles]
        # Blocks differ by one tile at most, and the larger ones come first.
        size, larger = map(opaque, divmod(tiles, greatest(blocks, 1)))

        def box_of(origin: Position, number: Idx) -> Box:
            *leading, block, group = delinearize(number, [*outer, *split])
            step, longer = (size, blocks) if larger == 0 else (size + 1, larger)
            first, stop = (i * step - greatest(i - longer, 0) for i in (block, block + 1))
            return Box(number, origin, leading, first, stop, group)

        def by_panel(thread: CpuThread, origin: Position, job: Idx) -> None:
            for tile, _, _, ahead in self._tiles(thread, box_of(origin, job), None, size):
                self._emit_tile(thread, tile, ahead)

        def by_row(thread: CpuThread, origin: Position, job: Idx) -> None:
            *leading, number = delinearize(job, [*outer, *split])
            for row, height in self.rows.at(number):
                rows = self._rows(leading, row, height)
                for column, width in self.columns.each():
                    panel = self._panel_start(thread, origin, rows[0], column)
                    tile = Tile(origin, rows, column, width, panel)
                    self._emit_tile(thread, tile, self._next_rows(thread, tile))

        cycles = tile_cycles(
            self.config.tile, self.usual_height, ceil_div(self.usual_breadth, self.lanes)
        )
        work = cycles * (self.usual_depth + 4) / max(typical(math.prod(split)), 1)
        name = f"matmul {self.rows.largest}x{self.columns.largest}"
        emit = by_panel if self.config.block_tiles else by_row
        launch = CpuLaunch(name, math.prod([*outer, *split]), work, emit, configs=[self.config])
        if self.blocks:
            return self._by_depth(self.blocks, launch, box_of, size)
        return [self.sums.launch(launch)]

    def _by_depth(
        self,
        blocks: DepthBlocks,
        whole: CpuLaunch,
        box_of: Callable[[Position, Idx], Box],
        fewest_tiles: Idx,
    ) -> list[CpuLaunch]:
        """The launches that do the jobs of `whole` a block of the depth at a time."""
        parts = int(min(self.config.parts, bounds(blocks.count)[1]))
        tiles = int(min(self.config.block_tiles or 1, bounds(self.rows.count)[1]))
        pitch = self.config.tile.vectors * self.lanes
        boxes = typical(whole.jobs) if parts > 1 else 1
        shape = (boxes, parts, tiles * self.rows.largest, self.block_panels * pitch)
        held = PartialSums(self.workspace, self.stage.outputs[0].dtype, blocks, shape)

        def add_up(thread: CpuThread, origin: Position, job: Idx) -> None:
            number, part = divmod(job, parts)
            box = box_of(origin, number)
            top, bottom = map(self.rows.start, (box.first, box.stop))
            held.clear(thread, number, part, opaque(bottom - top))
            first, stop = (opaque(i * blocks.count // parts) for i in (part, part + 1))
            with thread.mode.flushing(self.sums.flushes), loop(stop, start=first) as block:
                steps = blocks.at(narrowed(block, blocks.count))
                for tile, row, across, ahead in self._tiles(thread, box, steps, fewest_tiles):
                    if parts == 1 and self.block_panels == 1:
                        with when(less(stop - 2, block)):
                            thread.prefetch_ends(self.nest, self._points(thread, tile))
                    sums = self._sum_block(thread, tile, steps, ahead)
                    for place, total in enumerate(sums):
                        i, j = divmod(place, len(sums) // len(tile.rows))
                        column = across * pitch + j * self.lanes
                        held.add(thread, number, part, row - top + i, column, total)
            if parts == 1:
                join(thread, origin, job)

        def join(thread: CpuThread, origin: Position, number: Idx) -> None:
            box, axis = box_of(origin, number), self.product.column
            top, bottom = map(self.rows.start, (box.first, box.stop))
            with loop(opaque(least(bottom, self.height) - top)) as i:
                index = shifted(origin, self._row(box.leading, narrowed(top + i, self.height)))
                for across, column, width in self._columns(box):
                    for first, lanes in Tiling.by_size(width, self.lanes).each():
                        along = index[axis] + column + first + thread.lane(lanes)
                        point = replaced(index, axis, along)
                        (start,) = self.sums.start(thread, point, lanes_for(lanes))
                        total = held.joined(thread, number, i, across * pitch + first, start)
                        self.sums.finish(thread, point, [total])

        adding = replace(whole, jobs=whole.jobs * parts, work=whole.work / parts, emit=add_up)
        joining = CpuLaunch("joining", boxes, math.prod(shape[1:]) / self.lanes, join)
        return [adding, joining] if parts > 1 else [adding]

    def _columns(self, box: Box) -> Iterator[tuple[Idx, Idx, Idx]]:
        """Emits a loop across the box. Yields each tile's number in it, first column and width."""
        first, count = box.group * self.block_panels, self.block_panels
        is_even = self.columns.count % count == 0
        with loop(count if is_even else opaque(least(self.columns.count - first, count))) as across:
            for column, width in self.columns.at(first + across):
                yield across, column, width

    def _tiles(
        self, thread: CpuThread, box: Box, steps: Steps | None, fewest: Idx
    ) -> Iterator[tuple[Tile, Idx, Idx, list[Stream]]]:
        """Emits the loops over a box's tiles, of which each of its panels has at least `fewest`.

        Yields each tile, its first row, its number across, and what it is to prefetch.
        """
        corner = self._row(box.leading, 0)
        span = self.blocks.span(steps) if self.blocks and steps else (0, self.product.depth)
        for across, column, width in self._columns(box):
            packed = panel = self._panel_start(thread, box.origin, corner, column)
            if self.own_panel:
                panel = self.own_panel.fill(thread, corner, column, width, *span)
            with loop(box.stop, start=box.first) as number:
                for row, height in self.rows.at(number):
                    tile = Tile(
                        box.origin, self._rows(box.leading, row, height), column, width, panel
                    )
                    ahead = self._next_panels(packed, span[0], number - box.first, fewest)
                    yield tile, row, across, ahead

    def _panel_start(
        self, thread: CpuThread, origin: Position, row: Position, column: Idx
    ) -> Pointer | None:
        return self.panels.start(thread, origin, row, column) if self.panels else None

    def _next_panels(self, start: Pointer | None, step: Idx, tile: Idx, count: Idx) -> list[Stream]:
        """What the tile number `tile` of a block's `count` is to prefetch of the next panels."""
        if not self.panels or not start or proves(count, 1) or self.is_private:
            return []
        size = distance = self.config.tile.panels * self.panels.size
        if self.blocks:
            size = self.blocks.most_steps * self.panels.width
            distance = step * self.panels.width + (size if self.block_panels == 1 else distance)
        return [Stream(start + distance, size, (tile,), (count,))]

    def _next_rows(self, thread: CpuThread, tile: Tile) -> list[Stream]:
        """The prefetch of the left operand's next rows, if it exceeds the L1 cache. The tiles of a
        row share it."""
        if (
            not self.row_axes
            or self.row_axes != self._even_row_axes()
            or not thread.is_far(self.left.array)
        ):
            return []
        (stride,) = strides_along([self.left], self.stage.symbols[self.row_axes[-1]])
        if not stride or not 0 < stride <= self.usual_depth:
            return []
        inner = dict.fromkeys(self.stage.inner, 0)
        first = self.left.at(self.stage.bind(shifted(tile.origin, tile.rows[0])) | inner)
        span, number = len(tile.rows) * stride, tile.column // self.columns.largest
        start = thread.pointers[first.array] + first.offset
        return [Stream(start + span, span, (number,), (self.columns.count,))]
