"""Emits what a plan needs beside its kernels: copies, memory of unforeseen size, and timing."""

from collections.abc import Sequence

from baton.passes.codegen.cpu.session import Block, Fields, Header
from baton.passes.codegen.emit import Idx, Number, choose, compare, number, repeat_while, when
from baton.passes.codegen.emit.numbers import BOOL, INT32, INT64
from baton.passes.codegen.emit.scope import number_type
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type, stack_slots
from baton.passes.codegen.kernels.symbols import NO_MEMORY, ModuleSymbols, call_function
from baton.passes.codegen.plan.arena import ALIGNMENT

RELEASE, TIME_STEPS = "baton_release", "baton_time_steps"
_COPY, _TICK = "baton_copy", "baton_tick"
_ALLOCATE, _REUSE, _COUNT = "baton_allocate", "baton_reuse", "baton_count"

_MONOTONIC_CLOCK = 1
NO_STEP = -1


def is_sound(session: Fields) -> Number:
    """After a failed check, sizes may be nonsense, so nothing more is done."""
    return compare("==", session[Header.ERROR], 0)


def copy(session: Fields, destination: Pointer, source: Pointer, size: Idx) -> None:
    call_function(_COPY, [session.start.value, destination.value, source.value, number(size).value])


def allocate(session: Fields, size: Idx) -> Pointer:
    """Memory with one reference. Releasing the session frees it, however many it has."""
    call_function(_ALLOCATE, [session.start.value, number(size).value])
    return session.pointer(Header.ALLOCATED)


def reuse(session: Fields, old: Pointer, size: Idx) -> Pointer:
    call_function(_REUSE, [session.start.value, old.value, number(size).value])
    return session.pointer(Header.ALLOCATED)


def count_references(session: Fields, memory: Pointer, change: int) -> None:
    call_function(_COUNT, [session.start.value, memory.value, number(change).value])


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
    with symbols.define(_REUSE, [pointer, pointer, integer]) as (session, old, size):
        _reuse(Fields(Pointer(session)), Pointer(old), Number.of(size))
    with symbols.define(_COUNT, [pointer, pointer, integer]) as (session, memory, change):
        _count(symbols, Fields(Pointer(session)), Pointer(memory), Number.of(change))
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
            fields = Fields(Pointer(block))
            fields[Block.REFERENCES] = 1
            _link(fields.start.slot(Block.NEXT), session.pointer(Header.ALLOCATIONS))
            _link(session.start.slot(Header.ALLOCATIONS), fields.start)
            session[Header.ALLOCATED] = fields.start + ALIGNMENT


def _link(field: Pointer, block: Pointer) -> None:
    Fields(field)[0] = block
    with when(~block.is_null):
        Fields(block)[Block.LINK] = field


def _block_of(memory: Pointer) -> Fields:
    return Fields(memory + -ALIGNMENT)


def _reuse(session: Fields, old: Pointer, size: Number) -> None:
    is_alone = choose(
        is_sound(session),
        lambda: compare("==", _block_of(old)[Block.REFERENCES], 1),
        lambda: number(False, BOOL),
    )
    with when(is_alone):
        count_references(session, old, 1)
        session[Header.ALLOCATED] = old
    with when(~is_alone):
        call_function(_ALLOCATE, [session.start.value, size.value])


def _count(symbols: ModuleSymbols, session: Fields, memory: Pointer, change: Number) -> None:
    with when(is_sound(session)):
        block = _block_of(memory)
        block[Block.REFERENCES] = left = block[Block.REFERENCES] + change
        with when(compare("==", left, 0)):
            _link(block.pointer(Block.LINK), block.pointer(Block.NEXT))
            symbols.call_external("free", [block.start.value])


def _release(symbols: ModuleSymbols, session: Fields) -> None:
    def free_one(_: Sequence[Number]) -> list[Number]:
        block = session.pointer(Header.ALLOCATIONS)
        session[Header.ALLOCATIONS] = Fields(block)[Block.NEXT]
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
