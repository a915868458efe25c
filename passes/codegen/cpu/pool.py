"""Emits the thread pool that is linked into every compiled library.

A phase's jobs are dealt out in equal runs, so that a thread tends to meet the data that it wrote
in the phase before. One that finishes early takes jobs from the others. Between phases a worker
spins for a moment, and then sleeps, so an idle model uses no CPU.
"""

from collections.abc import Sequence

from mlir import ir

from baton.ir.target import Target
from baton.passes.codegen.cpu.interrupts import abandonable, poll
from baton.passes.codegen.cpu.session import RECORD_BYTES, Fields, Header, Record, record_of
from baton.passes.codegen.emit import (
    Number,
    Operand,
    choose,
    compare,
    constant,
    loop,
    minimum,
    number,
    repeat_while,
    when,
)
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.codegen.emit.scope import create, number_type, perform
from baton.passes.codegen.kernels.pointers import Pointer, null, pointer_type
from baton.passes.codegen.kernels.symbols import ModuleSymbols, call_function

START, STOP, PARALLEL = "baton_start", "baton_stop", "baton_parallel"
_WORK, _WORK_ALONE, _WORKER = "baton_work", "baton_work_alone", "baton_worker"

# The gate counts the workers that are inside a phase, and has this added while more may enter.
_OPEN = 1 << 32

_SPINS = 20_000
_SPINS_BETWEEN_YIELDS = 512

_FUTEX = {"x86_64": 202, "aarch64": 98}
_FUTEX_WAIT, _FUTEX_WAKE = 128, 129


def task_inputs() -> list[ir.Type]:
    """A phase's function takes its arguments, a range of jobs, and the thread's scratch memory."""
    return [pointer_type(), number_type(INT64), number_type(INT64), pointer_type()]


def address_of(name: str, inputs: Sequence[ir.Type]) -> Pointer:
    function = create(
        "func.constant", ir.FunctionType.get(inputs, []), value=ir.FlatSymbolRefAttr.get(name)
    )
    return Pointer(create("builtin.unrealized_conversion_cast", pointer_type(), function))


def run_in_parallel(
    session: Fields, function: str, arguments: Pointer, jobs: Operand, grain: int
) -> None:
    """Threads take `grain` jobs at a time."""
    pointers = session.start, address_of(function, task_inputs()), arguments
    call_function(
        PARALLEL, [*(each.value for each in pointers), number(jobs).value, number(grain).value]
    )


class Pool:
    def __init__(self, symbols: ModuleSymbols, target: Target) -> None:
        self.symbols, self.target = symbols, target

    def emit(self) -> None:
        pointer, integer = pointer_type(), number_type(INT64)
        with self.symbols.define(_WORK, [pointer, integer]) as (session, thread):
            self._work(Fields(Pointer(session)), Number.of(thread))
        with self.symbols.define(_WORK_ALONE, [pointer] * 3 + [integer]) as (*pointers, jobs):
            own, function, values = map(Pointer, pointers)
            with abandonable(self.symbols, Fields(own)):
                _run_jobs(function, values, number(0), Number.of(jobs), Fields(own))
        with self.symbols.define(_WORKER, [pointer]) as (record,):
            self._worker(Fields(Pointer(record)))
        with self.symbols.define(PARALLEL, [pointer] * 3 + [integer] * 2) as arguments:
            session, function, values = map(Pointer, arguments[:3])
            self._parallel(Fields(session), function, values, *map(Number.of, arguments[3:]))
        with self.symbols.define(START, [pointer, integer, integer], is_public=True) as (
            session,
            *sizes,
        ):
            self._start(Fields(Pointer(session)), *map(Number.of, sizes))
        with self.symbols.define(STOP, [pointer], is_public=True) as (session,):
            self._stop(Fields(Pointer(session)))

    def _start(self, session: Fields, threads: Number, thread_bytes: Number) -> None:
        """If the system refuses a thread, the session makes do with those that it has."""
        session[Header.THREAD_BYTES] = thread_bytes
        session[Header.THREADS] = 1
        record_of(session, number(0))[Record.SESSION] = session.start
        with loop(threads.to_index(), start=1):
            count = session[Header.THREADS]
            record = record_of(session, count)
            record[Record.SESSION], record[Record.NUMBER] = session.start, count
            worker = address_of(_WORKER, [pointer_type()])
            pointers = record.start.slot(Record.THREAD), null(), worker, record.start
            (status,) = self.symbols.call_external(
                "pthread_create", [p.value for p in pointers], [number_type(INT32)]
            )
            session[Header.THREADS] = count + compare("==", Number.of(status), 0).astype(INT64)

    def _stop(self, session: Fields) -> None:
        session.post(Header.IS_STOPPING, 1)
        self._announce(session)
        with loop(session[Header.THREADS].to_index(), start=1) as thread:
            handle = record_of(session, number(thread))[Record.THREAD]
            self.symbols.call_external(
                "pthread_join", [handle.value, null().value], [number_type(INT32)]
            )

    def _parallel(
        self, session: Fields, function: Pointer, arguments: Pointer, jobs: Number, grain: Number
    ) -> None:
        threads = session[Header.THREADS]
        is_sound, is_shared = (
            compare("==", session[Header.ERROR], 0),
            (threads > 1) & (jobs > grain),
        )
        with when(is_sound & ~is_shared):
            operands = record_of(session, number(0)).start, function, arguments, jobs
            call_function(_WORK_ALONE, [each.value for each in operands])
        with when(is_sound & is_shared):
            session[Header.FUNCTION], session[Header.ARGUMENTS] = function, arguments
            session[Header.GRAIN] = grain
            with loop(threads.to_index()) as thread:
                record = record_of(session, number(thread))
                record[Record.NEXT_JOB] = jobs * thread / threads
                record[Record.END_JOB] = jobs * (thread + 1) / threads
            session.add(Header.GATE, _OPEN)
            self._announce(session)
            call_function(_WORK, [session.start.value, number(0).value])
            # Every job is taken. A worker that has not yet come need not be waited for.
            session.add(Header.GATE, -_OPEN)
            self._await_workers(session)

    def _await_workers(self, session: Fields) -> None:
        def wait(state: list[Number]) -> list[Number]:
            spins = self._spin(*state)
            with when(compare("==", spins % _SPINS_BETWEEN_YIELDS, 0)):
                poll(session)
            return [spins]

        repeat_while([number(0)], lambda _: compare("!=", session.peek(Header.GATE), 0), wait)

    def _work(self, session: Fields, thread: Number) -> None:
        threads, grain = session[Header.THREADS], session[Header.GRAIN]
        function, arguments = session.pointer(Header.FUNCTION), session.pointer(Header.ARGUMENTS)
        own = record_of(session, thread)
        with abandonable(self.symbols, own), loop(threads.to_index()) as distance:
            source = record_of(session, (thread + distance) % threads)
            end = source[Record.END_JOB]

            def take(state: list[Number]) -> list[Number]:
                _run_jobs(function, arguments, state[0], minimum(state[0] + grain, end), own)
                return [source.add(Record.NEXT_JOB, grain)]

            repeat_while([source.add(Record.NEXT_JOB, grain)], lambda state: state[0] < end, take)

    def _worker(self, record: Fields) -> None:
        session = Fields(record.pointer(Record.SESSION))

        def serve(state: list[Number]) -> list[Number]:
            self._await_news(session, state[0])
            generation = session.peek(Header.GENERATION)
            with when(session.add(Header.GATE, 1) >= _OPEN):
                call_function(_WORK, [session.start.value, record[Record.NUMBER].value])
            session.add(Header.GATE, -1)
            return [generation]

        repeat_while(
            [number(0)], lambda _: compare("==", session.peek(Header.IS_STOPPING), 0), serve
        )

    def _announce(self, session: Fields) -> None:
        session.add(Header.GENERATION, 1)
        with when(session.peek(Header.SLEEPERS) > 0):
            self._futex(session, _FUTEX_WAKE, 2**31 - 1)

    def _await_news(self, session: Fields, seen: Number) -> None:
        def is_patient(spins: Number) -> Number:
            return (spins < _SPINS) & compare("==", session.peek(Header.IS_AWAY), 0)

        def sleep() -> Number:
            session.add(Header.SLEEPERS, 1)
            self._futex(session, _FUTEX_WAIT, seen & 0xFFFFFFFF)
            session.add(Header.SLEEPERS, -1)
            return number(_SPINS)

        repeat_while(
            [number(0)],
            lambda _: compare("==", session.peek(Header.GENERATION), seen),
            lambda state: [choose(is_patient(state[0]), lambda: self._spin(state[0]), sleep)],
        )

    def _spin(self, spins: Number) -> Number:
        is_x86 = self.target.architecture == "x86_64"
        name, operands = (
            ("llvm.x86.sse2.pause", [])
            if is_x86
            else ("llvm.aarch64.isb", [constant(15, INT32).value])
        )
        perform("llvm.call_intrinsic", *operands, intrin=ir.StringAttr.get(name))
        # With more threads than cores, the one that is awaited may need this core.
        with when(compare("==", (spins + 1) % _SPINS_BETWEEN_YIELDS, 0)):
            self.symbols.call_external("sched_yield", [], [number_type(INT32)])
        return spins + 1

    def _futex(self, session: Fields, operation: int, value: Operand) -> None:
        call, word = number(_FUTEX[self.target.architecture]), session.start.slot(Header.GENERATION)
        arguments = call, word, number(operation), number(value), null()
        self.symbols.call_external(
            "syscall", [each.value for each in arguments], [number_type(INT64)]
        )


def _run_jobs(
    function: Pointer, arguments: Pointer, start: Number, stop: Number, record: Fields
) -> None:
    type_ = ir.FunctionType.get(task_inputs(), [])
    callee = create("builtin.unrealized_conversion_cast", type_, function.value)
    operands = arguments, start, stop, record.start + RECORD_BYTES
    perform("func.call_indirect", callee, *(each.value for each in operands))
