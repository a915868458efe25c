"""Makes kernels in the NVVM dialect run on a CPU, against the functions of `emulator.c`.

Each NVVM op becomes a call, with its operands and its result in the thread's slots. Each load and
store is first reported, so that the emulator can check it. Nothing else changes.
"""

import re

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.native import native
from baton.passes.codegen.emit.scope import create, inside, perform
from baton.passes.codegen.gpu.functions import LIBDEVICE_PREFIX, declare, invoke
from baton.passes.codegen.gpu.memory import VECTOR_BYTES
from baton.passes.codegen.gpu.nvvm import gpu_modules, is_shared, memory_accesses, size_of
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.shapes import defining_op
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.gpu.emulator import ENTRY_SUFFIX

# Each op that the templates lead to, and what its text must say for the stand-in to be right.
_STAND_INS = {
    "thread_id": "nvvm.read.ptx.sreg.tid.x",
    "block_id": "nvvm.read.ptx.sreg.ctaid.x",
    "barrier": "nvvm.barrier0",
    "shuffle_xor": r"nvvm.shfl.sync.*bfly",
    "load_matrices": r"nvvm.ldmatrix.*layout = #nvvm.mma_layout<row>.*num = 4 ",
    "mma_tf32": r"nvvm.mma.sync.*<row>.*<col>.*<tf32>.*m = 16, n = 8, k = 8",
    "mma_f16": r"nvvm.mma.sync.*<row>.*<col>.*m = 16, n = 8, k = 16.*\(vector<2xf16>.*f32\)",
}
_SIGNATURES = {
    "slots": "ptr ()",
    "check_global": "void (ptr, ptr, i64, i64, i64, i64, i64)",
    "check_shared": "void (ptr<3>, ptr<3>, i64, i64, i64, i64, i64)",
} | dict.fromkeys(_STAND_INS, "void ()")

_UNKNOWN_SIZE = 2**62


def _integers(*values: int) -> list[ir.Value]:
    type_ = ir.IntegerType.get_signless(64)
    return [create("llvm.mlir.constant", type_, value=ir.IntegerAttr.get(type_, v)) for v in values]


def _base_of(address: ir.Value) -> ir.Value:
    while step := defining_op(address, "llvm.getelementptr"):
        address = step.operands[0]
    return address


class _Emulation:
    def __init__(self, rewriter: Rewriter, module: ir.Operation) -> None:
        self.rewriter, self.module = rewriter, module
        self.buffers: dict[str, tuple[int, int, int]] = {}
        self.accesses = memory_accesses(module)
        self.written = {_base_of(at) for op, at, _ in self.accesses if op.name == "llvm.store"}

    def run(self) -> None:
        for op, address, type_ in self.accesses:
            with ir.InsertionPoint(op):
                is_write = op.name == "llvm.store"
                self._report(address, type_, op.attributes["alignment"].value, is_write)
        for op in (each.operation for each in native.find_ops(self.module, "nvvm.", [])):
            with ir.InsertionPoint(op):
                self._replace(op)

        functions = [
            each.operation for each in native.find_ops(self.module, "llvm.func", ["llvm.func"])
        ]
        with ir.InsertionPoint.at_block_begin(self.module.regions[0].blocks[0]):
            for name, type_ in _SIGNATURES.items():
                declare(f"emulate_{name}", type_)
            for function in functions:
                self._adapt(function)

    def _report(self, address: ir.Value, type_: ir.Type, alignment: int, is_write: bool) -> None:
        base, size = _base_of(address), size_of(type_)
        if is_shared(address):
            start, limit, element = self._buffer(base.owner.attributes["global_name"].value)
            details = _integers(limit, size, start, element, is_write)
            invoke("emulate_check_shared", [address, base, *details])
            return
        promises = base.owner.owner.attributes["arg_attrs"][ir.BlockArgument(base).arg_number]
        known = "llvm.dereferenceable" in promises
        limit = promises["llvm.dereferenceable"].value if known else _UNKNOWN_SIZE
        element = size_of(type_.element_type) if isinstance(type_, ir.VectorType) else size
        may_race = known and base in self.written
        details = _integers(limit, size, alignment, element if may_race else 0, is_write)
        invoke("emulate_check_global", [address, base, *details])

    def _buffer(self, name: str) -> tuple[int, int, int]:
        """A shared buffer's offset in its kernel's shared memory, its size and its item size."""
        if name not in self.buffers:
            type_ = ir.SymbolTable(self.module)[name].attributes["global_type"].value
            kernel = name.rpartition("_")[0]
            others = [b for other, b in self.buffers.items() if other.rpartition("_")[0] == kernel]
            count = int(re.findall(r"\d+", str(type_))[0])
            self.buffers[name] = sum(b[1] for b in others), size_of(type_), size_of(type_) // count
        return self.buffers[name]

    def _replace(self, op: ir.Operation) -> None:
        if op.name == "nvvm.ldmatrix":
            row = ir.VectorType.get([VECTOR_BYTES], ir.IntegerType.get_signless(8))
            self._report(op.operands[0], row, VECTOR_BYTES, is_write=False)
        slots = Pointer(*invoke("emulate_slots", [], [pointer_type()]))
        for position, operand in enumerate(op.operands):
            perform("llvm.store", operand, slots.slot(position).value)
        invoke(f"emulate_{self._stand_in(op)}")
        self.rewriter.replace(op, *(create("llvm.load", r.type, slots.value) for r in op.results))

    def _stand_in(self, op: ir.Operation) -> str:
        attributes = (op.attributes[i] for i in range(len(op.attributes)))
        types = ", ".join(str(operand.type) for operand in op.operands)
        text = f"{op.name} {' '.join(f'{a.name} = {a.attr}' for a in attributes)} ({types})"
        for name, pattern in _STAND_INS.items():
            if re.match(pattern, text):
                return name
        raise UnsupportedError(f"the emulator has no stand-in for {text}")

    def _adapt(self, function: ir.Operation) -> None:
        name, blocks = function.attributes["sym_name"].value, function.regions[0].blocks
        if name.startswith(LIBDEVICE_PREFIX) and not len(blocks):
            in_c_library = name.removeprefix(LIBDEVICE_PREFIX)
            ir.SymbolTable.replace_all_symbol_uses(name, in_c_library, self.module)
            ir.SymbolTable.set_symbol_name(function, in_c_library)
        if "nvvm.kernel" not in function.attributes:
            return
        for key in [each.name for each in function.attributes if each.name.startswith("nvvm.")]:
            del function.attributes[key]
        # An entry takes what `cuLaunchKernel` does: the addresses of the arguments.
        entry = declare(name + ENTRY_SUFFIX, "void (ptr)").regions[0].blocks.append(pointer_type())
        with inside(entry, isolated=True):
            addresses = Pointer(entry.arguments[0])
            arguments = [
                create("llvm.load", argument.type, addresses.load_pointer(i).value)
                for i, argument in enumerate(blocks[0].arguments)
            ]
            invoke(name, arguments)
            perform("llvm.return")


@register_pass("relay-emulate-gpu", dialects=["llvm"])
def emulate_gpu(rewriter: Rewriter) -> None:
    """Replace NVVM's ops by calls of the emulator, and report each access of memory to it."""
    for module in gpu_modules(rewriter.root):
        _Emulation(rewriter, module).run()
