"""What a plan asks of the runtime, beside launches. Each is a call of an undefined function."""

from collections.abc import Sequence

from mlir import ir

from baton.passes.codegen.emit import Idx, Number, number
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.symbols import ModuleSymbols

PREFIX = "baton_"
"""What follows it in a function's name is the instruction that the runtime knows."""

REGION = PREFIX + "region_"
"""This is followed by the name of an offloaded region."""


def copy(symbols: ModuleSymbols, destination: Pointer, source: Pointer, size: Idx) -> None:
    symbols.call_external(PREFIX + "copy", [destination.value, source.value, number(size).value])


def allocate(symbols: ModuleSymbols, size: Idx) -> Pointer:
    (address,) = symbols.call_external(PREFIX + "allocate", [number(size).value], [pointer_type()])
    return Pointer(address)


def reuse(symbols: ModuleSymbols, old: Pointer, size: Idx) -> Pointer:
    arguments = [old.value, number(size).value]
    return Pointer(*symbols.call_external(PREFIX + "reuse", arguments, [pointer_type()]))


def count_references(symbols: ModuleSymbols, memory: Pointer, change: int) -> None:
    symbols.call_external(PREFIX + "count", [memory.value, number(change).value])


def run_region(symbols: ModuleSymbols, name: str, addresses: Sequence[ir.Value]) -> None:
    symbols.call_external(REGION + name, addresses)


def check(symbols: ModuleSymbols, condition: Number, message: str) -> None:
    code = number(symbols.error_code(message))
    symbols.call_external(PREFIX + "check", [condition.value, code.value])
