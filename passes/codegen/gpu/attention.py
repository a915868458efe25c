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

from mlir import ir

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.ir.index import symbols_of
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    call,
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
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace, known, power_of_two
from baton.passes.codegen.gpu.machine import PROCESSORS
from baton.passes.codegen.gpu.matmul import choose_core, conversions, to_core
from baton.passes.codegen.gpu.memory import Shared
from baton.passes.codegen.gpu.threads import Teams, barrier
from baton.passes.codegen.gpu.tiles import Matrix, accumulate, each_sum, matrix_of, part_of
from baton.passes.codegen.kernels import halves
from baton.passes.codegen.kernels.lanes import extract
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Kernel, Read, indices_of
from baton.passes.codegen.kernels.statements import Body
from baton.passes.linalg.axes import LONGEST_SUM
from baton.passes.linalg.compute import compute, contract, largest, total
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position

_MARK = "baton.attention"
"""On the last stage of the lowering: whether a weight that is NaN counts as 0."""

_ROLE = "baton.role"
"""On the other stages that the template must find: which part of attention each computes."""

_KEYS, _THREADS, _WIDEST = 64, 128, 128
_QUERY, _COLUMN, _KEY, _DEPTH = range(4)


@lowering("nn.attention", kind="cuda")
def attention(
    node: Node, query: IRTensor, key: IRTensor, value: IRTensor, *masks: IRTensor
) -> IRTensor:
    """Lowers attention with the keys along the last axis, where a warp can share them out."""
    (*rows, depth), (keys, width) = query.shape, value.shape[2:]
    dtype, attrs = accumulator_dtype(query.dtype), node.attrs

    def score(i: Position) -> Number:
        scaled = products[i] * attrs.scale
        for mask in (each.broadcast_at(i) for each in masks):
            scaled = select(mask, scaled, attrs.fill) if mask.dtype == bool else scaled + mask
        return scaled

    def weight(i: Position) -> Number:
        power = call("math.exp", scores[i] - peaks[i[:3]])
        return select(compare("==", power, power), power, 0) if attrs.zero_nans else power

    def mean(i: Position) -> Number:
        return select(compare("==", sums[i[:3]], 0), 0, mixed[i] / sums[i[:3]])

    products = contract(
        (*rows, keys), dtype, (depth,), lambda i, d: (query[*i[:3], *d], key[*i[:2], i[3], *d])
    )
    scores = compute(products.shape, dtype, score)
    peaks = largest(rows, dtype, (keys,), lambda i, n: scores[*i, *n])
    weights = compute(scores.shape, dtype, weight)
    sums = total(rows, dtype, (keys,), lambda i, n: weights[*i, *n])
    mixed = contract(
        (*rows, width), dtype, (keys,), lambda i, n: (weights[*i[:3], *n], value[*i[:2], *n, i[3]])
    )
    means = compute(mixed.shape, dtype, mean)
    parts = {"products": products, "scores": scores, "weights": weights, "mixed": mixed}
    for role, part in parts.items():
        part.value.owner.attributes[_ROLE] = ir.StringAttr.get(role)
    means.value.owner.attributes[_MARK] = ir.BoolAttr.get(attrs.zero_nans)
    return means


@dataclass(frozen=True)
class _Factor:
    """The query, key or value: `original` as `product` reads it, and `read` as `Attention` does."""

    product: Generic
    original: Read
    read: Read


class Attention(Generic):
    """The lowering's stages as one reduction, over the keys and the depth."""

    def __init__(self, means: Generic, products: Generic, scores: Generic, mixed: Generic) -> None:
        super().__init__(means.shape, [FLOAT32], (*mixed.extents, *products.extents), [0])
        self.products, self.scores, self.mixed = products, scores, mixed
        self.zero_nans: bool = means.marks[_MARK].value
        self.outputs, self.body = means.outputs, Body()
        self.outputs[0].producer = self

        (*row, column), (n, d) = indices_of(self.symbols), indices_of(self.inner)
        by_key = (*row, n)
        query, key = _query_and_key(products)
        (value,) = (read for read in mixed.reads if _role_of(read) != "weights")
        in_products = products.bind(by_key) | {products.inner[0]: d}
        in_mixed = mixed.bind((*row, column)) | {mixed.inner[0]: n}
        self.query = _Factor(products, query, query.at(in_products))
        self.key = _Factor(products, key, key.at(in_products))
        self.value = _Factor(mixed, value, value.at(in_mixed))
        self.factors = [factor.read for factor in (self.query, self.key, self.value)]
        masks = [
            r.at(scores.bind(by_key)) for r in scores.reads if r.array.producer is not products
        ]
        self.reads = [*self.factors, *masks]


def gather_attention(kernel: Kernel) -> None:
    """Replace each marked lowering that the template can run. Its other stages are then dead."""
    for position, means in enumerate(kernel.stages):
        if isinstance(means, Generic) and _MARK in means.marks and (stages := _parts_of(means)):
            kernel.stages[position] = Attention(means, *stages)


def _role_of(read: Read) -> str | None:
    stage = read.array.producer
    return stage.marks[_ROLE].value if isinstance(stage, Generic) and _ROLE in stage.marks else None


def _query_and_key(products: Generic) -> list[Read]:
    """The two reads, told apart by their axes. With one of each, either order is right."""
    query, key = products.symbols[2:]
    return sorted(
        products.reads,
        key=lambda read: (key in symbols_of(*read.index), query not in symbols_of(*read.index)),
    )


def _parts_of(means: Generic) -> tuple[Generic, Generic, Generic] | None:
    """The stages of the products, the scores and the weighted sum, if the template can run them."""
    chain = [means]
    for role in ("mixed", "weights", "scores", "products"):
        found = [read.array.producer for read in chain[-1].reads if _role_of(read) == role]
        if len(found) != 1 or not isinstance(found[0], Generic):
            return None
        chain.append(found[0])
    _, mixed, _, scores, products = chain
    # A constant whose elements are all alike leaves a product with only one operand.
    has_operands = len(products.reads) == len(mixed.reads) == 2
    if not has_operands or not all(map(is_regular, (products, mixed))):
        return None
    fits = means.outputs[0].dtype == FLOAT32 and known(means.shape)[-1] <= _WIDEST
    return (products, scores, mixed) if fits else None


@dataclass(frozen=True)
class AttentionConfig:
    queries: int
    """How many a block takes: 32 or 64."""


def default_attention(stage: Attention) -> AttentionConfig:
    *heads, queries, _ = known(stage.shape)
    fills_gpu = math.prod(heads) * (queries // 64) >= PROCESSORS
    return AttentionConfig(64 if fills_gpu else 32)


def attending(
    workspace: GpuWorkspace, nest: Nest, stage: Attention, config: AttentionConfig
) -> GpuLaunch:
    *heads, queries, width = known(stage.shape)
    scoring, mixing = (
        choose_core(workspace, stage.products, Tile(config.queries, columns, _THREADS))
        for columns in (_KEYS, max(power_of_two(width), _KEYS))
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

    def _matrix(self, factor: _Factor, extent: int, depth: int, along: int, deep: int) -> Matrix:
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
