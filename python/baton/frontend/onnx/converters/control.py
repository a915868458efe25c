"""If, Loop and Scan."""

import functools
import math
from collections.abc import Sequence

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.branches import at_one_rank, branch
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.sequences import build_sequence_loop
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.values import Value
from baton.ir.composing import arrays
from baton.ir.composing.arrays import scalar
from baton.ir.composing.loops import Iteration, loop, row_of
from baton.ir.composing.tensor import Extent, Tensor, constant

# Unrolling a short loop lets its iteration number fold into static shapes.
_MOST_UNROLLED_NODES = 512
# Short loops inside each other multiply.
_MOST_NESTED_NODES = 32 * _MOST_UNROLLED_NODES


@converter("If")
def convert_if(call: Call, condition: Tensor) -> tuple[Value, ...]:
    if_true, if_false = (
        functools.partial(call.run, call.attrs[name], []) for name in ("then_branch", "else_branch")
    )
    return tuple(branch(scalar(condition), if_true, if_false))


@converter("Loop")
def convert_loop(
    call: Call, trips: Tensor | None = None, condition: Tensor | None = None, *initial: Tensor
) -> tuple[Tensor, ...]:
    body = call.attrs["body"]

    def step(number: Tensor, carried: Sequence[Tensor]) -> Iteration:
        # Each of these is a scalar or a vector of one element, as the body declares it.
        pairs = zip((number, constant(True)), body.input_ranks, strict=False)
        head = [arrays.unsqueeze(x, 0) if rank else x for x, rank in pairs]
        proceed, *results = call.run(body, [*head, *carried], number)
        kept = [
            at_one_rank(new, old.rank) if isinstance(old, Tensor) and number.array is None else new
            for old, new in zip(carried, results, strict=False)
        ]
        return Iteration(scalar(proceed), kept, [*map(at_one_rank, results[len(carried) :])])

    limit = None if trips is None else arrays.to_extents(trips)[0]
    proceed = None if condition is None else scalar(condition)
    importer, outer = call.scope.importer, call.scope.importer.copies
    size = limit * (len(body.nodes) + 1) if isinstance(limit, int) else math.inf
    is_short = size <= _MOST_UNROLLED_NODES and outer * size <= _MOST_NESTED_NODES
    # An optional value may become present only from one unrolled iteration to the next.
    has_optionals = isinstance(limit, int) and any(each is None for each in initial)
    importer.copies *= max(limit, 1) if is_short and isinstance(limit, int) else 1
    try:
        unroll = is_short or has_optionals
        return tuple(loop(step, initial, limit, proceed, unroll, build_sequence_loop))
    finally:
        importer.copies = outer


def _count_states(call: Call, operands: Sequence[Tensor]) -> int:
    if not 0 < (scanned := call.attrs["num_scan_inputs"]) <= len(operands):
        raise ModelError(f"num_scan_inputs is {scanned}, but it has {len(operands)} inputs")
    return len(operands) - scanned


def _scan(call: Call, states: Sequence[Tensor], inputs: list[Tensor], *row: Tensor) -> list[Tensor]:
    """Along the first axis of each input and output. `row` is that of an enclosing batch."""
    flags = call.attrs.get("scan_input_directions") or call.attrs.get("directions")
    backward = flags or [0] * len(inputs)
    inputs = [arrays.flip(x, 0) if flag else x for x, flag in zip(inputs, backward, strict=True)]

    def step(number: Tensor, carried: Sequence[Tensor]) -> Iteration:
        slices = [row_of(each, number) for each in inputs]
        results = call.run(call.attrs["body"], [*carried, *slices], *row, number)
        return Iteration(constant(True), results[: len(carried)], results[len(carried) :])

    length: Extent = inputs[0].extent(0)
    return loop(step, states, length, unroll=length == 1)


@converter("Scan", since=9)
def scan(call: Call, *operands: Tensor) -> tuple[Tensor, ...]:
    count = _count_states(call, operands)
    input_axes = call.attrs.get("scan_input_axes") or [0] * (len(operands) - count)
    pairs = zip(operands[count:], input_axes, strict=True)
    results = _scan(call, operands[:count], [arrays.move_axis(x, axis, 0) for x, axis in pairs])
    zeros = [0] * (len(results) - count)
    axes, backward = (call.attrs.get(f"scan_output_{x}") or zeros for x in ("axes", "directions"))
    outputs = [
        arrays.move_axis(arrays.flip(x, 0) if flag else x, 0, axis)
        for x, axis, flag in zip(results[count:], axes, backward, strict=True)
    ]
    return *results[:count], *outputs


@converter("Scan", since=8, note="at opset 8, no `sequence_lens`")
def batched_scan(call: Call, lengths: Tensor | None, *operands: Tensor) -> tuple[Tensor, ...]:
    if lengths is not None:
        raise UnsupportedError("the input sequence_lens")
    count = _count_states(call, operands)

    def step(number: Tensor, carried: Sequence[Tensor]) -> Iteration:
        sample = [row_of(each, number) for each in operands]
        return Iteration(constant(True), [], _scan(call, sample[:count], sample[count:], number))

    batch = operands[0].extent(0)
    return tuple(loop(step, [], batch, unroll=batch == 1))
