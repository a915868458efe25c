"""Builds a `relay.if` whose sides may give sequences, or tensors of different ranks."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.checks import assume_as_hinted
from baton.frontend.onnx.values import Either, Value, alternatives, decide, tensors_of, with_tensors
from baton.ir.composing.arrays import full
from baton.ir.composing.checks import checked
from baton.ir.composing.liveness import must_run
from baton.ir.composing.loops import to_tuple
from baton.ir.composing.tensor import Tensor, current_analysis, current_sizes, unpack
from baton.ir.dialect import build_if

type Branch = Callable[[], Sequence[Value]]

# A node is compiled for each alternative of its operands.
_MOST_ALTERNATIVES = 16


def branch(
    condition: Tensor, if_true: Branch, if_false: Branch, choice: object = None
) -> Sequence[Value]:
    """Builds both sides under `condition`, and gives their joint results.

    A side that does not fit the inputs' shapes fails only the runs that take it. Decoders that hold
    a version with a cache and one without rely on that. If the branch is built to read an `Either`,
    `choice` is that value's choice.
    """
    if condition.array is not None:
        return if_true() if condition.array else if_false()
    (first, second), tensors = _try_both(condition, if_true, if_false)
    if isinstance(first, ModelError):
        if isinstance(second, ModelError):
            raise first
        return _only(if_false, ~condition, first)
    if isinstance(second, ModelError):
        return _only(if_true, condition, second)
    if len(first) != len(second):
        raise ModelError(f"its branches have {len(first)} and {len(second)} results")
    are_joined = [_can_join(a, b, choice is not None) for a, b in zip(first, second, strict=True)]
    if tensors is not None and all(are_joined):
        fields = iter(tensors)
        return [with_tensors(value, fields) for value in first]
    if choice is None and (is_true := assume_as_hinted(condition)) is not None:
        return if_true() if is_true else if_false()
    if any(len(alternatives(each)) >= _MOST_ALTERNATIVES for each in (*first, *second)):
        raise UnsupportedError(f"a value with over {_MOST_ALTERNATIVES} ways to get its rank")
    samples = list(zip(first, second, are_joined, strict=True))
    return _build_apart(condition, if_true, if_false, samples, choice or object())


def join(value: Value, convert: Callable[[Value], Value]) -> Value:
    """One value in place of an `Either`. `convert` gives all its alternatives the same form."""
    if not isinstance(value, Either):
        return convert(value)
    results: list[Value] = []

    def side(is_true: bool) -> ir.Value:
        with current_analysis().in_region():
            results.append(join(decide(value, value.choice, is_true), convert))
            return to_tuple(tensors_of(results[-1]))

    joint = build_if(value.condition.value, lambda: side(True), lambda: side(False))
    return with_tensors(results[0], iter(unpack(joint)))


def at_one_rank(value: Any, rank: int | None = None) -> Any:
    """Reduces an `Either` to its first alternative of this rank, since a loop's types are fixed.

    Without a `rank`, any will do. A run that takes another alternative fails. So in a model with
    open axes the value stays as it is: that model can still be compiled for each shape.
    """
    if not isinstance(value, Either) or current_sizes().symbols:
        return value
    for side, is_taken in (value.if_true, value.condition), (value.if_false, ~value.condition):
        if isinstance(found := at_one_rank(side, rank), Tensor) and rank in (None, found.rank):
            must_run(checked(is_taken, is_taken, "whose rank changes in a loop"))
            return found
    return value


def _try_both(
    condition: Tensor, if_true: Branch, if_false: Branch
) -> tuple[list[Sequence[Value] | ModelError], list[Tensor] | None]:
    """Gives each side's values or its error, and the `if`'s tensors if types agree."""
    outcomes: list[Sequence[Value] | ModelError] = []

    def attempt(fill: Branch) -> ir.Value:
        try:
            with current_analysis().in_region():
                values = fill()
                result = to_tuple([x for value in values for x in tensors_of(value)])
        except ModelError as error:
            outcomes.append(error)
            return to_tuple([])
        outcomes.append(values)
        return result

    with contextlib.suppress(ModelError):
        result = build_if(condition.value, lambda: attempt(if_true), lambda: attempt(if_false))
        return outcomes, unpack(result)
    if len(outcomes) < 2:
        raise ModelError(f"its condition is {condition.spec}")
    return outcomes, None


def _only(fill: Branch, is_taken: Tensor, cause: ModelError) -> list[Value]:
    """Builds the one side that fits, with a run-time check that it is the side taken."""
    with current_analysis().in_region():
        results = fill()
    problem = f"whose branch does not fit these shapes ({cause})"
    if not all(isinstance(x, Tensor) and x.spec.is_static and x.spec.size for x in results):
        # An empty result has no element whose reading could fail.
        must_run(checked(is_taken, is_taken, problem))
    return [checked(x, is_taken, problem) if isinstance(x, Tensor) else x for x in results]


def _can_join(a: Value, b: Value, keeps_shapes: bool) -> bool:
    """Whether one type covers both values.

    With `keeps_shapes`, vectors that may be shapes stay apart, since a length may decide a rank.
    """
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_can_join, a, b, [keeps_shapes] * len(a)))
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return a is b is None
    if a.dtype != b.dtype:
        raise UnsupportedError(f"branches that give {a.dtype} and {b.dtype}")
    if keeps_shapes and a.rank <= 1 and a.dtype.kind in "bi":
        is_known = a.is_folded or b.is_folded
        if is_known or (a.spec != b.spec and a.spec.is_static and b.spec.is_static):
            return False
    return a.rank == b.rank


def _build_apart(
    condition: Tensor,
    if_true: Branch,
    if_false: Branch,
    samples: Sequence[tuple[Value, Value, bool]],
    choice: object,
) -> list[Value]:
    """Builds a branch, some of whose results become an `Either`.

    `samples` has each result as an earlier try of the two sides gave it, and whether the two join.
    Where they do not, each side gives its own tensors, and stand-ins for those of the other.
    """

    def side(fill: Branch, is_true: bool) -> ir.Value:
        tensors = []
        with current_analysis().in_region():
            for value, (first, second, is_joined) in zip(fill(), samples, strict=True):
                other = [] if is_joined else tensors_of(second if is_true else first)
                own, stand_ins = tensors_of(value), [*map(_stand_in, other)]
                tensors += own + stand_ins if is_true else stand_ins + own
            return to_tuple(tensors)

    result = build_if(condition.value, lambda: side(if_true, True), lambda: side(if_false, False))
    fields = iter(unpack(result))

    def alternative(sample: Value) -> Value:
        # What is known needs no op, and can go on folding.
        pairs = [(each, next(fields)) for each in tensors_of(sample)]
        for tensor, field in pairs:
            field.formulas = tensor.formulas
        return with_tensors(sample, (x if x.is_folded else field for x, field in pairs))

    return [
        with_tensors(first, fields)
        if is_joined
        else Either(choice, condition, alternative(first), alternative(second))
        for first, second, is_joined in samples
    ]


def _stand_in(like: Tensor) -> Tensor:
    return full([max(extent, 0) for extent in like.spec.shape], 0, like.dtype)
