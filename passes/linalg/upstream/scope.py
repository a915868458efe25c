"""What the values of upstream's ops have become in the code that is being emitted."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from mlir import ir

from baton.ir.dialect import dtype_of
from baton.ir.dialect.types import element_dtype, is_float
from baton.ir.index import Size, bounds, symbols_of
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    choose,
    clamp,
    greatest,
    less,
    number,
    select,
    within,
)
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import BOOL, INT64
from baton.passes.linalg.checks import require
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.tensor import Extents, IRTensor, Position
from baton.passes.linalg.upstream.constants import constant_of

type Scalar = Number | Idx
"""An integer is a formula where it can be, so that the back end sees which reads are contiguous."""


class Computed(Size):
    """An integer that only a run can tell, such as an argument or a loop's counter."""

    def __init__(self, value: ir.Value) -> None:
        super().__init__("?", -math.inf, emit=lambda: value)


def scalar_dtype(value: ir.Value) -> np.dtype:
    return element_dtype(value.type)


def is_scalar(value: ir.Value) -> bool:
    return isinstance(value.type, ir.IndexType | ir.IntegerType | ir.FloatType)


def to_index(scalar: Scalar) -> Idx:
    if not isinstance(scalar, Number):
        return scalar
    return Computed(index_value(scalar.to_index())).index


@dataclass(frozen=True)
class Scope:
    """Outside stages, an integer is an index in `scalars`, and a float is a tensor of rank 0."""

    tensors: dict[ir.Value, Lowered]
    scalars: ChainMap[ir.Value, Scalar] = field(default_factory=ChainMap)
    loops: Position = ()
    """What `linalg.index` gives."""
    is_guarded: bool = False
    """Whether the code is in a branch of a stage, whose condition may keep its reads in range."""

    def nested(self, values: Iterable[ir.Value] = (), scalars: Iterable[Scalar] = ()) -> Scope:
        bound = dict(zip(values, scalars, strict=True))
        return replace(self, scalars=self.scalars.new_child(bound))

    def tensor(self, value: ir.Value) -> IRTensor:
        tensor = self.tensors[value]
        assert isinstance(tensor, IRTensor)
        return tensor

    def shape(self, value: ir.Value) -> Extents:
        return () if is_scalar(value) else self.tensor(value).shape

    def scalar(self, value: ir.Value) -> Scalar:
        return self.element(value, ())

    def formula(self, value: ir.Value) -> Idx | None:
        """The value's formula, if it has one. This emits nothing."""
        if value in self.scalars:
            return None if isinstance(known := self.scalars[value], Number) else known
        constant = None if is_float(scalar_dtype(value)) else constant_of(value)
        return None if constant is None else int(constant)

    def number(self, value: ir.Value) -> Number:
        return number(self.scalar(value), scalar_dtype(value))

    def index(self, value: ir.Value) -> Idx:
        return to_index(self.scalar(value))

    def indices(self, values: Iterable[ir.Value]) -> Iterator[Idx]:
        return map(self.index, values)

    def condition(self, value: ir.Value) -> Condition:
        scalar = self.scalar(value)
        return bool(scalar) if isinstance(scalar, int) else number(scalar, BOOL)

    def element(
        self, value: ir.Value, index: Sequence[Scalar], trusted: Container[int] = ()
    ) -> Scalar:
        """An element of a tensor, as `read` gives it. A scalar is its own only element."""
        if value in self.scalars:
            return self.scalars[value]
        if (known := constant_of(value)) is None:
            return self.read(self.tensor(value), index, trusted)
        dtype = scalar_dtype(value) if is_scalar(value) else dtype_of(value)
        return number(known, dtype) if is_float(dtype) else int(known)

    def read(self, tensor: IRTensor, index: Sequence[Scalar], trusted: Container[int]) -> Number:
        """Reads an element. A position that is out of range fails the run, on all axes but the
        `trusted` ones."""
        safe = self.checked(index, tensor.shape, trusted)
        is_filled = safe == tuple(index) or less(0, math.prod(tensor.shape))
        return choose(is_filled, lambda: tensor.stored(safe), lambda: number(0, tensor.dtype))

    def checked(self, index: Sequence[Scalar], shape: Extents, trusted: Container[int]) -> Position:
        """`index` if it is in range. Otherwise the run fails, and this is some index that is."""
        pairs = [
            (to_index(along), True) if axis in trusted else self._in_range(along, extent)
            for axis, (along, extent) in enumerate(zip(index, shape, strict=True))
        ]
        require(all_of(*(fits for _, fits in pairs)), "an index is out of range")
        return tuple(along for along, _ in pairs)

    def _in_range(self, along: Scalar, extent: Idx) -> tuple[Idx, Condition]:
        if isinstance(along, Number):
            position = along.astype(INT64)
            fits = (position >= 0) & (position < extent)
            return select(fits, position, 0).to_index(0, bounds(extent)[1] - 1), fits
        if self.is_guarded and not any(isinstance(each, Computed) for each in symbols_of(along)):
            return along, True
        return clamp(along, 0, greatest(extent - 1, 0)), within(along, extent)


def as_extent(formula: Idx) -> Idx:
    """`formula`, which a run checks not to be negative."""
    require(less(-1, formula), "an extent is negative")
    return greatest(formula, 0)
