"""Generates vector code for each kernel, and rearranges its constant operands to suit.

A kernel becomes a function for each launch, and a launcher that runs them on the pool. The
launcher takes the session, working memory and then the slots of its `Signature`. The kernel itself
stays as a declaration, for the plan.
"""

import math
from functools import partial

from baton.errors import OptionError
from baton.ir.formulas import write_formula
from baton.ir.index import Counter, Idx, Index, Symbol
from baton.ir.target import HOST, Target
from baton.passes.codegen.cpu.float_mode import FloatMode
from baton.passes.codegen.cpu.interrupts import meter_loops
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.machine import CpuMachine
from baton.passes.codegen.cpu.services import (
    call_runtime,
    declare_runtime,
    launch_inputs,
    run_in_parallel,
)
from baton.passes.codegen.cpu.session import RECORD_BYTES, Fields, Header
from baton.passes.codegen.cpu.templates import choose_launches
from baton.passes.codegen.cpu.user_schedule import schedule_of, scheduled_launches
from baton.passes.codegen.emit import Number, bounds, loop
from baton.passes.codegen.emit.addressing import index_value, prefer_signed_division
from baton.passes.codegen.emit.control import noting_trips
from baton.passes.codegen.kernels.calls import (
    CalledKernel,
    Signature,
    called_kernels,
    launcher_name,
    slot_type,
)
from baton.passes.codegen.kernels.configs import ConfigChooser
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.outline import require_module
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type, stack_slots
from baton.passes.codegen.kernels.stages import Array
from baton.passes.host.callbacks import find_callback
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

DIALECTS = ("arith", "func", "llvm", "math", "scf", "vector")


# Handing out jobs costs some hundred cycles, so they go out in lots of at least this many.
_CYCLES_PER_LOT = 6000


class _Generator:
    """Emits one kernel's functions: one for each launch, and the launcher."""

    def __init__(
        self, generated: GeneratedModule, called: CalledKernel, workspace: CpuWorkspace
    ) -> None:
        self.generated, self.name, self.workspace = generated, called.name, workspace
        self.nests: list[Nest] = []
        if schedule := schedule_of(called):
            self.launches = scheduled_launches(generated, called, workspace, schedule)
        else:
            self.nests, self.launches = choose_launches(workspace)

        self.signature = Signature(workspace, self.nests)
        self.slots = self.signature.slots

    def emit(self) -> None:
        for position, launch in enumerate(self.launches):
            self._emit_jobs(f"{self.name}_{position}", launch)
        self._emit_launcher()

    def _emit_jobs(self, name: str, launch: CpuLaunch) -> None:
        """Emits the function that runs a range of one launch's jobs."""
        with self.generated.define(name, launch_inputs(), part_of=self.name) as arguments:
            prefer_signed_division()
            values, first, stop, scratch = arguments
            record = Fields(Pointer(scratch) + -RECORD_BYTES)
            thread = self._thread(Fields(Pointer(values)), Pointer(scratch))
            last = bounds(launch.jobs)[1]
            limits = [Number.of(each).to_index(0, last) for each in (first, stop)]
            with noting_trips() as trips, loop(limits[1], start=limits[0]) as job:
                if isinstance(launch.jobs, Index):
                    job = Counter(launch.jobs, partial(index_value, job)).index
                launch.emit(thread, (), job)
            meter_loops(scratch.owner.owner.operation, record, trips)

    def _emit_launcher(self) -> None:

        types = [pointer_type(), pointer_type(), *map(slot_type, self.slots)]
        with self.generated.define(launcher_name(self.name), types, part_of=self.name) as arguments:
            values = Fields(stack_slots(len(arguments)))
            for slot, argument in enumerate(arguments):
                values[slot] = Pointer(argument)
            self._launch(Fields(Pointer(arguments[0])), values)

    def _launch(self, session: Fields, values: Fields) -> None:
        pointers = self._bind(values)
        for output, source, size in self.signature.initial_copies():
            call_runtime("baton_copy", session, pointers[output], pointers[source], size)
        for position, launch in enumerate(self.launches):
            grain = math.ceil(_CYCLES_PER_LOT / max(launch.work, 1))
            run_in_parallel(session, f"{self.name}_{position}", values.start, launch.jobs, grain)

    def _bind(self, values: Fields) -> dict[Array, Pointer]:
        """Loads the launcher's arguments, binds the extents' symbols to them, and returns the
        arrays' pointers. Each generated function must bind them anew."""
        shared, session = values.pointer(1), Fields(values.pointer(0))
        self.workspace.threads.emit = lambda: index_value(session[Header.THREADS].to_index())
        pointers = {}
        for slot, parameter in enumerate(self.slots, start=2):
            if isinstance(parameter, Array):
                pointers[parameter] = values.pointer(slot).of(parameter.dtype)
            elif isinstance(parameter, Symbol):
                parameter.emit = partial(index_value, values[slot].to_index())
        places = self.workspace.shared.items()
        return pointers | {array: (shared + offset).of(array.dtype) for array, offset in places}

    def _thread(self, values: Fields, scratch: Pointer) -> CpuThread:
        pointers = self._bind(values)
        pointers |= {
            a: (scratch + offset).of(a.dtype) for a, offset in self.workspace.private.items()
        }

        def fail(code: int) -> None:
            Fields(values.pointer(0)).post(Header.ERROR, code)

        target = self.workspace.target
        mode = FloatMode(target, Fields(scratch + -RECORD_BYTES))
        thread = CpuThread(CpuMachine(target, self.generated, fail), pointers, mode)
        for slot, parameter in enumerate(self.slots, start=2):
            if isinstance(parameter, tuple):
                register, dtype = parameter
                thread.numbers[register] = values.start.slot(slot, dtype).load()
        return thread


def _describe_bytes(kind: str, count: Idx) -> dict[str, int | str]:
    """Fields of a kernel's record: a number of bytes, and a formula of its sizes for the rest."""
    if isinstance(count, int):
        return {f"{kind}_bytes": count}
    return {f"{kind}_bytes": 0, f"{kind}_formula": write_formula(count)}


@register_pass("relay-generate-cpu", dialects=DIALECTS)
def generate_cpu(
    rewriter: Rewriter,
    *,
    target: Target = HOST,
    strict_math: bool = False,
    tuning_log: str | None = None,
    configs: str | None = None,
    on_kernel: str | None = None,
    take_kernel: str | None = None,
) -> None:
    """Generate vector code for each outlined kernel, and a launcher that runs it on threads.

    A template takes its config from the file `tuning-log`, or else from the callback
    `configs(workload)`, or else from its cost model. `on_kernel(kernel, choices)` is told which.
    `take-kernel(name, functions)` is given each kernel's code at once, and may take it away.
    """
    require_module(rewriter)
    if target.kind != "llvm":
        raise OptionError(f"the CPU back end needs an llvm target, not {target}")
    generated = GeneratedModule(rewriter.root)
    declare_runtime(generated)
    chooser = ConfigChooser(target, tuning_log, configs, on_kernel)
    for called in called_kernels(rewriter):
        with rewriter.at(called.function):
            workspace = CpuWorkspace(called.read(), target, chooser, strict_math)
            generator = _Generator(generated, called, workspace)
            generator.emit()
        chooser.announce(called)
        memory = _describe_bytes("working", workspace.shared_bytes)
        memory |= _describe_bytes("scratch", workspace.private_bytes)
        called.declare(rewriter, generator.signature, generator.launches, memory)
        find_callback(take_kernel)(called.name, generated.parts_of(called.name))
