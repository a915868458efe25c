"""Loads and stores through raw pointers, which LLVM compiles much faster than memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.ir.index import offset_of, stride_along, substitute
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Index,
    Number,
    compare,
    constant,
    linearize,
    number,
)
from baton.passes.codegen.emit.numbers import BOOL, INT32, INT64
from baton.passes.codegen.emit.scope import (
    create,
    integer_attribute,
    number_type,
    perform,
    remembered,
)
from baton.passes.codegen.kernels.lanes import assemble, extract, in_lane, lane_of, shuffle
from baton.passes.codegen.kernels.statements import Position

BYTE = np.dtype(np.int8)
_GIVEN_AT_RUN_TIME = -(2**31)


def pointer_type() -> ir.Type:
    return remembered("pointer type", lambda: ir.Type.parse("!llvm.ptr"))


def carrier(dtype: np.dtype) -> np.dtype:
    """The dtype that holds `dtype` in registers. Half floats are held as integers, since LLVM would
    call a library to handle them."""
    return np.dtype(np.int16) if dtype.kind not in "biu" and dtype.itemsize == 2 else dtype


@dataclass(frozen=True)
class Pointer:
    """A typed address. Offsets count elements, and one with a `Lane` accesses a vector."""

    value: ir.Value
    dtype: np.dtype = BYTE

    def of(self, dtype: np.dtype) -> Pointer:
        return Pointer(self.value, dtype)

    @property
    def _stored(self) -> np.dtype:
        return BYTE if self.dtype == BOOL else carrier(self.dtype)

    @property
    def address(self) -> Number:
        return Number(create("llvm.ptrtoint", number_type(INT64), self.value), INT64)

    def __add__(self, offset: Idx) -> Pointer:
        if offset == 0:
            return self
        if isinstance(offset, Index) and offset.offset:
            # The constant goes last, where it becomes part of an instruction's address.
            return self + (offset - offset.offset) + offset_of(offset)
        return remembered((self, offset), lambda: self._advance(offset))

    def _advance(self, offset: Idx) -> Pointer:
        is_small = isinstance(offset, int) and abs(offset) < 2**28
        value = create(
            "llvm.getelementptr",
            pointer_type(),
            self.value,
            *([] if is_small else [number(offset).value]),
            rawConstantIndices=ir.DenseI32ArrayAttr.get(
                [offset if is_small else _GIVEN_AT_RUN_TIME]
            ),
            elem_type=ir.TypeAttr.get(number_type(self._stored)),
        )
        return Pointer(value, self.dtype)

    def load(self, offset: Idx = 0, *, alignment: int = 0) -> Number:
        """Loads a scalar or a vector, whose address is a multiple of `alignment` bytes."""
        lane = lane_of(offset)
        if lane and stride_along(offset, lane) != 1:
            if lane.limit is None and (steps := near_steps(offset)):
                return self._load_near(in_lane(offset, 0), steps, None)
            return assemble(lane.count, lambda position: self.load(in_lane(offset, position)))
        count, start = (lane.count, in_lane(offset, 0)) if lane else (1, offset)
        mask = lane.mask if lane and lane.limit is not None else None
        return self._load_run(start, count, mask, alignment)

    def load_where(self, offset: Idx, mask: Number) -> Number | None:
        """Touches memory only in the lanes of `mask`. None unless those lie near each other."""
        lane = lane_of(offset)
        if not lane or not (steps := near_steps(offset)):
            return None
        mask = mask if lane.limit is None else mask & lane.mask
        return self._load_near(in_lane(offset, 0), steps, mask)

    def _load_run(self, start: Idx, count: int, mask: Number | None, alignment: int = 0) -> Number:
        type_, address = number_type(self._stored, count), (self + start).value
        if mask is None:
            value = create("llvm.load", type_, address, alignment=self._alignment(alignment))
        else:
            operands = address, mask.value, constant(0, self._stored, count).value
            value = create("llvm.intr.masked.load", type_, *operands, alignment=self._natural)
        loaded = Number(value, self._stored, count)
        return compare("!=", loaded, 0) if self.dtype == BOOL else loaded

    def _load_near(self, start: Idx, steps: Sequence[int], mask: Number | None) -> Number:
        """Loads whole vectors from the lowest step to the highest, and picks the lanes out."""
        count, low, high = len(steps), min(steps), max(steps) + 1
        if list(steps) == list(range(count)):
            return self._load_run(start, count, mask)
        result = constant(0, BOOL if self.dtype == BOOL else self._stored, count)
        for first in range(low, high, count):
            first = min(first, high - count)
            run, wanted = range(first, first + count), None
            if mask is not None:
                owners = [steps.index(step) if step in steps else count for step in run]
                wanted = shuffle(mask, constant(0, BOOL, count), owners)
            picks = [count + step - first if step in run else i for i, step in enumerate(steps)]
            result = shuffle(result, self._load_run(start + first, count, wanted), picks)
        return result

    def load_once(self, offset: Idx) -> Number:
        """As `load`, for memory that stays the same, so that an earlier load can serve."""
        return remembered(("load", self, offset), lambda: self.load(offset))

    def store(self, offset: Idx, element: Number, *, alignment: int = 0) -> None:
        lane = lane_of(offset)
        if lane and stride_along(offset, lane) != 1:
            for position in range(lane.count):
                self.store(in_lane(offset, position), extract(element, lane.active(position)))
            return
        count, start = (lane.count, in_lane(offset, 0)) if lane else (1, offset)
        stored = (element.astype(BYTE) if self.dtype == BOOL else element).broadcast(count)
        if lane and lane.limit is not None:
            operands = stored.value, (self + start).value, lane.mask.value
            perform("llvm.intr.masked.store", *operands, alignment=self._natural)
            return
        known = self._alignment(alignment)
        perform("llvm.store", stored.value, (self + start).value, alignment=known)

    @property
    def _natural(self) -> ir.Attribute:
        return integer_attribute(self.dtype.itemsize, 32)

    def _alignment(self, promised: int) -> ir.Attribute:
        return integer_attribute(max(self.dtype.itemsize, promised))

    def prefetch(self, offset: Idx, *, level: int = 1, to_write: bool = False) -> None:
        """Prefetches a cache line into the given level. Any address is safe."""
        flags = {"rw": int(to_write), "hint": 4 - level, "cache": 1}
        attributes = {name: integer_attribute(flag, 32) for name, flag in flags.items()}
        perform("llvm.intr.prefetch", (self + offset).value, **attributes)

    def load_pointer(self, slot: int, dtype: np.dtype = BYTE) -> Pointer:
        """The pointer in a slot of eight bytes."""
        return Pointer(create("llvm.load", pointer_type(), self.slot(slot).value), dtype)

    def slot(self, slot: int, dtype: np.dtype = BYTE) -> Pointer:
        return (self.of(BYTE) + 8 * slot).of(dtype)

    def or_else(self, condition: Condition, other: Pointer) -> Pointer:
        """This pointer if `condition` holds, and otherwise the other."""
        if not isinstance(condition, Number):
            return self if condition else other
        value = create("arith.select", pointer_type(), condition.value, self.value, other.value)
        return Pointer(value, self.dtype)


def near_steps(offset: Idx) -> list[int] | None:
    """Each lane's distance from the first, if they differ and a few vectors hold all the lanes."""
    lane = lane_of(offset)
    stride = stride_along(offset, lane) if lane else None
    if not lane or not stride or abs(stride) > max(lane.count // 2, 2):
        return None
    return [stride * position for position in range(lane.count)]


def stack_slots(count: int) -> Pointer:
    size, slot_type = number(count, INT32).value, ir.TypeAttr.get(ir.IntegerType.get_signless(64))
    return Pointer(create("llvm.alloca", pointer_type(), size, elem_type=slot_type))


@dataclass(frozen=True)
class Memory:
    """Row-major storage for a box-shaped part of an array, which starts at the index `origin`."""

    pointer: Pointer
    shape: Position
    origin: Sequence[Idx] = ()
    roomy_axis: int | None = None
    """An axis that has room for whole vectors, so that idle lanes along it need no mask."""

    def offset(self, index: Position) -> Idx:
        lane = None if self.roomy_axis is None else lane_of(index[self.roomy_axis])
        if (
            lane
            and lane.limit is not None
            and stride_along(linearize(index, self.shape), lane) == 1
        ):
            index = tuple(substitute(along, {lane: lane.whole.index}) for along in index)
        if self.origin:
            index = tuple(along - first for along, first in zip(index, self.origin, strict=True))
        return linearize(index, self.shape)

    def load(self, index: Position) -> Number:
        return self.pointer.load(self.offset(index))

    def store(self, index: Position, element: Number) -> None:
        self.pointer.store(self.offset(index), element)
