"""What a library's functions are written with: calls of C, and checks that give messages."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.driver.c_library.constants import Constants
from baton.passes.codegen.cpu.session import Fields
from baton.passes.codegen.emit import Condition, Number, number, when
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import inside, number_type
from baton.passes.codegen.kernels.pointers import Pointer, null, pointer_type, stack_slots
from baton.passes.codegen.kernels.symbols import ModuleSymbols

type Argument = Pointer | Number | int | str
"""An `int` is passed in 64 bits, and a `str` as a C string."""


class Calls:
    def __init__(self, symbols: ModuleSymbols, constants: Constants) -> None:
        self.symbols, self.constants = symbols, constants

    def do(self, name: str, *arguments: Argument) -> None:
        """Calls a function whose result, if any, is of no use."""
        self.symbols.call_external(name, list(map(self._value, arguments)))

    def pointer(self, name: str, *arguments: Argument) -> Pointer:
        values = list(map(self._value, arguments))
        return Pointer(*self.symbols.call_external(name, values, [pointer_type()]))

    def number(self, dtype: np.dtype, name: str, *arguments: Argument) -> Number:
        values = list(map(self._value, arguments))
        return Number.of(*self.symbols.call_external(name, values, [number_type(dtype)]))

    def zeroed_stack(self, size: int) -> Pointer:
        memory = stack_slots(-(-size // 8))
        self.do("bzero", memory, size)
        return memory

    def _value(self, argument: Argument) -> ir.Value:
        if isinstance(argument, str):
            return self.constants.text(argument).pointer.value
        return number(argument).value if isinstance(argument, int) else argument.value

    @contextmanager
    def define(
        self, name: str, inputs: Sequence[ir.Type]
    ) -> Iterator[tuple["Result", list[ir.Value]]]:
        """Emits a function that returns a pointer, given its result and its arguments."""
        function = self.symbols.declare(name, inputs, [pointer_type()])
        with inside(block := function.add_entry_block(), isolated=True):
            result = Result(self.constants)
            yield result, list(block.arguments)
            func.ReturnOp([result.pointer.value])


class Result:
    """What a function is to return: NULL, until it is set to a description or a message."""

    def __init__(self, constants: Constants) -> None:
        self._constants, self._slot = constants, Fields(stack_slots(1))
        self.set(null())

    @property
    def pointer(self) -> Pointer:
        return self._slot.pointer(0)

    def set(self, pointer: Pointer) -> None:
        self._slot[0] = pointer

    def if_sound(self) -> AbstractContextManager[None]:
        return when(self.pointer.is_null)

    def if_failed(self) -> AbstractContextManager[None]:
        return when(~self.pointer.is_null)

    def require(self, condition: Condition, message: str) -> None:
        """The first failure is the one that is reported."""
        with when(~number(condition, BOOL) & self.pointer.is_null):
            self.set(self._constants.text(message).pointer)
