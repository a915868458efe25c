"""Finishes what upstream's lowering to NVVM leaves open."""

import math
import re

from mlir import ir

from baton.ir.native import native
from baton.passes.codegen.emit.scope import create, inside, integer_attribute, perform
from baton.passes.codegen.gpu.functions import LIBDEVICE_PREFIX
from baton.passes.codegen.gpu.memory import VECTOR_BYTES
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

# Functions of libdevice that are single instructions.
_INSTRUCTIONS = ("ceil", "copysign", "fabs", "floor", "fma", "rint", "sqrt")
_SHARED_SPACE = "<3>"


def gpu_modules(root: ir.Operation) -> list[ir.Operation]:
    found = native.find_ops(root, "gpu.module", ["gpu.module", "func.func"])
    return [op.operation for op in found]


def is_shared(pointer: ir.Value) -> bool:
    return str(pointer.type).endswith(_SHARED_SPACE)


def memory_accesses(root: ir.Operation) -> list[tuple[ir.Operation, ir.Value, ir.Type]]:
    """Each load and store, with its address and the type that it moves."""
    loads, stores = (
        [op.operation for op in native.find_ops(root, name, [])]
        for name in ("llvm.load", "llvm.store")
    )
    return [(op, op.operands[0], op.result.type) for op in loads] + [
        (op, op.operands[1], op.operands[0].type) for op in stores
    ]


def size_of(type_: ir.Type) -> int:
    """In bytes, for a number, a vector or an array."""
    return math.prod(map(int, re.findall(r"\d+", str(type_)))) // 8


def _define(function: ir.Operation, instruction: str) -> None:
    # Its result and its arguments have one type.
    result, *arguments = re.findall(r"f\d+", str(function.attributes["function_type"].value))
    types = [ir.Type.parse(result)] * len(arguments)
    function.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
    with inside(block := function.regions[0].blocks.append(*types), isolated=True):
        perform("llvm.return", create(f"llvm.intr.{instruction}", types[0], *block.arguments))


def _count_in_integers(loop: ir.Operation) -> None:
    """Gives a loop an i64 counter, since no pass converts block arguments of the type `index` once
    their function is in the LLVM dialect."""
    wide, body = ir.IntegerType.get_signless(64), loop.regions[0].blocks[0]
    with ir.InsertionPoint(loop):
        for position in range(3):
            loop.operands[position] = create("arith.index_cast", wide, loop.operands[position])
    counter = body.arguments[0]
    with ir.InsertionPoint.at_block_begin(body):
        index = create("arith.index_cast", counter.type, counter)
    counter.replace_all_uses_with(index)
    index.owner.operands[0] = counter
    counter.set_type(wide)


@register_pass("relay-finish-nvvm", dialects=["arith", "llvm"])
def finish_nvvm(rewriter: Rewriter) -> None:
    """Align shared memory, count loops in integers, and define math that needs no library.

    The lowering gives shared buffers the alignment of one element. The templates only ever move
    aligned vectors through them, and `ldmatrix` faults on anything else.
    """
    for root in gpu_modules(rewriter.root):
        for loop in native.find_ops(root, "scf.for", []):
            _count_in_integers(loop.operation)
        for buffer in native.find_ops(root, "llvm.mlir.global", ["llvm.func"]):
            buffer.attributes["alignment"] = integer_attribute(VECTOR_BYTES)
        for op, address, type_ in memory_accesses(root):
            if is_shared(address):
                op.attributes["alignment"] = integer_attribute(min(size_of(type_), VECTOR_BYTES))
        for function in native.find_ops(root, "llvm.func", ["llvm.func"]):
            name = function.attributes["sym_name"].value
            stem = name.removeprefix(LIBDEVICE_PREFIX).removesuffix("f")
            if (
                name.startswith(LIBDEVICE_PREFIX)
                and stem in _INSTRUCTIONS
                and not len(function.regions[0].blocks)
            ):
                _define(function.operation, stem)
