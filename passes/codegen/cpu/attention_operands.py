"""Attention's operands as its templates see them: by key head, with a row for each of its queries.

Query heads that share a key head form a group. Their queries are interleaved as rows, so that a
job reads each key once for all of them.
"""

from dataclasses import dataclass
from typing import Any

from baton.ir.index import Counter, symbols_of
from baton.passes.codegen.cpu.launch import CpuThread
from baton.passes.codegen.emit import Idx, Number, less
from baton.passes.codegen.emit.numbers import Condition
from baton.passes.codegen.kernels.attention import Attention
from baton.passes.codegen.kernels.axes import strides_along
from baton.passes.codegen.kernels.placement import Nest, through_moves
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.statements import Position


class AttentionShape:
    """An attention's extents. `depth` is that of a key, and `width` that of a value."""

    def __init__(self, stage: Attention) -> None:
        self.stage = stage
        self.batch, heads, self.queries, self.keys = stage.products.shape
        self.depth: Any = stage.products.extents[0]
        self.width: Any = stage.mixed.shape[-1]
        self.group = _group_size(stage, heads)
        self.key_heads, self.rows = heads // self.group, self.queries * self.group

    @property
    def heads(self) -> Idx:
        """The count of key heads in the whole batch."""
        return self.batch * self.key_heads

    @property
    def has_keys(self) -> Condition:
        return less(0, self.keys)

    @property
    def keys_are_rows(self) -> bool:
        """Whether the elements of each key lie side by side in memory."""
        read = through_moves(self.stage.key.read)
        return strides_along([read], self.stage.inner[1]) == [1]


def _group_size(stage: Attention, heads: Idx) -> int:
    """The most neighbouring heads that read the same keys and the same values."""

    def is_shared(size: int) -> bool:
        member, others = Counter(size), stage.products.symbols
        head = Counter(heads // size).index * size + member.index
        batch, query, key = (others[axis].index for axis in (0, 2, 3))
        reads = (
            stage.key.at((batch, head, query, key), stage.products.inner[0].index),
            stage.value.at((batch, head, query, stage.mixed.symbols[3].index), key),
        )
        return all(member not in symbols_of(*through_moves(read).index) for read in reads)

    sizes = range(heads, 1, -1) if isinstance(heads, int) else ()
    return next((size for size in sizes if heads % size == 0 and is_shared(size)), 1)


@dataclass(frozen=True)
class Head:
    """Emits reads, in float32, and writes for the key head `number` of the whole batch."""

    thread: CpuThread
    nest: Nest
    shape: AttentionShape
    number: Idx

    def query(self, row: Idx, along: Idx) -> Number:
        return self.load(self.shape.stage.query.at((*self._row(row), 0), along))

    def key(self, key: Idx, along: Idx) -> Read:
        return self.shape.stage.key.at((*self._row(0), key), along)

    def value(self, key: Idx, column: Idx) -> Read:
        return self.shape.stage.value.at((*self._row(0), column), key)

    def load(self, read: Read) -> Number:
        return self.thread.read_widened(read)

    def score(self, row: Idx, key: Idx, product: Number) -> Number:
        """The product after the scale and the masks."""
        stage = self.shape.stage
        with self.thread.supplying({stage.products.outputs[0]: lambda: product}):
            return self.thread.compute(stage.scores.outputs[0], (*self._row(row), key))

    def finish(self, row: Idx, column: Idx, mean: Number) -> None:
        self.thread.finish(self.nest, self.shape.stage.place((*self._row(row), column)), [mean])

    def _row(self, row: Idx) -> Position:
        batch, head = divmod(self.number, self.shape.key_heads)
        query, member = divmod(row, self.shape.group)
        return batch, head * self.shape.group + member, query
