"""What a plan asks of the runtime, beside launches. Each is a call of an undefined function."""

from collections.abc import Sequence

from mlir import ir

from baton.passes.codegen.emit import Idx, Number, number
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type

PREFIX = "baton_"
"""What follows it in a function's name is the instruction that the runtime knows."""

REGION = PREFIX + "region_"
"""This is followed by the name of an offloaded region."""


def copy(generated: GeneratedModule, destination: Pointer, source: Pointer, size: Idx) -> None:
    generated.call_external(PREFIX + "copy", [destination.value, source.value, number(size).value])


def allocate(generated: GeneratedModule, size: Idx) -> Pointer:
    (address,) = generated.call_external(
        PREFIX + "allocate", [number(size).value], [pointer_type()]
    )
    return Pointer(address)


def reuse(generated: GeneratedModule, old: Pointer, size: Idx) -> Pointer:
    arguments = [old.value, number(size).value]
    return Pointer(*generated.call_external(PREFIX + "reuse", arguments, [pointer_type()]))


def count_references(generated: GeneratedModule, memory: Pointer, change: int) -> None:
    generated.call_external(PREFIX + "count", [memory.value, number(change).value])


def run_region(generated: GeneratedModule, name: str, addresses: Sequence[ir.Value]) -> None:
    generated.call_external(REGION + name, addresses)


def check(generated: GeneratedModule, condition: Number, message: str) -> None:
    code = number(generated.error_code(message))
    generated.call_external(PREFIX + "check", [condition.value, code.value])
