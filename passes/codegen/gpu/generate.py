"""Generates a `gpu.module` for each kernel, and rearranges its constant operands to suit.

The module has a `gpu.func` for each launch. A launcher on the host takes the run's status word,
working memory, and the slots of the kernel's signature. The kernel itself stays as a declaration,
for the plan.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import users
from baton.ir.index import Symbol
from baton.ir.target import Target
from baton.passes.codegen.emit import Idx, Number, bounds, compare, number, when
from baton.passes.codegen.emit.addressing import index_value, prefer_narrow_division
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import inside, integer_attribute, perform, with_regions
from baton.passes.codegen.gpu import services
from baton.passes.codegen.gpu.functions import Libdevice
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace
from baton.passes.codegen.gpu.machine import CUDA, GpuMachine, capability_of
from baton.passes.codegen.gpu.memory import SHARED_BYTES, VECTOR_BYTES, Global
from baton.passes.codegen.gpu.templates import choose_launches
from baton.passes.codegen.gpu.threads import identity
from baton.passes.codegen.kernels.calls import Signature, called_kernels, launcher_name, slot_type
from baton.passes.codegen.kernels.configs import ConfigChooser
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.outline import require_module
from baton.passes.codegen.kernels.pointers import Pointer, carrier, pointer_type
from baton.passes.codegen.kernels.stages import Array
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.gpu.program import MOST_BLOCKS

DIALECTS = ("arith", "func", "gpu", "llvm", "math", "memref", "nvgpu", "scf", "vector")

_MOST_ARGUMENTS = 4096 // 8


class _Generator:
    def __init__(self, generated: GeneratedModule, name: str, workspace: GpuWorkspace) -> None:
        self.generated, self.name, self.workspace = generated, name, workspace
        self.nests, self.launches = choose_launches(workspace)
        self.signature = Signature(workspace, self.nests)
        self.status = Array((), INT64)
        self.slots = [self.status, *workspace.reserved, *self.signature.slots]

    def emit(self) -> None:
        module, (body,) = with_regions("gpu.module", [], [], [])
        module.attributes["sym_name"] = ir.StringAttr.get(f"{self.name}_module")
        self.libdevice = Libdevice(body)
        with inside(body, isolated=True):
            used = [self._emit_function(f"{self.name}_{i}", x) for i, x in enumerate(self.launches)]
            perform("gpu.module_end")

        types = [pointer_type(), pointer_type(), *map(slot_type, self.signature.slots)]
        with self.generated.define(launcher_name(self.name), types) as (status, working, *rest):
            places = (Pointer(working) + offset for offset in self.workspace.reserved.values())
            values = [status, *(pointer.value for pointer in places), *rest]
            pointers = self._bind(values)
            for output, source, size in self.signature.initial_copies():
                services.copy(self.generated, pointers[output], pointers[source], size)
            for i, (launch, kept) in enumerate(zip(self.launches, used, strict=True)):
                callee = ir.SymbolRefAttr.get([f"{self.name}_module", f"{self.name}_{i}"])
                _launch(callee, launch, [values[slot] for slot in kept])

    def _bind(self, values: Sequence[ir.Value]) -> dict[Array, Pointer]:
        """Binds the extents' symbols to `values`, and returns the arrays' pointers. Each generated
        function must bind them anew."""
        pointers = {}
        for slot, value in zip(self.slots, values, strict=True):
            if isinstance(slot, Array):
                pointers[slot] = Pointer(value, slot.dtype)
            elif isinstance(slot, Symbol):
                slot.emit = partial(_as_index, value)
        return pointers

    def _emit_function(self, name: str, launch: GpuLaunch) -> list[int]:
        """Emits a launch's `gpu.func`, and returns the positions of the slots that it takes."""
        function, (body,) = with_regions("gpu.func", [], [], [*map(slot_type, self.slots)])
        arguments = list(body.arguments)
        with inside(body, isolated=True):
            prefer_narrow_division()
            thread = self._start_thread(body, launch, arguments)
            launch.emit(thread)
            perform("gpu.return")
        assert thread.shared_bytes <= SHARED_BYTES, f"{launch.name} needs too much shared memory"

        kept = [slot for slot, argument in enumerate(arguments) if users(argument)]
        if len(kept) > _MOST_ARGUMENTS:
            raise UnsupportedError(f"a GPU kernel takes at most {_MOST_ARGUMENTS} operands")
        for slot in sorted(set(range(len(arguments))).difference(kept), reverse=True):
            body.erase_argument(slot)
        slots = [self.slots[slot] for slot in kept]
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "function_type": ir.TypeAttr.get(ir.FunctionType.get([*map(slot_type, slots)], [])),
            "arg_attrs": ir.ArrayAttr.get([*map(self._promises, slots)]),
            "gpu.kernel": ir.UnitAttr.get(),
            "known_block_size": ir.DenseI32ArrayAttr.get([launch.threads, 1, 1]),
            "workgroup_attributions": integer_attribute(len(thread.buffers)),
        }
        if launch.holds_tiles:
            # Otherwise ptxas spills a few registers, to fit one more block on a processor.
            attributes["nvvm.minctasm"] = integer_attribute(1, 32)
        for key, attribute in attributes.items():
            function.attributes[key] = attribute
        return kept

    def _start_thread(
        self, body: ir.Block, launch: GpuLaunch, values: Sequence[ir.Value]
    ) -> GpuThread:
        pointers = self._bind(values)

        def fail(code: int) -> None:
            with when(compare("==", pointers[self.status].load(), 0)):
                pointers[self.status].store(0, number(code))

        blocks = min(bounds(launch.blocks)[1], MOST_BLOCKS)
        thread = GpuThread(
            GpuMachine(self.workspace.target, self.generated, self.libdevice, fail),
            body,
            identity("block_id", blocks),
            identity("thread_id", launch.threads),
        )
        thread.storage.update({array: Global(at, array.shape) for array, at in pointers.items()})
        for slot, value in zip(self.slots, values, strict=True):
            if isinstance(slot, tuple):
                register, dtype = slot
                thread.numbers[register] = Number(value, dtype).bitcast(carrier(dtype))
        return thread

    def _promises(self, slot: Any) -> ir.Attribute:
        """An argument's LLVM attributes. They allow wide and read-only loads, and let the emulator
        check every access."""
        # Any thread may write the status word.
        if not isinstance(slot, Array) or slot is self.status:
            return ir.DictAttr.get({})
        promises = {"noalias": ir.UnitAttr.get(), "align": integer_attribute(VECTOR_BYTES)}
        if isinstance(slot.size, int) and slot.size:
            promises["dereferenceable"] = integer_attribute(slot.size * slot.dtype.itemsize)
        return ir.DictAttr.get({f"llvm.{name}": value for name, value in promises.items()})


def _as_index(value: ir.Value) -> ir.Value:
    return index_value(Number.of(value).to_index())


def _launch(callee: ir.Attribute, launch: GpuLaunch, operands: Sequence[ir.Value]) -> None:
    sizes: list[Idx] = [launch.blocks, 1, 1, launch.threads, 1, 1]
    segments = ir.DenseI32ArrayAttr.get([0, *[1] * len(sizes), 0, 0, 0, 0, len(operands), 0])
    values = [*map(index_value, sizes), *operands]
    perform("gpu.launch_func", *values, kernel=callee, operandSegmentSizes=segments)


@register_pass("relay-generate-gpu", dialects=DIALECTS)
def generate_gpu(
    rewriter: Rewriter,
    *,
    target: Target = CUDA,
    tf32: bool = False,
    tuning_log: str | None = None,
    configs: str | None = None,
    on_kernel: str | None = None,
) -> None:
    """Generate the gpu dialect for each outlined kernel, and a function that launches it.

    With `tf32`, products of float32 run on tensor cores, which round each factor to 11 bits.
    The options for tuning are those of `relay-generate-cpu`.
    """
    require_module(rewriter)
    capability_of(target)
    rewriter.root.attributes["gpu.container_module"] = ir.UnitAttr.get()
    generated = GeneratedModule(rewriter.root)
    chooser = ConfigChooser(target, tuning_log, configs, on_kernel)
    for called in called_kernels(rewriter):
        with rewriter.at(called.function):
            generator = _Generator(
                generated, called.name, GpuWorkspace(called.read(), target, chooser, tf32)
            )
            generator.emit()
        chooser.announce(called)
        memory = {"working_bytes": generator.workspace.reserved_bytes}
        called.declare(rewriter, generator.signature, generator.launches, memory)
