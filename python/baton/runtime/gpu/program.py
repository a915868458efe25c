"""Runs the host's part of a plan: launches, and the arithmetic and control flow between them.

A register holds an integer as signed, whatever its width, so that a true condition is -1.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import DeviceError, InputError
from baton.runtime.gpu.device import Device
from baton.runtime.gpu.heap import Heap
from baton.runtime.manifest import GpuManifest

Instruction = Sequence[Any]

MOST_BLOCKS = 2**31 - 1
STATUS_BYTES = 8

# These need the host while the plan runs, so a graph cannot hold them.
_DECIDING = ("read", "if", "while", "allocate")


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_SIGNED: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": _quotient,
    "remsi": lambda a, b: a - _quotient(a, b) * b,
    "minsi": min,
    "maxsi": max,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "select": lambda condition, a, b: a if condition else b,
    **dict.fromkeys(("extsi", "trunci", "index_cast"), int),
    **{f"cmpi.{n}": test for n, test in enumerate((operator.eq, operator.ne, *_ORDERS))},
}
_UNSIGNED: dict[str, Callable[..., int]] = {
    "divui": operator.floordiv,
    "remui": operator.mod,
    "minui": min,
    "maxui": max,
    "shrui": operator.rshift,
    **dict.fromkeys(("extui", "index_castui"), int),
    **{f"cmpi.{n}": test for n, test in enumerate(_ORDERS, start=6)},
}
ARITHMETIC = _SIGNED | _UNSIGNED
"""By the names of MLIR's arith dialect. A comparison has its predicate's number."""


class Program:
    """`registers` starts with the address of the status word, in which kernels report a check."""

    def __init__(self, manifest: GpuManifest, device: Device, kernels: Mapping[str, Any]) -> None:
        self._device, self._kernels, self._errors = device, kernels, manifest.errors
        program = manifest.program
        self._initial, self._results = program.registers, program.results
        self._instructions = program.instructions
        self.needs_host = any(name in _DECIDING for name, *_ in self._instructions)
        self.has_checks = any(0 in operands for _, _, operands, *_ in _walk(self._instructions))
        self.regions: dict[str, Callable[[Sequence[int]], None]] = {}
        self.heap = Heap(device)
        self._registers: list[int] = []

    def run(self, addresses: Sequence[int]) -> list[int]:
        """Queue the work. What it gives back may point into `heap`, which the caller clears."""
        self._registers = [*addresses, *self._initial[len(addresses) :]]
        if self.has_checks:
            self._device.clear(addresses[0], STATUS_BYTES)
        return self._run_block(self._instructions, self._results)

    def raise_failure(self, status: int) -> None:
        """Waits for the GPU, if a kernel might have failed a check."""
        if self.has_checks and (code := self._read(status, STATUS_BYTES)):
            raise InputError(self._errors[code - 1])

    def _read(self, address: int, size: int) -> int:
        value = np.empty((), f"i{size}")
        self._device.download(value, address)
        return int(value)

    def _run_block(self, instructions: Sequence[Instruction], yielded: Sequence[int]) -> list[int]:
        registers = self._registers
        for name, results, operands, *details in instructions:
            values = self._perform(name, results, [registers[i] for i in operands], details)
            for register, value in zip(results, values, strict=True):
                registers[register] = value
        return [registers[i] for i in yielded]

    def _perform(
        self, name: str, results: Sequence[int], values: list[int], details: list[Any]
    ) -> Sequence[int]:
        match name, values:
            case "launch", [blocks, threads, *arguments]:
                if blocks > MOST_BLOCKS:
                    raise DeviceError(f"a launch of {blocks:,} blocks is more than a GPU takes")
                if blocks > 0:
                    self._device.launch(self._kernels[details[0]], blocks, threads, arguments)
            case "offset", [address, count]:
                return [address + count * details[0]]
            case "copy", [destination, source, size]:
                if size > 0 and destination != source:
                    self._device.copy(destination, source, size)
            case "region", _:
                self.regions[details[0]](values)
            case "allocate", [size]:
                return [self.heap.allocate(size)]
            case "reuse", [address, size]:
                return [self.heap.reuse(address, size)]
            case "count", [address, change]:
                self.heap.count(address, change)
            case "read", [address]:
                # After a failed check, sizes and conditions may be nonsense.
                self.raise_failure(self._registers[0])
                return [self._read(address, details[0])]
            case "check", [holds, code]:
                if not holds:
                    raise InputError(self._errors[code - 1])
            case "if", [holds]:
                arms = details if holds else details[1:]
                return self._run_block(*arms[0]) if arms else []
            case "while", _:
                return self._loop(results, values, *details)
            case _:
                return [_calculate(name, values, *details)]
        return []

    def _loop(self, state: Sequence[int], values: list[int], test: Any, step: Any) -> list[int]:
        while True:
            for register, value in zip(state, values, strict=True):
                self._registers[register] = value
            if not self._run_block(*test)[0]:
                return values
            values = self._run_block(*step)


def _calculate(name: str, values: list[int], operand_bits: int, result_bits: int) -> int:
    if name in _UNSIGNED:
        values = [value % (1 << operand_bits) for value in values]
    half = 1 << (result_bits - 1)
    try:
        return (ARITHMETIC[name](*values) + half) % (2 * half) - half
    except ZeroDivisionError:
        raise InputError("an extent is divided by zero") from None


def _walk(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    for instruction in instructions:
        yield instruction
        if instruction[0] in ("if", "while"):
            for inner, _ in instruction[3:]:
                yield from _walk(inner)
