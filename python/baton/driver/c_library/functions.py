"""Emits the functions that the header declares. They do for C what `baton.runtime.cpu` does.

A session is one mapping: its own fields, the plan's pointers, the arena, and the pool's state.
Each part is large enough for every plan.
"""

import math
from collections.abc import Sequence
from enum import IntEnum

from baton.driver.c_library import header
from baton.driver.c_library.calls import Calls, Result
from baton.driver.c_library.constants import Address
from baton.driver.c_library.header import TENSOR_BYTES
from baton.driver.c_library.machine import check_features, default_threads
from baton.passes.codegen.cpu.pool import START, STOP
from baton.passes.codegen.cpu.services import RELEASE
from baton.passes.codegen.cpu.session import HEADER_BYTES, Fields
from baton.passes.codegen.emit import (
    Condition,
    Number,
    Operand,
    all_of,
    compare,
    maximum,
    number,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.codegen.emit.scope import number_type
from baton.passes.codegen.kernels.pointers import Pointer, null, pointer_type, stack_slots
from baton.runtime.machine import MOST_THREADS
from baton.runtime.memory import aligned
from baton.runtime.plan import Plan, join_tensors, show_plans
from baton.runtime.signature import TensorInfo

FUNCTIONS = ("input", "output", "create", "run", "destroy")

_PAGE = 4096
# Linux's numbers, which are the same on both architectures.
_READ_WRITE, _PRIVATE_ANONYMOUS, _HUGE_PAGES = 3, 0x22, 14


class _Session(IntEnum):
    BYTES = 0
    THREADS = 1
    PROCESS = 2  # in which the threads were started
    RUNS = 3  # that are under way
    POINTERS = 4


def entry_name(position: int) -> str:
    return f"baton.plan{position}"


class Interface:
    def __init__(self, c: Calls, plans: Sequence[Plan]) -> None:
        self.c, self.plans = c, plans
        self.inputs = join_tensors([plan.inputs for plan in plans])
        self.outputs = join_tensors([plan.outputs for plan in plans])
        self.ports = len(self.inputs) + len(self.outputs)
        slots = _Session.POINTERS + self.ports + max(len(plan.weights) for plan in plans)
        self.arena_offset = aligned(8 * slots, _PAGE)
        self.pool_offset = self.arena_offset + aligned(self._most("arena_bytes"), _PAGE)

    def _most(self, key: str) -> int:
        return max(getattr(plan.manifest, key) for plan in self.plans)

    def emit(self, prefix: str) -> None:
        pointer, integer = pointer_type(), number_type(INT32)
        for side, infos in (("input", self.inputs), ("output", self.outputs)):
            with self.c.define(f"{prefix}_{side}", [integer]) as (result, (index,)):
                self._describe(result, infos, number(Number.of(index)))
        with self.c.define(f"{prefix}_create", [pointer, integer]) as (result, (place, threads)):
            self._create(result, Fields(Pointer(place)), number(Number.of(threads)))
        with self.c.define(f"{prefix}_run", [pointer] * 3) as (result, arguments):
            self._run(result, *map(Pointer, arguments))
        with self.c.symbols.define(f"{prefix}_destroy", [pointer]) as (session,):
            self._destroy(Fields(Pointer(session)))

    def _descriptions(self, infos: Sequence[TensorInfo]) -> Address:
        fields: list[Address | bytes] = []
        for info in infos:
            fields += self.c.constants.text(info.name), header.pack_tensor(info)
        return self.c.constants.table(fields)

    def _describe(self, result: Result, infos: Sequence[TensorInfo], index: Number) -> None:
        with when((index >= 0) & (index < len(infos))):
            result.set(self._descriptions(infos).pointer + index.to_index(0) * TENSOR_BYTES)

    def _create(self, result: Result, place: Fields, asked: Number) -> None:
        result.require(~place.start.is_null, "the place for the session is NULL")
        with result.if_sound():
            place[0] = null()
        problem = f"the number of threads must be from 1 to {MOST_THREADS}, or 0 for the default"
        result.require((asked >= 0) & (asked <= MOST_THREADS), problem)
        manifest = self.plans[0].manifest
        check_features(self.c, result, manifest.architecture, manifest.features)
        threads = select(asked > 0, asked, default_threads(self.c))
        size = threads * self._most("thread_bytes") + self.pool_offset + HEADER_BYTES
        with result.if_sound():
            flags = (number(each, INT32) for each in (_READ_WRITE, _PRIVATE_ANONYMOUS, -1))
            session = Fields(self.c.pointer("mmap", null(), size, *flags, 0))
            has_memory = compare("!=", session.start.address, -1)
            result.require(has_memory, "there is no memory for the session")
            with result.if_sound():
                self.c.do("madvise", session.start, size, number(_HUGE_PAGES, INT32))
                session[_Session.BYTES], session[_Session.THREADS] = size, threads
                self._start_threads(session)
                place[0] = session.start

    def _start_threads(self, session: Fields) -> None:
        pool = session.start + self.pool_offset
        session[_Session.PROCESS], session[_Session.RUNS] = self._process(), 0
        self.c.do("bzero", pool, HEADER_BYTES)
        self.c.do(START, pool, session[_Session.THREADS], self._most("thread_bytes"))

    def _process(self) -> Number:
        return number(self.c.number(INT32, "getpid"))

    def _has_threads(self, session: Fields) -> Number:
        """After a fork, they exist only in the parent."""
        return compare("==", session[_Session.PROCESS], self._process())

    def _destroy(self, session: Fields) -> None:
        with when(~session.start.is_null):
            with when(self._has_threads(session)):
                self.c.do(STOP, session.start + self.pool_offset)
            self.c.do("munmap", session.start, session[_Session.BYTES])

    def _run(self, result: Result, handle: Pointer, inputs: Pointer, outputs: Pointer) -> None:
        session = Fields(handle)
        result.require(~handle.is_null, "the session is NULL")
        result.require(~inputs.is_null if self.inputs else True, "the inputs are NULL")
        result.require(~outputs.is_null if self.outputs else True, "the outputs are NULL")
        with result.if_sound():
            with when(~self._has_threads(session)):
                self._start_threads(session)
            is_free = compare("==", session.add(_Session.RUNS, 1), 0)
            result.require(is_free, "the session is in use; give each thread its own")
            for info, tensor in zip(self.inputs, _tensors(inputs, self.inputs), strict=True):
                dtype = tensor.start.of(INT32).load(header.DTYPE_WORD)
                problem = f"the input {info.name!r} must be {info.dtype.name}"
                result.require(compare("==", dtype, header.dtype_number(info)), problem)
            self._run_fitting_plan(result, session, inputs, outputs)
            session.add(_Session.RUNS, -1)

    def _run_fitting_plan(
        self, result: Result, session: Fields, inputs: Pointer, outputs: Pointer
    ) -> None:
        chosen = number(-1)
        for position, plan in enumerate(self.plans):
            fits = all_of(*map(_has_shape, _tensors(inputs, plan.inputs), plan.inputs))
            chosen = select(fits, position, chosen)
        known = show_plans(self.plans)
        result.require(chosen >= 0, f"the model is not compiled for these shapes, but for {known}")
        for position, plan in enumerate(self.plans):
            with when(compare("==", chosen, position)), result.if_sound():
                pointers = Fields(session.start.slot(_Session.POINTERS))
                self._place_inputs(result, plan, pointers, inputs)
                self._run_plan(result, position, session, pointers, outputs)

    def _place_inputs(self, result: Result, plan: Plan, pointers: Fields, inputs: Pointer) -> None:
        for slot, tensor in enumerate(_tensors(inputs, plan.inputs)):
            pointers[slot] = data = tensor.pointer(header.DATA_SLOT)
            if 0 not in _known_extents(info := plan.inputs[slot]):
                result.require(~data.is_null, f"the input {info.name!r} has no data")
                is_aligned = compare("==", data.address & info.dtype.itemsize - 1, 0)
                result.require(is_aligned, f"the data of the input {info.name!r} is not aligned")
        weights = self.c.constants.table(list(map(self.c.constants.weight, plan.weights)))
        self.c.do("memcpy", pointers.start.slot(self.ports), weights.pointer, 8 * len(plan.weights))

    def _run_plan(
        self, result: Result, position: int, session: Fields, pointers: Fields, outputs: Pointer
    ) -> None:
        c, plan, pool = self.c, self.plans[position], session.start + self.pool_offset
        made = [_Output(c, result, info) for info in plan.outputs]
        for slot, output in enumerate(made, start=len(plan.inputs)):
            pointers[slot] = output.place
        with result.if_sound():
            arena = session.start + self.arena_offset
            code = c.number(INT64, entry_name(position), pool, arena, pointers.start)
            messages = c.constants.table(list(map(c.constants.text, plan.manifest.errors)))
            with when(code > 0):
                result.set((messages.pointer + (code - 1).to_index(0) * 8).load_pointer(0))
        for output in made:
            output.collect()
        c.do(RELEASE, pool)
        with result.if_sound():
            described = self._descriptions(plan.outputs)
            c.do("memcpy", outputs, described.pointer, len(made) * TENSOR_BYTES)
            for output, tensor in zip(made, _tensors(outputs, plan.outputs), strict=True):
                output.hand_over(tensor)
        with result.if_failed():
            for output in made:
                c.do("free", output.data)


class _Output:
    """A plan writes straight into `data`, unless the shape depends on the data. It then reports
    where its own copy lies, and its extents."""

    def __init__(self, c: Calls, result: Result, info: TensorInfo) -> None:
        self._c, self._result, self._info = c, result, info
        self._rank, fixed = len(info.shape or ()), _known_extents(info)
        self._report = Fields(stack_slots(1 + self._rank)) if len(fixed) < self._rank else None
        self._data = Fields(stack_slots(1))
        self._data[0] = null()
        if not self._report:
            self._allocate(math.prod(fixed) * info.dtype.itemsize)

    @property
    def data(self) -> Pointer:
        return self._data.pointer(0)

    @property
    def place(self) -> Pointer:
        return self._report.start if self._report else self.data

    def collect(self) -> None:
        if not self._report:
            return
        with self._result.if_sound():
            size = number(self._info.dtype.itemsize)
            for axis in range(self._rank):
                size *= self._report[1 + axis]
            self._allocate(size)
            with self._result.if_sound():
                self._c.do("memcpy", self.data, self._report.pointer(0), size)

    def hand_over(self, tensor: Fields) -> None:
        tensor[header.DATA_SLOT] = self.data
        if self._report:
            shape = tensor.start.slot(header.SHAPE_SLOT)
            self._c.do("memcpy", shape, self._report.start.slot(1), 8 * self._rank)

    def _allocate(self, size: Operand) -> None:
        # For no bytes, malloc may give NULL.
        self._data[0] = self._c.pointer("malloc", maximum(size, 1))
        problem = f"there is no memory for the output {self._info.name!r}"
        self._result.require(~self.data.is_null, problem)


def _tensors(first: Pointer, infos: Sequence[TensorInfo]) -> list[Fields]:
    return [Fields(first + position * TENSOR_BYTES) for position in range(len(infos))]


def _has_shape(tensor: Fields, info: TensorInfo) -> Condition:
    shape = _known_extents(info)
    return all_of(
        compare("==", tensor.start.of(INT32).load(header.RANK_WORD), len(shape)),
        *(compare("==", tensor[header.SHAPE_SLOT + axis], n) for axis, n in enumerate(shape)),
    )


def _known_extents(info: TensorInfo) -> list[int]:
    return [extent for extent in info.shape or () if isinstance(extent, int)]
