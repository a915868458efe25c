"""Loops over `Tensor`s."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.composing.arrays import (
    arange,
    as_tensor,
    concatenate,
    equal,
    full,
    merge_axes,
    reduce,
    reshape,
    stack,
    take,
    to_vector,
    unsqueeze,
)
from baton.ir.composing.checks import checked
from baton.ir.composing.tensor import (
    Extent,
    Tensor,
    apply,
    constant,
    current_analysis,
    is_eager,
    unpack,
)
from baton.ir.dialect import DYNAMIC, TensorSpec, build_if, build_while, ops
from baton.ir.dialect.types import to_type
from baton.support.limits import check_items


class Iteration(NamedTuple):
    proceed: Tensor
    carried: Sequence[Tensor]
    emitted: Sequence[Tensor]


type Step = Callable[[Tensor, Sequence[Tensor]], Iteration]
"""From the iteration's number and the carried values."""
type Builder = Callable[[Step, Iteration, int, Extent | None], list[Tensor]]


def to_tuple(values: Sequence[Tensor]) -> ir.Value:
    if not all(isinstance(each, Tensor) for each in values):
        raise UnsupportedError("a value whose rank, or whose presence, changes in a loop")
    return ops.tuple(*(each.value for each in values))


def row_of(x: Tensor, number: Tensor) -> Tensor:
    """What an iteration reads of `x`. A loop over no rows still needs a body with types."""
    return take(x, number, 0) if x.spec.shape[0] else full(x.extents[1:], 0, x.dtype)


def loop(
    step: Step,
    carried: Sequence[Tensor],
    limit: Extent | None,
    proceed: Tensor | None = None,
    unroll: bool = False,
    build: Builder | None = None,
) -> list[Tensor]:
    """Repeat `step` up to `limit` times. Gives the carried values, then the emitted ones stacked.

    With `unroll`, iterations are built one by one for as long as it is known that they run.
    `build` makes the loop for the others, if it carries more than tensors.
    """
    proceed = constant(True) if proceed is None else proceed
    rows: list[Sequence[Tensor]] = []
    while (
        (unroll or is_eager.get()) and proceed.array is not None and not isinstance(limit, Tensor)
    ):
        if not proceed.array or (limit is not None and len(rows) >= limit):
            if not rows and not is_eager.get():
                break
            return [*carried, *(stack(column, 0) for column in zip(*rows, strict=True))]
        if not is_eager.get():
            check_items(len(rows) + 1, "iterations to unroll")
        proceed, carried, emitted = step(constant(len(rows)), carried)
        rows.append(emitted)
    with current_analysis().in_region():
        results = (build or build_loop)(step, Iteration(proceed, carried, ()), len(rows), limit)
    for position, column in enumerate(zip(*rows, strict=True), len(carried)):
        results[position] = concatenate([stack(column, 0), results[position]], 0)
    return results


def build_loop(step: Step, start: Iteration, first: int, limit: Extent | None) -> list[Tensor]:
    """The iterations from the number `first` on, as a `relay.while`."""
    carried_specs, sample = _settle_types(step, start.carried)
    if not all(each.spec.is_static for each in sample.emitted):
        return _build_ragged_loop(step, start, first, limit, [x.spec for x in sample.emitted])
    is_counted = isinstance(limit, int) and all(
        each.array is not None and each.array for each in (start.proceed, sample.proceed)
    )
    # A counted loop fills buffers of the final size. In any other, they grow when full.
    count = max(limit - first, 0) if is_counted and isinstance(limit, int) else 0
    buffers = [full([count, *each.shape], 0, each.dtype) for each in sample.emitted]
    length = count if is_counted else DYNAMIC
    buffer_specs = [TensorSpec((length, *each.shape), each.dtype) for each in sample.emitted]
    split = 2 + len(start.carried)

    def condition(state: ir.Value) -> ir.Value:
        number, proceed = unpack(state)[:2]
        if limit is None:
            return proceed.value
        return (number < limit if is_counted else proceed & (number < limit)).value

    def append(buffer: Tensor, row: Tensor, number: Tensor) -> Tensor:
        position = number - first if first else number
        if not is_counted:
            buffer = with_room(buffer, position, unsqueeze(row, 0))
        elif not count:
            return buffer
        return apply("scatter_nd", buffer, reshape(position, [1]), row)

    def body(state: ir.Value) -> ir.Value:
        fields = unpack(state)
        number = fields[0]
        proceed, carried, emitted = step(number, fields[2:split])
        grown = [append(*pair, number) for pair in zip(fields[split:], emitted, strict=True)]
        return to_tuple([number + 1, proceed, *carried, *grown])

    head = [as_tensor(first), start.proceed]
    state_type = to_type((*(each.spec for each in head), *carried_specs, *buffer_specs))
    initial = to_tuple([*head, *start.carried, *buffers])
    final = unpack(build_while(initial, condition, body, state_type))
    filled = [x if is_counted else _first_rows(x, final[0] - first) for x in final[split:]]
    return [*final[2:split], *filled]


def with_room(buffer: Tensor, used: Tensor, rows: Tensor) -> Tensor:
    """`buffer`, or a longer one if `rows` do not fit after the used ones.

    It at least doubles, so that filling it takes linear time. What lies in the room is arbitrary.
    """
    is_full = used + rows.extent(0) > buffer.extent(0)

    def grown() -> ir.Value:
        # An empty buffer has yet to learn the extents of its rows.
        old = reshape(buffer, [buffer.extent(0), *rows.extents[1:]])
        return concatenate([old, old, rows], 0).value

    return Tensor(build_if(is_full.value, grown, lambda: buffer.value))


def _first_rows(buffer: Tensor, count: Extent) -> Tensor:
    return apply("take", buffer, arange(count), axis=0, mode="clip")


def _build_ragged_loop(
    step: Step, start: Iteration, first: int, limit: Extent | None, specs: list[TensorSpec]
) -> list[Tensor]:
    """Where the size of what is emitted depends on data, the loop carries it as a growing matrix,
    together with the shape that it has so far."""
    count = len(start.carried)

    def append(buffer: Tensor, shape: Tensor, row: Tensor, position: Tensor) -> list[Tensor]:
        is_same = reduce("all", equal(shape, to_vector([position, *row.extents])), [0])
        fits = is_same | equal(position, 0)
        position = checked(position, fits, "whose scan output changes its shape")
        elements = merge_axes(row, 0)
        buffer = with_room(buffer, position, unsqueeze(elements, 0))
        buffer = apply("scatter_nd", buffer, reshape(position, [1]), elements)
        return [buffer, to_vector([position + 1, *row.extents])]

    def collecting(number: Tensor, state: Sequence[Tensor]) -> Iteration:
        proceed, carried, emitted = step(number, state[:count])
        parts = zip(state[count::2], state[count + 1 :: 2], emitted, strict=True)
        grown = [each for part in parts for each in append(*part, number - first)]
        return Iteration(proceed, [*carried, *grown], [])

    def finish(buffer: Tensor, shape: Tensor, spec: TensorSpec) -> Tensor:
        elements = _first_rows(buffer, take(shape, 0, 0))
        return apply("dyn.reshape", elements, shape, extents=[DYNAMIC, *spec.shape])

    state = list(start.carried)
    for spec in specs:
        state += full([0, 0], 0, spec.dtype), constant([0, *(max(n, 0) for n in spec.shape)])
    results = build_loop(collecting, start._replace(carried=state), first, limit)
    return [*results[:count], *map(finish, results[count::2], results[count + 1 :: 2], specs)]


def _settle_types(step: Step, carried: Sequence[Tensor]) -> tuple[list[TensorSpec], Iteration]:
    """The types that the carried values keep, and an iteration on those types.

    Each trial is a loop that nothing uses, which whoever builds the function erases in the end.
    """
    initial = to_tuple([constant(0), *carried])
    specs = [each.spec for each in carried]
    trials = []

    def trial(state: ir.Value) -> ir.Value:
        number, *values = unpack(state)
        trials.append(step(number, values))
        to_tuple([*trials[-1].carried, *trials[-1].emitted])
        return state

    while True:
        state_type = to_type((constant(0).spec, *specs))
        build_while(initial, lambda state: constant(False).value, trial, state_type)
        wider = [common_spec(a, b.spec) for a, b in zip(specs, trials[-1].carried, strict=True)]
        if wider == specs:
            return specs, trials[-1]
        specs = wider


def common_spec(
    a: TensorSpec, b: TensorSpec, refusal: str = "a carried value that changes from {} to {}"
) -> TensorSpec:
    """The type that covers both. If there is none, `refusal` describes what has the two."""
    if (a.rank, a.dtype) != (b.rank, b.dtype):
        raise UnsupportedError(refusal.format(a, b))
    shape = tuple(x if x == y else DYNAMIC for x, y in zip(a.shape, b.shape, strict=True))
    return TensorSpec(shape, a.dtype)
