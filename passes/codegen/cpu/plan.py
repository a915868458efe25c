"""Makes each function a plan, which calls the kernels on buffers in one arena.

A plan takes `(session, arena, pointers)`, and returns 0 or the code of a failed check. `pointers`
has the inputs, the outputs, the entries of any offloaded regions and the weights, in that order.
For an output whose shape depends on data, the pointer is to where its address and then its extents
are written. If the inputs have open axes, the vector of their extents follows the inputs.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import DYNAMIC, shape_of
from baton.ir.index import greatest, typical
from baton.ir.module import functions
from baton.ir.sizes import Sizes
from baton.passes.codegen.cpu.generate import DIALECTS
from baton.passes.codegen.cpu.measure import bind_sizes, emit_measure
from baton.passes.codegen.cpu.regions import RegionCaller
from baton.passes.codegen.cpu.services import call_runtime, is_sound
from baton.passes.codegen.cpu.session import HEADER_BYTES, RECORD_BYTES, Fields, Header
from baton.passes.codegen.emit import Idx, Number, when
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import inside, number_type
from baton.passes.codegen.kernels.calls import launcher_name
from baton.passes.codegen.kernels.generated_module import GENERATED, GeneratedModule, call_function
from baton.passes.codegen.kernels.outline import require_module
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.records import KERNEL_INFO, REGION_INFO, take_records
from baton.passes.codegen.plan.planner import Planner, interface_of
from baton.passes.codegen.plan.steps import Buffer
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

# LLVM's time grows with the square of a block's length, and a list of calls gains little by it.
_MOST_OPTIMIZED_STEPS = 50


class _Planner(Planner):
    def emit(self, session: Fields, arena: Pointer, pointers: Fields) -> None:
        self.session, self.pointers = session, pointers
        self.ports = self.first_output + len(self.results)
        self.regions = RegionCaller(self.generated, self.summaries, session, pointers, self.ports)
        call_runtime("baton_begin", session)
        if self.shapes.sizes.inputs:
            bind_sizes(self.shapes.sizes, Fields(self.port(self.first_output - 1)))
        self.emit_body(arena)

    def port(self, slot: int) -> Pointer:
        return self.pointers.pointer(slot + len(self.regions.records) * (slot >= self.ports))

    def give_open(self, slot: int, buffer: Buffer) -> None:
        for field, value in enumerate((buffer.pointer, *buffer.shape)):
            Fields(self.port(slot))[field] = value

    def launch(self, kernel: str, arguments: Sequence[ir.Value]) -> None:
        if kernel in self.regions.records:
            self.regions.call(kernel, arguments)
            call_runtime("baton_poll", self.session)
        else:
            call_function(launcher_name(kernel), [self.session.start.value, *arguments])
        call_runtime("baton_tick", self.session, len(self.steps))

    def copy(self, destination: Pointer, source: Pointer, size: Idx) -> None:
        call_runtime("baton_copy", self.session, destination, source, size)

    def allocate(self, size: Idx) -> Pointer:
        return Pointer(*call_runtime("baton_allocate", self.session, size))

    def reuse(self, old: Pointer, size: Idx) -> Pointer:
        return Pointer(*call_runtime("baton_reuse", self.session, old, size))

    def count_references(self, memory: Pointer, change: int) -> None:
        call_runtime("baton_count", self.session, memory, change)

    def check(self, condition: Number, message: str) -> None:
        with when(~condition & is_sound(self.session)):
            self.session[Header.ERROR] = self.generated.error_code(message)

    def goes_on(self, holds: Number) -> Number:
        call_runtime("baton_poll", self.session)
        return holds & is_sound(self.session)


def _measures(planner: Planner, thread_bytes: Idx) -> tuple[list[Idx], list[Idx]]:
    """What the plan's measuring function returns, and the amounts that must fit in memory."""
    memory = [planner.arena.size, thread_bytes]
    shapes = list(map(planner.shapes.of, planner.placed))
    extents = [
        extent
        for result, shape in zip(planner.placed, shapes, strict=True)
        for extent, typed in zip(shape, shape_of(result), strict=True)
        if typed == DYNAMIC
    ]
    return [*memory, *extents], [*memory, *map(math.prod, shapes)]


def _plan_function(
    rewriter: Rewriter, generated: GeneratedModule, summaries: dict[str, Any], function: func.FuncOp
) -> None:
    interface = interface_of(function)
    name, sizes = function.name.value, Sizes.of(function)
    planner = _Planner(generated, summaries, rewriter.take_body(function.body), sizes)
    run = func.FuncOp(name, ([pointer_type()] * 3, [number_type(INT64)]))
    rewriter.erase(function)
    with inside(block := run.add_entry_block(), isolated=True):
        session, arena, pointers = map(Pointer, block.arguments)
        planner.emit(Fields(session), arena, Fields(pointers))
        func.ReturnOp([Fields(session)[Header.ERROR].value])

    thread_bytes = RECORD_BYTES + functools.reduce(greatest, [0, *planner.scratch_bytes])
    needs = {
        "regions": list(planner.regions.records.values()),
        "session_bytes": HEADER_BYTES,
        "thread_bytes": typical(thread_bytes),
    }
    if sizes:
        needs["hints"] = {each: typical(size) for each, size in sizes.values.items()}
        needs["guards"] = [guard.condition for guard in sizes.guards]
        for described, shape in zip(interface["outputs"], planner.output_shapes(), strict=True):
            described["shape"] = shape
        emit_measure(generated, name, sizes, *_measures(planner, thread_bytes))
    if len(planner.steps) > _MOST_OPTIMIZED_STEPS:
        flags = [ir.StringAttr.get(flag) for flag in ("noinline", "optnone")]
        run.attributes["passthrough"] = ir.ArrayAttr.get(flags)
    planner.describe(run, interface | needs)


@register_pass("relay-plan-cpu", dialects=DIALECTS)
def plan_cpu(rewriter: Rewriter) -> None:
    """Place every tensor in one arena, and call the kernels on those places."""
    require_module(rewriter)
    programs = [each for each in functions(rewriter.root) if GENERATED not in each.attributes]
    summaries = take_records(rewriter, KERNEL_INFO) | take_records(rewriter, REGION_INFO)
    generated = GeneratedModule(rewriter.root)
    for function in programs:
        with rewriter.at(function):
            _plan_function(rewriter, generated, summaries, function)
