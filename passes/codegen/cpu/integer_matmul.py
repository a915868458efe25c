"""Products of 8- and 16-bit integers, summed exactly in int32.

The tiles are those of any matrix product, but each step takes a group of two or four neighbours
along the depth. Where the groups do not fill a run, the last one reaches back over elements that
are done already, and its weights for those are zero. So nothing is read past the run's end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baton.ir.index import is_open
from baton.passes.codegen.cpu.dot_products import DotProduct, choose_dot_product, reinterpreted
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.matmul import Matmul
from baton.passes.codegen.cpu.matmul_config import MatmulConfig
from baton.passes.codegen.cpu.matmul_tiles import Tile, tests_padding
from baton.passes.codegen.cpu.panels import Panels
from baton.passes.codegen.cpu.registers import usual_tile
from baton.passes.codegen.cpu.streams import Stream, unrolled_fold
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    delinearize,
    fold_nest,
    least,
    less,
    linearize,
    select,
)
from baton.passes.codegen.emit.numbers import INT32
from baton.passes.codegen.kernels.axes import merged_axes, strides_along, unmerged
from baton.passes.codegen.kernels.lanes import first_lanes
from baton.passes.codegen.kernels.placement import Nest, through_moves
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.statements import Apply, Load, Position

_KINDS = {"arith.extsi": "i", "arith.extui": "u"}


@dataclass(frozen=True)
class Grouping:
    """How a product's depth is cut into groups for a dot-product instruction.

    `left` is the operand as it is stored. Its last run of depth axes is contiguous.
    """

    dot: DotProduct
    left: Read
    dtypes: tuple[np.dtype, np.dtype]
    runs: list[list[int]]
    length: int

    @property
    def steps(self) -> int:
        return ceil_div(self.length, self.dot.group)

    def first(self, step: Idx) -> Idx:
        """Where a step's group starts in the run."""
        return least(step * self.dot.group, self.length - self.dot.group)


def match_grouping(workspace: CpuWorkspace, product: Product) -> Grouping | None:
    """How to run `product` with the target's dot-product instructions, or None if it cannot."""
    dtypes = factor_dtypes(product)
    if not dtypes or is_open(product.depth):
        return None
    if not (dot := choose_dot_product(workspace.target, *dtypes)):
        return None
    depths, inner = product.depths, product.stage.inner
    if tests_padding(product):
        runs = [[axis] for axis in range(len(depths))]
        return Grouping(dot, product.left, dtypes, runs, depths[-1])
    # If the moves before the product scatter its depth, they are worth doing first.
    for left in (through_moves(product.left), product.left):
        runs = merged_axes([left], inner, depths)
        length = math.prod(depths[axis] for axis in runs[-1]) if runs else 0
        if length >= dot.group and strides_along([left], inner[runs[-1][-1]]) == [1]:
            return Grouping(dot, left, dtypes, runs, length)
    return None


def factor_dtypes(product: Product) -> tuple[np.dtype, np.dtype] | None:
    """The factors' own dtypes, if the body only extends them to int32, multiplies and adds."""
    body, found = product.stage.body, {}
    applied = [each for each in body.statements if isinstance(each, Apply)]
    for each in applied:
        if each.name in _KINDS and isinstance(load := body.statement_of(each.operands[0]), Load):
            dtype = np.dtype(f"{_KINDS[each.name]}{load.array.dtype.itemsize}")
            found[Read(load.array, load.index)] = dtype
    is_plain = len(applied) == 4 and len(found) == 2 and product.stage.outputs[0].dtype == INT32
    return (found[product.left], found[product.right]) if is_plain else None


class GroupedPanels(Panels):
    """Panels whose elements are words of one group each. Bytes are widened only when loaded."""

    def __init__(self, grouping: Grouping, *arguments: object) -> None:
        self.grouping = grouping
        super().__init__(*arguments)  # type: ignore[arg-type]

    @property
    def steps(self) -> int:
        return self.product.depth // self.grouping.length * self.grouping.steps

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"i{self.grouping.dot.group * self.grouping.dtypes[1].itemsize}")

    def matrices(self, source: Read, data: np.ndarray) -> np.ndarray:
        plain, length = super().matrices(source, data), self.grouping.length
        batch, group = plain.shape[: len(self.product.batch)], self.grouping.dot.group
        runs = plain.reshape(-1, length, self.breadth)
        if rest := length % group:
            runs = np.insert(runs, [length - rest] * (group - rest), 0, axis=1)
        groups = np.ascontiguousarray(runs.reshape(-1, group, self.breadth).swapaxes(1, 2))
        return groups.view(self.dtype).reshape(*batch, self.steps, self.breadth)

    def element(self, thread: CpuThread, index: Position, step: Idx) -> Number:
        grouping, group = self.grouping, self.grouping.dot.group
        run, within = delinearize(step, [self.steps // grouping.steps, grouping.steps])
        size = grouping.dtypes[1].itemsize
        parts = []
        for position in range(group):
            along = grouping.first(within) + position
            part = super().element(thread, index, run * grouping.length + along)
            part = select(less(along, within * group), 0, part)
            parts.append(part.bitcast(f"u{size}").astype(self.dtype) << (8 * size * position))
        return sum(parts[1:], start=parts[0])


class IntegerMatmul(Matmul):
    """`Matmul`, with tiles of dot-product instructions."""

    panels: Panels

    def __init__(
        self,
        workspace: CpuWorkspace,
        nest: Nest,
        product: Product,
        extents: Sequence[Idx],
        is_private: bool,
        grouping: Grouping,
    ) -> None:
        self.grouping = grouping
        super().__init__(workspace, nest, product, extents, is_private)

    def launches(self) -> list[CpuLaunch]:
        (*packing, last), dot = super().launches(), self.grouping.dot
        name, work = f"{last.name} {dot.name}", last.work / dot.group
        return [*packing, replace(last, name=name, work=work, products_per_lane=dot.group)]

    def _default_config(self) -> MatmulConfig:
        config, target = super()._default_config(), self.workspace.target
        tile = config.tile
        # Without an accumulating instruction, the products need a register on their way.
        is_full = (tile.rows + 1) * tile.vectors + 2 > target.vector_registers
        if self.grouping.dot.accumulates or not is_full or tile.rows == 1:
            return config
        return replace(config, tile=usual_tile(target))

    def _or_one_row(self) -> list[CpuLaunch]:
        """Adds a tile of one row. With narrow weights memory is not the limit, so that suffices."""
        self.rows = self.rows.or_single()
        return self._multiply()

    def _reads_in_place(self) -> bool:
        return False

    def _make_panels(self) -> Panels:
        arguments = self.product, self.right, self.extents, self._panel_width, self.is_private
        return GroupedPanels(self.grouping, self.workspace, *arguments)

    def _depth_runs(self, is_in_place: bool) -> list[list[int]]:
        return self.grouping.runs

    def _emit_tile(self, thread: CpuThread, tile: Tile, streams: Sequence[Stream]) -> None:
        grouping, dot, taps = self.grouping, self.grouping.dot, self.taps
        rows, points = tile.shifted_rows, self._points(thread, tile)
        thread.prefetch_ends(self.nest, points)

        def run_of_steps(tap: Position, state: list[Number]) -> list[Number]:
            start = unmerged(self.depth_runs, self.product.depths, [*tap, 0])
            lefts = [self._left_run(thread, row, start) for row in rows]

            def step(k: Idx, sums: list[Number]) -> list[Number]:
                rights = self._right_groups(
                    thread, tile, linearize([*tap, k], [*taps, grouping.steps])
                )
                groups = map(partial(self._left_group, thread, grouping.first(k)), lefts)
                pairs = ((left, right) for left in groups for right in rights)
                return [dot.add_to(total, *pair) for total, pair in zip(sums, pairs, strict=True)]

            whole, rest = divmod(grouping.length, dot.group)
            state = unrolled_fold(whole, state, step, [each.within(tap, taps) for each in streams])
            return step(whole, state) if rest else state

        # A panel has whole vectors, so the sums do too until they are finished.
        totals = fold_nest(taps, thread.starts(self.stage, self.lanes) * len(points), run_of_steps)
        for point, total, lanes in zip(points, totals, self._widths(thread, tile), strict=True):
            thread.finish(self.nest, point, [first_lanes(total, lanes)])

    def _left_group(self, thread: CpuThread, first: Idx, run: Pointer) -> Number:
        dot = self.grouping.dot
        group = run.load(first + thread.lane(dot.group)).bitcast(self.grouping.dtypes[0])
        return reinterpreted(dot.widened(group), INT32).broadcast(self.lanes)

    def _right_groups(self, thread: CpuThread, tile: Tile, step: Idx) -> list[Number]:
        whole = replace(tile, width=ceil_div(tile.width, self.lanes) * self.lanes)
        words = (load() for load in self._panel_row(thread, whole, step))
        return [self.grouping.dot.widened(reinterpreted(x, self.grouping.dtypes[1])) for x in words]
