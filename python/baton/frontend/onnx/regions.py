"""Branches and loops over the importer's tensors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.arrays import (
    as_tensor,
    concatenate,
    full,
    merge_axes,
    reshape,
    stack,
    take,
    to_vector,
    unsqueeze,
)
from baton.frontend.onnx.tensor import Extent, Tensor, apply, constant, unpack
from baton.ir.dialect import DYNAMIC, TensorSpec, build_if, build_while, ops
from baton.ir.dialect.types import to_type
from baton.limits import check_items


class Iteration(NamedTuple):
    proceed: Tensor
    carried: Sequence[Tensor]
    emitted: Sequence[Tensor]


type Branch = Callable[[], Sequence[Tensor]]
type Step = Callable[[Tensor, Sequence[Tensor]], Iteration]
"""From the iteration's number and the carried values."""


def _pack(values: Sequence[Tensor]) -> ir.Value:
    if not all(isinstance(each, Tensor) for each in values):
        raise UnsupportedError("a sequence or an optional value that depends on run-time control")
    return ops.tuple(*(each.value for each in values))


def branch(condition: Tensor, if_true: Branch, if_false: Branch, label: str) -> Sequence[Tensor]:
    """A branch that does not fit these shapes is an error only of a run that takes it.

    Decoders that hold a version with a cache and one without rely on that.
    """
    if condition.array is not None:
        return if_true() if condition.array else if_false()
    sound, failures = [], []

    def attempt(fill: Branch) -> ir.Value:
        try:
            sound.append(_pack(fill()))
        except ModelError as error:
            failures.append((fill, error))
            return _pack([])
        return sound[-1]

    try:
        result = build_if(condition.value, lambda: attempt(if_true), lambda: attempt(if_false))
    except ModelError:
        if not failures:
            raise UnsupportedError("branches whose results differ in rank or type") from None
    if not failures:
        return unpack(result)
    failed, cause = failures[0]
    if not sound:
        raise cause
    results = if_false() if failed is if_true else if_true()
    with ir.Location.name(f"{label}, whose branch does not fit these shapes ({cause})"):
        is_taken = as_tensor(condition if failed is if_true else ~condition)
        return [take(unsqueeze(each, 0), is_taken, 0) for each in results]


def row_of(x: Tensor, number: Tensor) -> Tensor:
    """What an iteration reads of `x`. A loop over no rows still needs a body with types."""
    return take(x, number, 0) if x.spec.shape[0] else full(x.extents[1:], 0, x.dtype)


def loop(
    step: Step,
    carried: Sequence[Tensor],
    limit: Extent | None,
    proceed: Tensor | None = None,
    unroll: bool = False,
) -> list[Tensor]:
    """Repeat `step` up to `limit` times. Gives the carried values, then the emitted ones stacked.

    With `unroll`, iterations are built one by one for as long as it is known that they run.
    """
    proceed = constant(True) if proceed is None else proceed
    rows: list[Sequence[Tensor]] = []
    while unroll and proceed.array is not None and not isinstance(limit, Tensor):
        if not proceed.array or (limit is not None and len(rows) >= limit):
            if not rows:
                break
            return [*carried, *(stack(column, 0) for column in zip(*rows, strict=True))]
        check_items(len(rows) + 1, "iterations to unroll")
        proceed, carried, emitted = step(constant(len(rows)), carried)
        rows.append(emitted)
    results = _build_loop(step, Iteration(proceed, carried, ()), len(rows), limit)
    for position, column in enumerate(zip(*rows, strict=True), len(carried)):
        results[position] = concatenate([stack(column, 0), results[position]], 0)
    return results


def _build_loop(step: Step, start: Iteration, first: int, limit: Extent | None) -> list[Tensor]:
    carried_specs, sample = _settle_types(step, start.carried)
    if not all(each.spec.is_static for each in sample.emitted):
        return _build_ragged_loop(step, start, first, limit, [x.spec for x in sample.emitted])
    is_counted = isinstance(limit, int) and all(
        each.array is not None and each.array for each in (start.proceed, sample.proceed)
    )
    # A counted loop fills buffers of the final size. In any other, the results grow.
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
        if not count:
            return buffer if is_counted else concatenate([buffer, unsqueeze(row, 0)], 0)
        return apply("scatter_nd", buffer, reshape(number - first if first else number, [1]), row)

    def body(state: ir.Value) -> ir.Value:
        fields = unpack(state)
        number = fields[0]
        proceed, carried, emitted = step(number, fields[2:split])
        grown = [append(*pair, number) for pair in zip(fields[split:], emitted, strict=True)]
        return _pack([number + 1, proceed, *carried, *grown])

    head = [as_tensor(first), start.proceed]
    state_type = to_type((*(each.spec for each in head), *carried_specs, *buffer_specs))
    initial = _pack([*head, *start.carried, *buffers])
    return unpack(build_while(initial, condition, body, state_type))[2:]


def _build_ragged_loop(
    step: Step, start: Iteration, first: int, limit: Extent | None, specs: list[TensorSpec]
) -> list[Tensor]:
    """Where the size of what is emitted depends on data, the loop carries it as a growing vector,
    together with the shape that it has at the end."""
    count = len(start.carried)

    def collecting(number: Tensor, state: Sequence[Tensor]) -> Iteration:
        proceed, carried, emitted = step(number, state[:count])
        pairs = zip(state[count : count + len(specs)], emitted, strict=True)
        vectors = [concatenate([vector, merge_axes(row, 0)], 0) for vector, row in pairs]
        shapes = [to_vector([number + 1 - first, *row.extents]) for row in emitted]
        return Iteration(proceed, [*carried, *vectors, *shapes], [])

    vectors = [full([0], 0, spec.dtype) for spec in specs]
    shapes = [constant([0, *(max(extent, 0) for extent in spec.shape)]) for spec in specs]
    start = start._replace(carried=[*start.carried, *vectors, *shapes])
    results = _build_loop(collecting, start, first, limit)
    return results[:count] + [
        apply("dyn.reshape", vector, shape, extents=[DYNAMIC, *spec.shape])
        for vector, shape, spec in zip(results[count:], results[-len(specs) :], specs, strict=False)
    ]


def _settle_types(step: Step, carried: Sequence[Tensor]) -> tuple[list[TensorSpec], Iteration]:
    """The types that the carried values keep, and an iteration on those types.

    Each trial is a loop that nothing uses, so the import ends by erasing it.
    """
    initial = _pack([constant(0), *carried])
    specs = [each.spec for each in carried]
    trials = []

    def trial(state: ir.Value) -> ir.Value:
        number, *values = unpack(state)
        trials.append(step(number, values))
        _pack([*trials[-1].carried, *trials[-1].emitted])
        return state

    while True:
        state_type = to_type((constant(0).spec, *specs))
        build_while(initial, lambda state: constant(False).value, trial, state_type)
        wider = [_join(a, b.spec) for a, b in zip(specs, trials[-1].carried, strict=True)]
        if wider == specs:
            return specs, trials[-1]
        specs = wider


def _join(a: TensorSpec, b: TensorSpec) -> TensorSpec:
    if (a.rank, a.dtype) != (b.rank, b.dtype):
        raise UnsupportedError(f"a carried value that changes from {a} to {b}")
    shape = tuple(x if x == y else DYNAMIC for x, y in zip(a.shape, b.shape, strict=True))
    return TensorSpec(shape, a.dtype)
