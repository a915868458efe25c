"""Switches x86 to and from the mode in which subnormal floats count as zero.

A thread's record has both values of the control register, so a switch is one instruction.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from baton.ir.target import Target
from baton.passes.codegen.cpu.assembly import perform_on_memory, pinned
from baton.passes.codegen.cpu.session import Fields, Record
from baton.passes.codegen.emit import Number


class FloatMode:
    """The mode at the point where code is being emitted. A job starts and ends in its caller's."""

    def __init__(self, target: Target, record: Fields) -> None:
        self._record, self._is_flushing = record, False
        self._instruction = "vldmxcsr" if "avx" in target.features else "ldmxcsr"

    @contextmanager
    def flushing(self, is_wanted: bool) -> Iterator[None]:
        """Subnormals count as zero in this block, whose results must leave it through memory."""
        if not is_wanted or self._is_flushing:
            yield
            return
        self._switch(is_flushing=True)
        yield
        self._switch(is_flushing=False)

    def flushed(self, is_wanted: bool, add_up: Callable[[], list[Number]]) -> list[Number]:
        """Emits `add_up` with subnormals counting as zero. Its results may stay in registers."""
        if not is_wanted or self._is_flushing:
            return add_up()
        with self.flushing(True):
            sums = add_up()
        # LLVM sees no other reason to keep the epilogue behind the switch.
        return list(map(pinned, sums))

    def _switch(self, *, is_flushing: bool) -> None:
        self._is_flushing = is_flushing
        field = self._record.start.slot(Record.FLUSHING_MODE if is_flushing else Record.EXACT_MODE)
        perform_on_memory(self._instruction, field)
