"""The state of one run, which the caller of a compiled library provides as zeroed memory.

It is a header, and then a record and scratch memory for each thread. Fields are eight bytes wide.
"""

from dataclasses import dataclass
from enum import IntEnum

from mlir import ir

from baton.passes.codegen.emit import Number, Operand, number
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import create, integer_attribute, number_type, perform
from baton.passes.codegen.kernels.pointers import Pointer

HEADER_BYTES = 256
RECORD_BYTES = 128

# The LLVM dialect's numbers for an atomic addition and for sequential consistency.
_ADD = 1
_IN_ORDER = 7


class Header(IntEnum):
    THREADS = 0
    THREAD_BYTES = 1
    ERROR = 2  # the code of a failed check
    ALLOCATIONS = 3  # a list of blocks
    TIMES = 4  # where to add up each step's nanoseconds, if anywhere
    CLOCK = 5
    ALLOCATED = 6  # what the last allocation gave
    WATCHER = 7  # the caller's function that says whether to end the run, if it has one
    # What threads wait on has a cache line of its own.
    GENERATION = 8
    GATE = 9
    SLEEPERS = 10
    IS_STOPPING = 11
    FUNCTION = 12
    ARGUMENTS = 13
    GRAIN = 14
    IS_AWAY = 15  # a back end's threads have the cores, so workers sleep at once
    NEXT_POLL = 16  # when to ask the watcher
    SPARE = 17  # stands in for memory that could not be had


class Record(IntEnum):
    NEXT_JOB = 0
    END_JOB = 1
    SESSION = 2
    NUMBER = 3
    THREAD = 4
    # Other threads take jobs from the cache line above, but never touch this one.
    FUEL = 8
    EXIT = 9  # where `longjmp` takes a thread that abandons its jobs


class Block(IntEnum):
    """What lies in front of a tensor whose size depends on data."""

    NEXT = 0
    LINK = 1  # the field that points to this block
    REFERENCES = 2


@dataclass(frozen=True)
class Fields:
    """A header, a record or a list of arguments."""

    start: Pointer

    def __getitem__(self, field: int) -> Number:
        return self.start.slot(field, INT64).load()

    def __setitem__(self, field: int, value: Operand | Pointer) -> None:
        stored = value.value if isinstance(value, Pointer | Number) else number(value).value
        perform("llvm.store", stored, self.start.slot(field).value)

    def pointer(self, field: int) -> Pointer:
        return self.start.load_pointer(field)

    def peek(self, field: int) -> Number:
        """A read of what other threads write."""
        value = create("llvm.load", number_type(INT64), self.start.slot(field).value, **_atomic())
        return Number(value, INT64)

    def post(self, field: int, value: Operand) -> None:
        """A write of what other threads read."""
        perform("llvm.store", number(value).value, self.start.slot(field).value, **_atomic())

    def add(self, field: int, amount: Operand) -> Number:
        """Adds atomically, and gives the value from before."""
        operands = self.start.slot(field).value, number(amount).value
        kind = integer_attribute(_ADD)
        return Number(
            create("llvm.atomicrmw", number_type(INT64), *operands, bin_op=kind, **_atomic()), INT64
        )


def _atomic() -> dict[str, ir.Attribute]:
    return {"ordering": integer_attribute(_IN_ORDER), "alignment": integer_attribute(8)}


def record_of(session: Fields, thread: Number) -> Fields:
    offset = thread * session[Header.THREAD_BYTES] + HEADER_BYTES
    return Fields(session.start + offset.to_index(0))
