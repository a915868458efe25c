"""Makes a kernel's long loops use fuel, so that a run can end in the middle of a job.

Fuel is counted in ops. A thread that runs out, every few milliseconds, calls `baton_refuel`, which
looks for Ctrl-C and does not return if the run has failed.

A long loop pays in each iteration. If its body is short, it is split into chunks that pay instead.
"""

import math

from mlir import ir

from baton.ir.index import least
from baton.ir.native import native
from baton.passes.codegen.cpu.services import call_runtime
from baton.passes.codegen.cpu.session import Fields, Record
from baton.passes.codegen.emit import Operand, when
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.control import Trips
from baton.passes.codegen.emit.scope import before, inside, perform, with_regions

_MOST_OPS_IN_CHUNK = 1 << 22

_OPS_THAT_HIDE_PAYING = 400

_CONTROL = ["scf.for", "scf.while", "scf.if"]


def meter_loops(owner: ir.Operation, record: Fields, trips: Trips) -> int:
    """Makes the long loops inside `owner` use fuel. Gives the count of ops that are left unpaid."""
    count = sum(len(block.operations) for region in owner.regions for block in region.blocks)
    for op in (each.operation for each in native.find_ops(owner, "scf.", _CONTROL)):
        if op.name in _CONTROL:
            count += _meter(op, record, trips)
    return count


def _meter(op: ir.Operation, record: Fields, trips: Trips) -> int:
    body = meter_loops(op, record, trips)
    if op.name == "scf.if":
        return body
    if (total := trips.get(op, math.inf) * body) <= _MOST_OPS_IN_CHUNK:
        return max(int(total), 0)
    if op.name == "scf.while" or body >= _OPS_THAT_HIDE_PAYING:
        with before(op.regions[len(op.regions) - 1].blocks[0].operations[0]):
            _pay(record, body)
    else:
        with before(op):
            _split_into_chunks(op, record, body)
    return 0


def _split_into_chunks(op: ir.Operation, record: Fields, body: int) -> None:
    start, stop, step, *state = op.operands
    size = as_index(step) * max(_MOST_OPS_IN_CHUNK // body, 1)
    types = [value.type for value in state]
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
        call_runtime("baton_refuel", record)
