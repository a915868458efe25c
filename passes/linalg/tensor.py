"""Tensors as lowerings see them: indexing one gives a number."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike, DTypeLike

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, TensorSpec, make_elements, shape_of
from baton.ir.dialect.constants import splat_value
from baton.ir.dialect.types import accumulator_dtype, to_type
from baton.passes.codegen.emit import Idx, Index, Number, constant, greatest, least
from baton.passes.codegen.emit.addressing import as_size, index_value
from baton.passes.codegen.emit.scope import create, number_type, remembered, signless

type Extents = tuple[Idx, ...]
"""A shape. An extent that is known only at run time is an `Index`."""

type Position = tuple[Idx, ...]

operand_reader: ContextVar[Callable[[IRTensor, Position], ir.Value | None] | None] = ContextVar(
    "operand_reader", default=None
)
"""While a `linalg.generic` is being built: turns a read into an operand, if it can be one."""

_read: ContextVar[list[IRTensor] | None] = ContextVar("read", default=None)


@contextmanager
def extracting() -> Iterator[None]:
    """Each read in this block is a `tensor.extract`, even one that could be an operand."""
    token = operand_reader.set(None)
    try:
        yield
    finally:
        operand_reader.reset(token)


@contextmanager
def noting_reads() -> Iterator[list[IRTensor]]:
    """Collects the constants whose `data` is read in this block, but for those with a `splat`."""
    noted: list[IRTensor] = []
    token = _read.set(noted)
    try:
        yield noted
    finally:
        _read.reset(token)


@dataclass(frozen=True, eq=False)
class IRTensor:
    """A tensor value in the IR, which a lowering indexes to read elements.

    `dtype` keeps the signedness that the IR's type has lost.
    """

    value: ir.Value
    shape: Extents
    dtype: np.dtype
    _data: np.ndarray | None = None

    @staticmethod
    def of(value: ir.Value, dtype: np.dtype) -> IRTensor:
        def measure(axis: int) -> Index:
            return as_size(create("tensor.dim", ir.IndexType.get(), value, index_value(axis)))

        extents = enumerate(shape_of(value))
        return IRTensor(value, tuple(measure(i) if n == DYNAMIC else n for i, n in extents), dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_constant(self) -> bool:
        return self._data is not None

    @property
    def data(self) -> np.ndarray | None:
        """A constant's elements. An op whose lowering reads them is lowered anew each time."""
        if self.is_constant and self.splat is None and (noted := _read.get()) is not None:
            noted.append(self)
        return self._data

    @property
    def splat(self) -> float | None:
        """The value of every element, if this is a constant that is stored as a single value."""
        return None if self._data is None else splat_value(self._data)

    def viewed(self, value: ir.Value, shape: Extents) -> IRTensor:
        """The tensor `value`, which has the same elements in another shape."""
        data = None if self._data is None else self._data.reshape(value.type.shape)
        return IRTensor(value, shape, self.dtype, data)

    def __getitem__(self, index: Idx | Position) -> Number:
        """The element at `index`, which must be in range. A half float comes as float32."""
        index = index if isinstance(index, tuple) else (index,)
        assert len(index) == self.rank, f"{len(index)} indices for a tensor of rank {self.rank}"
        if (splat := self.splat) is not None:
            return constant(splat, accumulator_dtype(self.dtype))
        return self.stored(index).astype(accumulator_dtype(self.dtype))

    def stored(self, index: Position) -> Number:
        """The element at `index`, bit for bit."""
        reader = operand_reader.get()
        value = reader(self, index) if reader else None
        if value is None:
            value = remembered((self.value, index), lambda: self._extract(index))
        return Number(value, self.dtype)

    def _extract(self, index: Position) -> ir.Value:
        positions = map(index_value, index)
        return create("tensor.extract", number_type(self.dtype), self.value, *positions)

    def broadcast_at(self, index: Sequence[Idx]) -> Number:
        """The element that NumPy's broadcasting pairs with `index`, which may be longer."""
        own = zip(index[len(index) - self.rank :], self.shape, strict=True)
        return self[tuple(stretched(i, n) for i, n in own)]


def stretched(position: Idx, extent: Idx) -> Idx:
    """Where a broadcast reads an axis of this extent, which may turn out to be 1 if it is open."""
    may_stretch = isinstance(extent, Index) or extent == 1
    return least(position, greatest(extent - 1, 0)) if may_stretch else position


def tensor_type(shape: Sequence[Idx], dtype: np.dtype) -> ir.Type:
    if DYNAMIC in shape:
        raise UnsupportedError("this op cannot yet have an extent that is known only at run time")
    extents = tuple(DYNAMIC if isinstance(extent, Index) else extent for extent in shape)
    return to_type(TensorSpec(extents, signless(dtype)))


def dynamic_extents(shape: Sequence[Idx]) -> list[ir.Value]:
    return [index_value(extent) for extent in shape if isinstance(extent, Index)]


def static_shape(*extents: Idx) -> tuple[int, ...]:
    """The extents as ints. Raises an `UnsupportedError` if one is known only at run time."""
    known = tuple(extent for extent in extents if isinstance(extent, int) and extent != DYNAMIC)
    if len(known) != len(extents):
        raise UnsupportedError("this op cannot yet have an extent that is known only at run time")
    return known


def table(values: ArrayLike, dtype: DTypeLike | None = None) -> IRTensor:
    """A constant, such as a table that a lowering works out at compile time."""
    data = np.asarray(values, dtype)
    elements = make_elements(data.view(signless(data.dtype)))
    value = create("arith.constant", elements.type, value=elements)
    return IRTensor(value, data.shape, data.dtype, data)
