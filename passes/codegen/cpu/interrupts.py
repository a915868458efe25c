"""Emits what lets a run's caller end it early, even in the middle of a kernel's job.

Each thread has fuel, counted in ops, which every loop that may be long uses up. A thread that runs
out refuels, every few milliseconds. If the run has failed, it then leaves its job by `longjmp`,
which is safe because kernels hold no locks and own no memory. The caller's thread first polls: five
times a second, it asks the session's watcher whether the run is to end.

A long loop is split into chunks that are paid for in advance, so its own body stays as it was.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from baton.ir.native import native
from baton.passes.codegen.cpu.session import Fields, Header, Record
from baton.passes.codegen.emit import Number, Operand, compare, number, when
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.index import least
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.codegen.emit.scope import (
    before,
    create,
    inside,
    number_type,
    perform,
    with_regions,
)
from baton.passes.codegen.kernels.outline import defining_op
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type, stack_slots
from baton.passes.codegen.kernels.symbols import ModuleSymbols, call_function

WATCH = "baton_watch"
_POLL, _REFUEL = "baton_poll", "baton_refuel"

_INTERRUPTED = -1
_FUEL = 1 << 22
# The watcher may have to wait some milliseconds for Python's lock.
_NANOSECONDS_BETWEEN_POLLS = 200_000_000
_COARSE_CLOCK = 6
# More than a `jmp_buf` takes, on either architecture and with either C library.
_JUMP_SLOTS = 64

_CONTROL = ["scf.for", "scf.while", "scf.if"]


def poll(session: Fields) -> None:
    """Only the caller's thread may do this. It costs a look at the clock."""
    call_function(_POLL, [session.start.value])


@contextmanager
def abandonable(symbols: ModuleSymbols, record: Fields) -> Iterator[None]:
    """Emits code that runs jobs, and that the thread may leave. Nothing may follow it."""
    record[Record.EXIT] = place = stack_slots(_JUMP_SLOTS)
    (has_left,) = symbols.call_external("_setjmp", [place.value], [number_type(INT32)])
    _mark(symbols, "_setjmp", "returns_twice")
    with when(compare("==", Number.of(has_left), 0)):
        yield


def emit_interrupts(symbols: ModuleSymbols) -> None:
    pointer = pointer_type()
    with symbols.define(WATCH, [pointer] * 2, is_public=True) as (session, watcher):
        Fields(Pointer(session))[Header.WATCHER] = Pointer(watcher)
    with symbols.define(_POLL, [pointer]) as (session,):
        _poll(symbols, Fields(Pointer(session)))
    with symbols.define(_REFUEL, [pointer]) as (record,):
        _refuel(symbols, Fields(Pointer(record)))
    # Otherwise kernels would keep their values on the stack, for the sake of this call.
    _mark(symbols, _REFUEL, "cold")


def _mark(symbols: ModuleSymbols, name: str, flag: str) -> None:
    function = ir.SymbolTable(symbols.module)[name]
    function.attributes["passthrough"] = ir.ArrayAttr.get([ir.StringAttr.get(flag)])


def _poll(symbols: ModuleSymbols, session: Fields) -> None:
    time, watcher = Fields(stack_slots(2)), session.pointer(Header.WATCHER)
    with when(~watcher.is_null & compare("==", session.peek(Header.ERROR), 0)):
        arguments = [number(_COARSE_CLOCK, INT32).value, time.start.value]
        symbols.call_external("clock_gettime", arguments, [number_type(INT32)])
        now, due = time[0] * 10**9 + time[1], session[Header.NEXT_POLL]
        with when(now >= due):
            session[Header.NEXT_POLL] = now + _NANOSECONDS_BETWEEN_POLLS
            # A run's first poll only starts the clock, so a short run never calls the watcher.
            with when(due > 0):
                type_ = ir.FunctionType.get([pointer_type()], [number_type(INT64)])
                callee = create("builtin.unrealized_conversion_cast", type_, watcher.value)
                ends = create("func.call_indirect", number_type(INT64), callee, session.start.value)
                with when(compare("!=", Number.of(ends), 0)):
                    session.post(Header.ERROR, _INTERRUPTED)


def _refuel(symbols: ModuleSymbols, record: Fields) -> None:
    session = Fields(record.pointer(Record.SESSION))
    record[Record.FUEL] = _FUEL
    with when(compare("==", record[Record.NUMBER], 0)):
        poll(session)
    with when(compare("!=", session.peek(Header.ERROR), 0)):
        arguments = [record.pointer(Record.EXIT).value, number(1, INT32).value]
        symbols.call_external("_longjmp", arguments)


def meter_loops(owner: ir.Operation, record: Fields) -> int:
    """Makes the long loops inside `owner` use fuel. Gives the count of ops that are left unpaid."""
    count = sum(len(block.operations) for region in owner.regions for block in region.blocks)
    for op in (each.operation for each in native.find_ops(owner, "scf.", _CONTROL)):
        if op.name in _CONTROL:
            count += _meter(op, record)
    return count


def _meter(op: ir.Operation, record: Fields) -> int:
    body = meter_loops(op, record)
    if op.name == "scf.if":
        return body
    if op.name == "scf.while":
        with before(op.regions[1].blocks[0].operations[0]):
            _pay(record, body)
        return 0
    start, stop = (defining_op(limit, "arith.constant") for limit in list(op.operands)[:2])
    if start and stop:
        total = (stop.attributes["value"].value - start.attributes["value"].value) * body
        if total <= _FUEL:
            return max(total, 0)
    with before(op):
        _split_into_chunks(op, record, body)
    return 0


def _split_into_chunks(op: ir.Operation, record: Fields, body: int) -> None:
    start, stop, step, *state = op.operands
    size, types = as_index(step) * max(_FUEL // body, 1), [value.type for value in state]
    operands = [start, stop, index_value(size), *state]
    chunks, (block,) = with_regions("scf.for", types, operands, [start.type, *types])
    for old, new in zip(op.results, chunks.results, strict=True):
        old.replace_all_uses_with(new)
    with inside(block):
        first, *carried = block.arguments
        length = least(size, as_index(stop) - (begin := as_index(first)))
        _pay(record, length * body)
        native.set_operands(op, [first, index_value(begin + length), step, *carried])
        op.move_before(perform("scf.yield", *op.results))


def _pay(record: Fields, ops: Operand) -> None:
    record[Record.FUEL] = left = record[Record.FUEL] - ops
    with when(left < 0):
        call_function(_REFUEL, [record.start.value])
