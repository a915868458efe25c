"""Makes each function a plan, which launches the kernels on buffers in one arena.

A plan takes the addresses of its status word, its arena, its inputs, its outputs and its weights,
all on the GPU. For each output whose shape depends on data, it returns an address and the extents.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.module import functions
from baton.ir.sizes import SIZES
from baton.passes.codegen.emit import Idx, Number, number
from baton.passes.codegen.emit.scope import inside
from baton.passes.codegen.gpu import services
from baton.passes.codegen.gpu.generate import DIALECTS
from baton.passes.codegen.kernels.calls import launcher_name
from baton.passes.codegen.kernels.generated_module import GENERATED, GeneratedModule, call_function
from baton.passes.codegen.kernels.outline import require_module
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.records import KERNEL_INFO, REGION_INFO, take_records
from baton.passes.codegen.plan.planner import Buffer, Planner, interface_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_FIRST_PORT = 2


class _Planner(Planner):
    def emit(self, entry: ir.Block) -> list[ir.Value]:
        """Emits the plan's body, and returns the values that the plan returns."""
        self.entry, self.returned = entry, list[ir.Value]()
        self.port(len(self.body.arguments) + len(self.results) - 1)
        self.emit_body(Pointer(entry.arguments[1]))
        return self.returned

    def port(self, slot: int) -> Pointer:
        while len(self.entry.arguments) <= _FIRST_PORT + slot:
            self.entry.add_argument(pointer_type(), ir.Location.current)
        return Pointer(self.entry.arguments[_FIRST_PORT + slot])

    def give_open(self, slot: int, buffer: Buffer) -> None:
        self.returned += [buffer.pointer.value, *(number(n).value for n in buffer.shape)]

    def launch(self, kernel: str, arguments: Sequence[ir.Value]) -> None:
        if "backend" not in (record := self.summaries[kernel]):
            call_function(launcher_name(kernel), [self.entry.arguments[0], *arguments])
        elif record["device"] == "cuda":
            services.run_region(self.generated, kernel, [*arguments[1:], arguments[0]])
        else:
            raise UnsupportedError(
                f"{kernel}, which is offloaded to {record['backend']}, needs an llvm target"
            )

    def copy(self, destination: Pointer, source: Pointer, size: Idx) -> None:
        services.copy(self.generated, destination, source, size)

    def allocate(self, size: Idx) -> Pointer:
        return services.allocate(self.generated, size)

    def reuse(self, old: Pointer, size: Idx) -> Pointer:
        return services.reuse(self.generated, old, size)

    def count_references(self, memory: Pointer, change: int) -> None:
        services.count_references(self.generated, memory, change)

    def check(self, condition: Number, message: str) -> None:
        services.check(self.generated, condition, message)

    def goes_on(self, holds: Number) -> Number:
        # The runtime looks at the status word whenever it reads from the GPU, as a test does.
        return holds


@register_pass("relay-plan-gpu", dialects=DIALECTS)
def plan_gpu(rewriter: Rewriter) -> None:
    """Place every tensor in one arena on the GPU, and launch the kernels on those places."""
    require_module(rewriter)
    programs = [each for each in functions(rewriter.root) if GENERATED not in each.attributes]
    regions = take_records(rewriter, REGION_INFO)
    summaries = take_records(rewriter, KERNEL_INFO) | regions
    generated = GeneratedModule(rewriter.root)
    for function in programs:
        with rewriter.at(function):
            if SIZES in function.attributes:
                raise UnsupportedError("a plan for a GPU needs fixed shapes for its inputs")
            interface = interface_of(function)
            planner = _Planner(generated, summaries, rewriter.take_body(function.body))
            run = func.FuncOp(function.name.value, ([pointer_type()] * _FIRST_PORT, []))
            rewriter.erase(function)
            with inside(entry := run.add_entry_block(), isolated=True):
                func.ReturnOp(returned := planner.emit(entry))
            types = ([value.type for value in side] for side in (entry.arguments, returned))
            run.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
            listed = [record | {"function": name} for name, record in regions.items()]
            planner.describe(run, interface | {"regions": listed})
