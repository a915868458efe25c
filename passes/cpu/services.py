"""Emits what a plan needs beside its kernels: copies, memory of unforeseen size, and timing."""

from collections.abc import Sequence

from baton.passes.cpu.session import Fields, Header
from baton.passes.emit import Idx, Number, compare, number, repeat_while, when
from baton.passes.emit.numbers import INT32, INT64
from baton.passes.emit.scope import number_type
from baton.passes.kernels.arena import ALIGNMENT
from baton.passes.kernels.pointers import Pointer, pointer_type, stack_slots
from baton.passes.kernels.symbols import NO_MEMORY, ModuleSymbols, call_function

RELEASE, TIME_STEPS = "baton_release", "baton_time_steps"
_COPY, _ALLOCATE, _TICK = "baton_copy", "baton_allocate", "baton_tick"

_MONOTONIC_CLOCK = 1
NO_STEP = -1


def is_sound(session: Fields) -> Number:
    """After a failed check, sizes may be nonsense, so nothing more is done."""
    return compare("==", session[Header.ERROR], 0)


def copy(session: Fields, destination: Pointer, source: Pointer, size: Idx) -> None:
    call_function(_COPY, [session.start.value, destination.value, source.value, number(size).value])


def allocate(session: Fields, size: Idx) -> Pointer:
    """Memory that lasts until the session is next released."""
    call_function(_ALLOCATE, [session.start.value, number(size).value])
    return session.pointer(Header.ALLOCATED)


def tick(session: Fields, step: int) -> None:
    """If steps are being timed, count the time since the last tick toward `step`."""
    call_function(_TICK, [session.start.value, number(step).value])


def emit_services(symbols: ModuleSymbols) -> None:
    no_memory = symbols.error_code(NO_MEMORY)
    pointer, integer = pointer_type(), number_type(INT64)
    with (
        symbols.define(_COPY, [pointer] * 3 + [integer]) as (session, *arguments),
        when(is_sound(Fields(Pointer(session)))),
    ):
        symbols.call_external("memmove", arguments, [pointer])
    with symbols.define(_ALLOCATE, [pointer, integer]) as (session, size):
        _allocate(symbols, Fields(Pointer(session)), Number.of(size), no_memory)
    with symbols.define(RELEASE, [pointer], is_public=True) as (session,):
        _release(symbols, Fields(Pointer(session)))
    with symbols.define(TIME_STEPS, [pointer] * 2, is_public=True) as (session, times):
        Fields(Pointer(session))[Header.TIMES] = Pointer(times)
    with symbols.define(_TICK, [pointer, integer]) as (session, step):
        _tick(symbols, Fields(Pointer(session)), Number.of(step))


def _allocate(symbols: ModuleSymbols, session: Fields, size: Number, no_memory: int) -> None:
    session[Header.ALLOCATED] = session.start.slot(Header.SPARE)
    with when(is_sound(session)):
        (block,) = symbols.call_external("malloc", [(size + ALIGNMENT).value], [pointer_type()])
        is_null = Pointer(block).is_null
        with when(is_null):
            session[Header.ERROR] = no_memory
        with when(~is_null):
            Fields(Pointer(block))[0] = session[Header.ALLOCATIONS]
            session[Header.ALLOCATIONS] = Pointer(block)
            session[Header.ALLOCATED] = Pointer(block) + ALIGNMENT


def _release(symbols: ModuleSymbols, session: Fields) -> None:
    def free_one(_: Sequence[Number]) -> list[Number]:
        block = session.pointer(Header.ALLOCATIONS)
        session[Header.ALLOCATIONS] = Fields(block)[0]
        symbols.call_external("free", [block.value])
        return []

    repeat_while([], lambda _: compare("!=", session[Header.ALLOCATIONS], 0), free_one)


def _tick(symbols: ModuleSymbols, session: Fields, step: Number) -> None:
    time = Fields(stack_slots(2))
    with when(compare("!=", session[Header.TIMES], 0)):
        arguments = [number(_MONOTONIC_CLOCK, INT32).value, time.start.value]
        symbols.call_external("clock_gettime", arguments, [number_type(INT32)])
        now = time[0] * 10**9 + time[1]
        with when(compare("!=", step, NO_STEP)):
            total = session.pointer(Header.TIMES).of(INT64) + step.to_index(0)
            total.store(0, total.load() + now - session[Header.CLOCK])
        session[Header.CLOCK] = now
