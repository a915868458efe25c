"""Attention in one launch, which never stores more than a tile of scores.

A block takes some queries through all the keys, a tile at a time. It keeps each query's largest
score and sum of weights so far, and rescales what it has summed whenever the largest one grows.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    ceil_div,
    choose,
    compare,
    constant,
    delinearize,
    fold,
    less,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.gpu.cores import Core, Tile
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace, known
from baton.passes.codegen.gpu.machine import processors_of
from baton.passes.codegen.gpu.matmul import choose_core, conversions, to_core
from baton.passes.codegen.gpu.memory import Shared
from baton.passes.codegen.gpu.threads import Teams, barrier
from baton.passes.codegen.gpu.tiles import Matrix, accumulate, each_sum, matrix_of, part_of
from baton.passes.codegen.kernels import halves
from baton.passes.codegen.kernels.attention import Attention, Factor, match_attention
from baton.passes.codegen.kernels.lanes import extract
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Kernel, Read, Stage
from baton.passes.linalg.axes import LONGEST_SUM

QUERIES = (32, 64)
"""How many queries a block may take."""

WIDTHS = (64, 128)
"""The widths of a tile of values. Attention with wider values is left to other templates."""

_KEYS, _THREADS = 64, 128
_QUERY, _COLUMN, _KEY, _DEPTH = range(4)


def gather_attention(kernel: Kernel) -> None:
    """Joins the stages of each attention that the template can run."""

    def match(stage: Stage) -> Attention | None:
        found = match_attention(stage)
        if not found or not all(map(is_regular, (found.products, found.mixed))):
            return None
        return found if known(found.shape)[-1] <= max(WIDTHS) else None

    kernel.gather_ops(match)


@dataclass(frozen=True)
class AttentionConfig:
    queries: int


def default_attention(workspace: GpuWorkspace, stage: Attention) -> AttentionConfig:
    *heads, queries, _ = known(stage.shape)
    fills_gpu = math.prod(heads) * (queries // max(QUERIES)) >= processors_of(workspace.target)
    return AttentionConfig(max(QUERIES) if fills_gpu else min(QUERIES))


def attending(
    workspace: GpuWorkspace, nest: Nest, stage: Attention, config: AttentionConfig
) -> GpuLaunch:
    *heads, queries, width = known(stage.shape)
    scoring, mixing = (
        choose_core(workspace, stage.products, Tile(config.queries, columns, _THREADS))
        for columns in (_KEYS, min(each for each in WIDTHS if each >= width))
    )
    grid = [*heads, ceil_div(queries, config.queries)]

    def emit(thread: GpuThread) -> None:
        *head, block = delinearize(thread.block, grid)
        _Block(workspace, thread, stage, scoring, mixing, head, block * config.queries).emit(nest)

    return GpuLaunch(
        f"attention {scoring.name} {config.queries}",
        math.prod(grid),
        _THREADS,
        emit,
        holds_tiles=True,
    )


class _Block:
    # With four more elements in a row, a column's vectors lie in different banks.
    PITCH = _KEYS + 4

    def __init__(
        self,
        workspace: GpuWorkspace,
        thread: GpuThread,
        stage: Attention,
        scoring: Core,
        mixing: Core,
        head: list[Idx],
        first: Idx,
    ) -> None:
        self.thread, self.stage, self.head, self.first = thread, stage, head, first
        self.scoring, self.mixing, self.allows_vectors = scoring, mixing, workspace.allows_vectors
        (*_, self.queries, self.width), (self.keys, self.depth) = map(
            known, (stage.shape, stage.extents)
        )
        rows = scoring.tile.rows
        self.teams = Teams(rows, _THREADS // rows)
        self.scores: Shared = thread.shared(rows * self.PITCH, FLOAT32)
        self.by_row: Shared = thread.shared(rows, FLOAT32)

    def emit(self, nest: Nest) -> None:
        thread, (row, member) = self.thread, self.teams.place_of(self.thread.number)
        start = [constant(-math.inf, FLOAT32), constant(0, FLOAT32), *self._zeros(self.mixing)]
        _, weight, *sums = fold(ceil_div(self.keys, _KEYS), start, self._advance)
        with when(less(member, 1)):
            self.by_row.store(row, weight)
        barrier()

        # A row that is all masked has the weight 0, and one with a NaN or an infinity has NaN.
        # Where it counts as zeros, they still turn a value that is not finite into NaN.
        undefined = 0 if self.stage.zero_nans else math.nan
        pairs = zip(sums, self._of_rows(), strict=True)
        means = [total * select(weight > 0, 1 / weight, undefined) for total, weight in pairs]
        corner, shape = (self.first, 0), (self.queries, self.width)
        for query, column, mean in each_sum(
            thread, self.mixing, means, corner, shape, self.allows_vectors
        ):
            thread.finish(nest, (*self.head, query, column), [mean])

    def _advance(self, tile: Idx, state: list[Number]) -> list[Number]:
        peak, weight, *sums = state
        self._store_scores(tile * _KEYS)
        barrier()
        peak, weight = self._weigh(peak, weight)
        barrier()
        sums = [total * scale for total, scale in zip(sums, self._of_rows(), strict=True)]
        if self.keys <= LONGEST_SUM:
            return [peak, weight, *self._mix(tile, sums)]
        # A long sum goes by blocks, though that takes as many registers again.
        parts = self._mix(tile, self._zeros(self.mixing))
        return [peak, weight, *(total + part for total, part in zip(sums, parts, strict=True))]

    def _zeros(self, core: Core) -> list[Number]:
        return [constant(0, FLOAT32, core.lanes)] * len(core.positions(self.thread.number))

    def _of_rows(self) -> list[Number]:
        return [self.by_row.load(row) for row, _ in self.mixing.positions(self.thread.number)]

    def _matrix(self, factor: Factor, extent: int, depth: int, along: int, deep: int) -> Matrix:
        """A factor as a matrix. `along` and `deep` name its axes, as `_QUERY`, `_KEY` and so on."""
        stage, chain = self.stage, (conversions(factor.product) or {})[factor.original]

        def read_at(first: Idx, second: Idx) -> Read:
            index = [*self.head, *({along: first, deep: second}.get(i, 0) for i in range(4))]
            return factor.read.at(dict(zip((*stage.symbols, *stage.inner), index, strict=True)))

        cast = partial(to_core, self.thread, self.scoring, chain)
        return matrix_of(self.thread, extent, depth, read_at, cast, self.allows_vectors)

    def _store_scores(self, first_key: Idx) -> None:
        thread, core, stage = self.thread, self.scoring, self.stage
        queries = self._matrix(stage.query, self.queries, self.depth, _QUERY, _DEPTH)
        keys = self._matrix(stage.key, self.keys, self.depth, _KEY, _DEPTH)
        sums = accumulate(
            thread,
            core,
            (queries, keys),
            (self.first, first_key),
            ceil_div(self.depth, core.depth),
            self._zeros(core),
            widest=self.mixing.tile.columns,
        )

        def score(query: Idx, key: Idx, product: Number) -> Number:
            with thread.supplying({stage.products.outputs[0]: lambda: product}):
                return thread.compute(stage.scores.outputs[0], (*self.head, query, key))

        lanes = math.gcd(self.keys, 4) if self.allows_vectors else 1
        lane, absent = thread.lane(lanes), constant(-math.inf, FLOAT32, lanes)
        for (row, column), vector in zip(core.positions(thread.number), sums, strict=True):
            for start in range(0, core.lanes, lanes):
                query, key = self.first + row, first_key + column + start
                exists = all_of(less(query, self.queries), less(key, self.keys))
                present = partial(score, query, key + lane, part_of(vector, start, lanes))
                offset = row * self.PITCH + column + start + lane
                self.scores.store(offset, choose(exists, present, lambda: absent))

    def _weigh(self, peak: Number, weight: Number) -> tuple[Number, Number]:
        """One step of the online softmax: turns a tile of scores into weights, and stores for each
        row the factor that rescales its earlier sums."""
        thread, teams, exp = self.thread, self.teams, self.thread.machine.polynomials.exp
        row, member = teams.place_of(thread.number)
        start = row * self.PITCH + member * 4 + thread.lane(4)
        offsets = [start + column for column in range(0, _KEYS, 4 * teams.size)]

        def pooled(combine: Callable[[Number, Number], Number], vectors: list[Number]) -> Number:
            vector = reduce(combine, vectors)
            own = reduce(combine, (extract(vector, lane) for lane in range(4)))
            return teams.pool(thread.number, own, combine, thread.shared)

        scores, larger = [*map(self.scores.load, offsets)], thread.machine.maximum
        highest = larger(peak, pooled(larger, scores))
        # While every score is masked, there is nothing to measure from.
        origin = select(compare("==", highest, -math.inf), 0, highest)
        weights, scale = [exp(score - origin) for score in scores], exp(peak - origin)
        for offset, vector in zip(offsets, weights, strict=True):
            self.scores.store(offset, self._guarded(vector))
        with when(less(member, 1)):
            self.by_row.store(row, self._guarded(scale))
        return highest, weight * scale + pooled(operator.add, weights)

    def _guarded(self, factor: Number) -> Number:
        return select(compare("!=", factor, factor), 0, factor) if self.stage.zero_nans else factor

    def _mix(self, tile: Idx, sums: list[Number]) -> list[Number]:
        core, keys = self.mixing, ceil_div(self.keys, _KEYS) * _KEYS

        def weight(row: Idx, key: Idx) -> Number:
            loaded = self.scores.load(row * self.PITCH + key % _KEYS)
            return loaded if core.dtype == FLOAT32 else halves.narrow(loaded, core.dtype, True)

        weights = Matrix(core.tile.rows, keys, weight, lanes=4, is_depth_last=True)
        values = self._matrix(self.stage.value, self.width, self.keys, _COLUMN, _KEY)
        count = _KEYS // core.depth
        return accumulate(
            self.thread, core, (weights, values), (0, 0), count, sums, skipped=tile * count
        )
