"""The parts of a session that generated code reads and writes itself.

runtime/c/session.h defines the whole: a header, and then a record and scratch memory for each
thread. Fields are eight bytes wide.
"""

from dataclasses import dataclass
from enum import IntEnum

from baton.passes.codegen.emit import Number, Operand, number
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import integer_attribute, perform
from baton.passes.codegen.kernels.pointers import Pointer

HEADER_BYTES = 256
RECORD_BYTES = 128

# The LLVM dialect's number for sequential consistency.
_IN_ORDER = 7


class Header(IntEnum):
    THREADS = 0
    ERROR = 2  # the code of a failed check


class Record(IntEnum):
    FUEL = 8
    EXACT_MODE = 10  # the control register for floats, as the thread had it
    FLUSHING_MODE = 11  # the same, with subnormals counting as zero


@dataclass(frozen=True)
class Fields:
    """Eight-byte fields in memory: a session's header, a thread's record or a list of arguments."""

    start: Pointer

    def __getitem__(self, field: int) -> Number:
        return self.start.slot(field, INT64).load()

    def __setitem__(self, field: int, value: Operand | Pointer) -> None:
        stored = value.value if isinstance(value, Pointer | Number) else number(value).value
        perform("llvm.store", stored, self.start.slot(field).value)

    def pointer(self, field: int) -> Pointer:
        return self.start.load_pointer(field)

    def post(self, field: int, value: Operand) -> None:
        """Emits an atomic store, for a field that other threads read."""
        order = {"ordering": integer_attribute(_IN_ORDER), "alignment": integer_attribute(8)}
        perform("llvm.store", number(value).value, self.start.slot(field).value, **order)
