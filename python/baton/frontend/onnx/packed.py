"""A sequence whose length, or whose order, is known only at run time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import arange, full, reshape, take, unsqueeze, where
from baton.ir.composing.checks import checked
from baton.ir.composing.loops import common_spec, with_room
from baton.ir.composing.tensor import Extent, Tensor, apply, constant, size_of
from baton.ir.dialect import DYNAMIC, TensorSpec


@dataclass(frozen=True)
class PackedSequence:
    """The elements of all its tensors lie in one vector.

    Both the vector and the table have room at their ends, so that appending takes linear time.
    """

    item: TensorSpec
    """What its tensors have in common."""
    elements: Tensor
    used: Tensor
    table: Tensor
    """For each tensor, a row with its start among the elements, and then its extents."""
    length: Tensor

    @staticmethod
    def of(tensors: Sequence[Tensor], item: TensorSpec) -> PackedSequence:
        elements, table = full([0], 0, item.dtype), full([0, 1 + item.rank], 0, np.int64)
        rows, used = [], constant(0)
        for each in tensors:
            rows.append(arrays.to_vector([used, *each.extents]))
            used += arrays.as_tensor(_flat(each).extent(0))
        if tensors:
            elements, table = arrays.concatenate([*map(_flat, tensors)], 0), arrays.stack(rows, 0)
        return PackedSequence(item, elements, used, table, constant(len(tensors)))

    @property
    def tensors(self) -> list[Tensor]:
        return [self.elements, self.used, self.table, self.length]

    def append(self, x: Tensor) -> PackedSequence:
        item, flat = common_item(self.item, x.spec), _flat(x)
        places = unsqueeze(self.used + arange(flat.extent(0)), 0)
        elements = apply("scatter_nd", with_room(self.elements, self.used, flat), places, flat)
        row = arrays.to_vector([self.used, *x.extents])
        table = with_room(self.table, self.length, unsqueeze(row, 0))
        table = apply("scatter_nd", table, reshape(self.length, [1]), row)
        return PackedSequence(item, elements, self.used + flat.extent(0), table, self.length + 1)

    def insert(self, x: Tensor, position: Tensor) -> PackedSequence:
        index, longer = self._index(position, self.length), self.append(x)
        rows = arange(longer.length)
        sources = where(rows < index, rows, where(rows > index, rows - 1, self.length))
        return replace(longer, table=take(longer.table, sources, 0))

    def erase(self, position: Tensor) -> PackedSequence:
        index = self._index(position, self.length - 1)
        # The length reads the index, so that a bad one fails even if no row is left.
        length = self.length - 1 + arrays.minimum(index, 0)
        rows = arange(length)
        table = take(self.table, where(rows < index, rows, rows + 1), 0)
        return replace(self, table=table, length=length)

    def erase_last(self) -> PackedSequence:
        return replace(self, length=self._index(constant(-1), self.length - 1))

    def at(self, position: Tensor) -> Tensor:
        row = take(self.table, self._index(position, self.length - 1), 0)
        start, *stored = arrays.to_extents(row)
        extents = [x if n == DYNAMIC else n for n, x in zip(self.item.shape, stored, strict=True)]
        return self.read(start, extents)

    def read(self, start: Extent, extents: Sequence[Extent]) -> Tensor:
        """The elements from `start` on, in this shape."""
        places = arrays.as_tensor(start) + arange(size_of(extents))
        return reshape(take(self.elements, places, 0), extents)

    def _index(self, position: Tensor, highest: Tensor) -> Tensor:
        position = arrays.cast(arrays.scalar(position), np.int64)
        index = where(position < 0, position + self.length, position)
        fits = (index >= 0) & (index <= highest)
        return checked(index, fits, "whose position is outside its sequence")


def common_item(a: TensorSpec, b: TensorSpec) -> TensorSpec:
    return common_spec(a, b, "a sequence that changes at run time and holds both {} and {}")


def _flat(x: Tensor) -> Tensor:
    return arrays.merge_axes(x, 0)
