"""Global and shared memory. A vector moves in one instruction only if it is provably aligned."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.ir.index import Symbol, offset_of, stride_along, terms_of
from baton.passes.codegen.emit import Idx, Number, linearize
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import create, number_type, perform
from baton.passes.codegen.kernels.lanes import Lane, assemble, extract, in_lane, lane_of
from baton.passes.codegen.kernels.pointers import BYTE, Pointer, carrier
from baton.passes.codegen.kernels.stages import Read
from baton.passes.codegen.kernels.statements import Position

VECTOR_BYTES = 16
"""The widest load. Every array starts at a multiple of it."""

SHARED_BYTES = 48 << 10
"""What a block may have on any GPU without asking."""


def alignment_of(offset: Idx, dtype: np.dtype) -> int:
    """What the address of a vector's first lane is known to be a multiple of."""
    start = in_lane(offset, 0)
    factor = math.gcd(offset_of(start), *(k for _, k in terms_of(start)))
    return math.gcd(factor * dtype.itemsize, VECTOR_BYTES)


def is_whole_vector(offset: Idx, dtype: np.dtype) -> bool:
    if not (lane := lane_of(offset)) or stride_along(offset, lane) != 1 or dtype == BOOL:
        return False
    return alignment_of(offset, dtype) >= min(lane.count * dtype.itemsize, VECTOR_BYTES)


def widest_vector(extent: Idx, most: int, reads_at: Callable[[Idx], Iterable[Read]]) -> int:
    """The most lanes along `extent` with which each read is one instruction, or a scalar."""

    def suits(read: Read, lanes: int) -> bool:
        offset, dtype = read.offset, read.array.dtype
        return not lane_of(offset) or is_whole_vector(offset, BYTE if dtype == BOOL else dtype)

    for lanes in (8, 4, 2):
        if lanes <= most and isinstance(extent, int) and extent % lanes == 0:
            along = Symbol(0, extent // lanes - 1).index * lanes + Lane(lanes).index
            if all(suits(read, lanes) for read in reads_at(along)):
                return lanes
    return 1


@dataclass(frozen=True)
class Global:
    """A row-major array in the GPU's main memory."""

    pointer: Pointer
    shape: Position

    def load(self, index: Position) -> Number:
        offset, dtype = linearize(index, self.shape), self.pointer.dtype
        if is_whole_vector(offset, dtype):
            return self.pointer.load(offset, alignment=alignment_of(offset, dtype))
        return _load_by_lane(self.pointer.load, offset)

    def store(self, index: Position, element: Number) -> None:
        offset, dtype = linearize(index, self.shape), self.pointer.dtype
        if is_whole_vector(offset, dtype):
            self.pointer.store(offset, element, alignment=alignment_of(offset, dtype))
        else:
            _store_by_lane(self.pointer.store, offset, element)


@dataclass(frozen=True)
class Shared:
    """A flat buffer that belongs to one block."""

    memref: ir.Value
    dtype: np.dtype

    @staticmethod
    def type_of(size: int, dtype: np.dtype) -> ir.Type:
        space = ir.Attribute.parse("#gpu.address_space<workgroup>")
        return ir.MemRefType.get([size], number_type(_stored(dtype)), memory_space=space)

    def load(self, offset: Idx) -> Number:
        lane, stored = lane_of(offset), _stored(self.dtype)
        if lane and not is_whole_vector(offset, self.dtype):
            return _load_by_lane(self.load, offset)
        name, lanes = ("vector.load", lane.count) if lane else ("memref.load", 1)
        start = index_value(in_lane(offset, 0))
        loaded = Number(create(name, number_type(stored, lanes), self.memref, start), stored, lanes)
        return loaded.astype(BOOL) if self.dtype == BOOL else loaded.bitcast(carrier(self.dtype))

    def store(self, offset: Idx, element: Number) -> None:
        lane = lane_of(offset)
        if lane and not is_whole_vector(offset, self.dtype):
            _store_by_lane(self.store, offset, element)
            return
        name, lanes = ("vector.store", lane.count) if lane else ("memref.store", 1)
        stored = element.astype(BYTE) if self.dtype == BOOL else element
        value = stored.bitcast(_stored(self.dtype)).broadcast(lanes).value
        perform(name, value, self.memref, index_value(in_lane(offset, 0)))


def _stored(dtype: np.dtype) -> np.dtype:
    """The element type of a shared buffer. float16 stays a float, which tensor cores need."""
    return BYTE if dtype == BOOL else dtype if dtype == np.float16 else carrier(dtype)


def _load_by_lane(load: Callable[[Idx], Number], offset: Idx) -> Number:
    if not (lane := lane_of(offset)):
        return load(offset)
    return assemble(lane.count, lambda position: load(in_lane(offset, position)))


def _store_by_lane(store: Callable[[Idx, Number], None], offset: Idx, element: Number) -> None:
    lane = lane_of(offset)
    for position in range(lane.count if lane else 1):
        store(in_lane(offset, position), extract(element, position))
