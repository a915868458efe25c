"""Joins the marked stages of attention into one, for the templates that never store all scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from baton.ir.index import Idx, symbols_of
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.nests import is_empty
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.stages import Generic, Read, Stage, WholeOp, indices_of
from baton.passes.codegen.kernels.statements import Position
from baton.passes.linalg.attention import ATTENTION


@dataclass(frozen=True)
class Factor:
    """The query, the key or the value of an attention.

    `original` is the read that the stage `product` makes. `read` is the same in terms of the
    symbols of `Attention`.
    """

    product: Generic
    original: Read
    read: Read

    def at(self, index: Position, step: Idx) -> Read:
        """The read that the product makes at this step of its sum at `index`."""
        return self.original.at(self.product.bind(index) | {self.product.inner[0]: step})


class Attention(WholeOp):
    """One reduction, over the keys and the depth, that takes the place of `last`.

    `last` is the lowering's last stage, or a transpose of it. `axes` is where its element lies in
    the untransposed result: the batch, the head, the query and the column.
    """

    def __init__(self, last: Stage, axes: Position, parts: Sequence[Generic]) -> None:
        means, self.mixed, _, self.scores, self.products = parts
        super().__init__(last, (*self.mixed.extents, *self.products.extents))
        self.zero_nans: bool = means.marks[ATTENTION].value
        self._axes = axes

        (*row, column), (n, d) = axes, indices_of(self.inner)
        (value,) = (read for read in self.mixed.reads if read.array.producer is not parts[2])
        self.query, self.key = (
            _factor(self.products, read, (*row, n), d) for read in _query_and_key(self.products)
        )
        self.value = _factor(self.mixed, value, (*row, column), n)
        self.factors = [factor.read for factor in (self.query, self.key, self.value)]
        masks = [read for read in self.scores.reads if read.array.producer is not self.products]
        self.masks = [read.at(self.scores.bind((*row, n))) for read in masks]
        self.reads = [*self.factors, *self.masks]

    def place(self, index: Position) -> Position:
        """The index in this stage's output of an element of the untransposed result."""
        along = dict(zip(self._axes, index, strict=True))
        return tuple(0 if own == 0 else along[own] for own in indices_of(self.symbols))


def _factor(product: Generic, read: Read, index: Position, step: Idx) -> Factor:
    return Factor(product, read, Factor(product, read, read).at(index, step))


def match_attention(stage: Stage, *, may_transpose: bool = False) -> Attention | None:
    """The `Attention` that can replace `stage`, if that ends a lowered attention in float32."""
    own = indices_of(stage.symbols)
    read = Read(stage.outputs[0], own)
    if may_transpose and isinstance(stage, Generic) and stage.is_move:
        read = through_moves(read)
    means = read.array.producer
    if not isinstance(means, Generic) or ATTENTION not in means.marks:
        return None
    found, wanted = _long_axes(read.index, means.shape), _long_axes(own, stage.shape)
    if found != wanted or means.outputs[0].dtype != FLOAT32 or not (parts := _parts_of(means)):
        return None
    return Attention(stage, read.index, parts)


def _long_axes(index: Position, shape: Position) -> set[tuple[Idx, Idx]]:
    return {(along, extent) for along, extent in zip(index, shape, strict=True) if extent != 1}


def _parts_of(means: Generic) -> list[Generic] | None:
    """The marked stages of an attention, from the last to the first, or None if one is missing."""
    chain = [means]
    for role in ("mixed", "weights", "scores", "products"):
        if not (part := chain[-1].operand_with_role(role)):
            return None
        chain.append(part)
    sums = chain[1], chain[-1]
    # A constant whose elements are all alike leaves a product with only one operand.
    return chain if all(len(each.reads) == 2 and not is_empty(each) for each in sums) else None


def _query_and_key(products: Generic) -> list[Read]:
    """The reads of the query and of the key, in that order, told apart by their axes.

    Where there is just one query and one key, either order is right.
    """
    query, key = products.symbols[2:]
    return sorted(
        products.reads,
        key=lambda read: (key in symbols_of(*read.index), query not in symbols_of(*read.index)),
    )
