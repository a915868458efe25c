"""Writes a plan down as a program for the runtime, which has no compiler to run IR with.

An instruction is `[name, results, operands, *details]`. Results and operands are numbers of
registers, which hold integers and addresses. The plan's arguments are the first registers.
"""

from collections.abc import Sequence
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.passes.codegen.gpu import services
from baton.passes.codegen.gpu.nvvm import size_of
from baton.runtime.gpu.program import ARITHMETIC

type Instruction = list[Any]

_GRID_AND_BLOCK = 6


def write_program(module: ir.Module, entry: str) -> dict[str, Any]:
    """The plan as instructions, with the registers' initial values and those that it returns."""
    writer = _Writer(ir.SymbolTable(module.operation))
    block = writer.symbols[entry].entry_block
    arguments = [writer.new_register() for _ in block.arguments]
    instructions, results = writer.write_block(block, arguments)
    return {"registers": writer.registers, "instructions": instructions, "results": results}


def _bits(value: ir.Value) -> int:
    return value.type.width if isinstance(value.type, ir.IntegerType) else 64


class _Writer:
    def __init__(self, symbols: ir.SymbolTable) -> None:
        self.symbols = symbols
        self.registers: list[int] = []
        self.numbers: dict[ir.Value, int] = {}
        self.constants: dict[int, int] = {}

    def new_register(self, value: int = 0) -> int:
        self.registers.append(value)
        return len(self.registers) - 1

    def _constant(self, value: int) -> int:
        if value not in self.constants:
            self.constants[value] = self.new_register(value)
        return self.constants[value]

    def write_block(
        self, block: ir.Block, arguments: Sequence[int]
    ) -> tuple[list[Instruction], list[int]]:
        """The instructions, and the registers that the terminator names."""
        self.numbers.update(zip(block.arguments, arguments, strict=True))
        *ops, terminator = (op.operation for op in block)
        instructions = [instruction for op in ops for instruction in self._write(op)]
        return instructions, [self.numbers[value] for value in terminator.operands]

    def _write(self, op: ir.Operation) -> list[Instruction]:
        if op.name == "arith.constant" and isinstance(
            op.result.type, ir.IntegerType | ir.IndexType
        ):
            value = int(op.attributes["value"].value)
            self.numbers[op.result] = self._constant(
                -abs(value) if _bits(op.result) == 1 else value
            )
            return []
        operands = [self.numbers[value] for value in op.operands]
        results = [self.new_register() for _ in op.results]
        self.numbers.update(zip(op.results, results, strict=True))
        match op.name:
            case "func.call":
                callee = self.symbols[name := op.attributes["callee"].value]
                if name.startswith(services.REGION):
                    return [["region", [], operands, name.removeprefix(services.REGION)]]
                if callee.is_external:
                    return [[name.removeprefix(services.PREFIX), results, operands]]
                return self.write_block(callee.entry_block, operands)[0]
            case "gpu.launch_func":
                kernel = ir.SymbolRefAttr(op.attributes["kernel"]).value[-1]
                return [
                    ["launch", [], [operands[0], operands[3], *operands[_GRID_AND_BLOCK:]], kernel]
                ]
            case "llvm.getelementptr":
                size = size_of(op.attributes["elem_type"].value)
                offset = operands[1:] or [self._constant(op.attributes["rawConstantIndices"][0])]
                return [["offset", results, [operands[0], *offset], size]]
            case "llvm.load":
                return [["read", results, operands, size_of(op.result.type)]]
            case "scf.if":
                arms = [self.write_block(r.blocks[0], []) for r in op.regions if len(r.blocks)]
                return [["if", results, operands, *arms]]
            case "scf.while":
                parts = [self.write_block(region.blocks[0], results) for region in op.regions]
                return [["while", results, operands, *parts]]
        name = op.name.removeprefix("arith.")
        if name == "cmpi":
            name = f"cmpi.{op.attributes['predicate'].value}"
        if name not in ARITHMETIC or isinstance(op.result.type, ir.FloatType):
            raise UnsupportedError(f"{op.name} cannot run between the kernels of a GPU's plan")
        return [[name, results, operands, _bits(op.operands[-1]), _bits(op.result)]]
