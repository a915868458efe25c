"""Emits calls of the runtime's C functions, which runtime/c/pool.c and services.c document."""

from mlir import ir

from baton.passes.codegen.cpu.session import Fields, Header
from baton.passes.codegen.emit import Number, Operand, compare, number
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import create, number_type
from baton.passes.codegen.kernels.generated_module import GeneratedModule, call_function
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type

ENTRY_POINTS = (
    *("baton_start", "baton_stop", "baton_release", "baton_time_steps", "baton_watch"),
    *("baton_bind", "baton_call"),
)
"""The runtime's functions that the caller of a plan uses."""

_LIBC_IMPORTS = (
    *("malloc", "free", "memmove", "_setjmp", "_longjmp", "clock_gettime"),
    *("pthread_create", "pthread_join", "sched_yield", "syscall"),
)
RESERVED = (*ENTRY_POINTS, *_LIBC_IMPORTS, "baton_free_blocks")
"""The symbols of the runtime's object that are not declared in generated code."""

_SIGNATURES = {
    "baton_parallel": "(!llvm.ptr, !llvm.ptr, !llvm.ptr, i64, i64) -> ()",
    "baton_refuel": "(!llvm.ptr) -> ()",
    "baton_begin": "(!llvm.ptr) -> ()",
    "baton_tick": "(!llvm.ptr, i64) -> ()",
    "baton_poll": "(!llvm.ptr) -> ()",
    "baton_call_region": "(!llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()",
    "baton_copy": "(!llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()",
    "baton_allocate": "(!llvm.ptr, i64) -> !llvm.ptr",
    "baton_count": "(!llvm.ptr, !llvm.ptr, i64) -> ()",
    "baton_reuse": "(!llvm.ptr, !llvm.ptr, i64) -> !llvm.ptr",
}


def declare_runtime(generated: GeneratedModule) -> None:
    """Declares the runtime's functions, and renames any of the user's that would clash."""
    for name in RESERVED:
        generated.reserve(name)
    for name, text in _SIGNATURES.items():
        signature = ir.Type.parse(text)
        function = generated.declare(name, signature.inputs, signature.results)
        if name == "baton_refuel":
            # Otherwise kernels would keep their values on the stack, for the sake of this call.
            function.attributes["passthrough"] = ir.ArrayAttr.get([ir.StringAttr.get("cold")])


def call_runtime(name: str, state: Fields, *arguments: Pointer | Operand) -> list[ir.Value]:
    """Emits a call. `state` is the session, or for `baton_refuel` a thread's record."""
    values = [(x if isinstance(x, Pointer) else number(x)).value for x in (state.start, *arguments)]
    return call_function(name, values, ir.Type.parse(_SIGNATURES[name]).results)


def launch_inputs() -> list[ir.Type]:
    """The input types of a launch's function: its arguments, a range of jobs and its scratch."""
    return [pointer_type(), number_type(INT64), number_type(INT64), pointer_type()]


def run_in_parallel(
    session: Fields, launch: str, arguments: Pointer, jobs: Operand, grain: int
) -> None:
    type_ = ir.FunctionType.get(launch_inputs(), [])
    function = create("func.constant", type_, value=ir.FlatSymbolRefAttr.get(launch))
    address = Pointer(create("builtin.unrealized_conversion_cast", pointer_type(), function))
    call_runtime("baton_parallel", session, address, arguments, jobs, grain)


def is_sound(session: Fields) -> Number:
    """Whether no run-time check has failed yet. After a failure sizes may be invalid, so later
    steps are skipped."""
    return compare("==", session[Header.ERROR], 0)
