"""Lays a decoder's cache out so that each step can extend it in place.

A tensor that grows is stored with that axis first, so its old rows are a prefix of the new tensor
and stay where they are. Its argument and its result change to that layout, `relay.append` adds the
rows, and the readers get a transpose, which ends up as indexing in their kernels.
"""

from collections.abc import Sequence
from dataclasses import replace

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, Node, TensorSpec, ops, producer, shape_of, spec_of, users
from baton.ir.dialect.types import to_type
from baton.ir.extents import extents_of, sizes_of
from baton.ir.index import Idx
from baton.ir.module import entry_function
from baton.ir.sizes import Sizes
from baton.passes.graph.cache import (
    CACHE,
    STATE,
    cache_of,
    origin_of,
    parts_of,
    ports_of,
    results_of,
    write_cache,
)
from baton.passes.graph.matching import BROADCASTS, RESHAPES, SLICES, with_type
from baton.passes.graph.returning import return_op, return_values
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.manifest import APPEND, KEEP, Carried

_VIEWS = (*RESHAPES, "transpose", *SLICES, *BROADCASTS)


def _stored(value: ir.Value, carried: Carried) -> ir.Value:
    if not carried.axis:
        return value
    return ops.transpose(value, axes=carried.stored(range(spec_of(value).rank)))


def _declared(value: ir.Value, carried: Carried) -> ir.Value:
    if not carried.axis:
        return value
    return ops.transpose(value, axes=carried.declared(range(spec_of(value).rank)))


def _check(carried: Carried, argument: ir.Value, result: ir.Value) -> None:
    if carried.axis is not None and shape_of(argument)[carried.axis] != DYNAMIC:
        raise UnsupportedError(
            f"the input {carried.input!r} cannot grow in a state, "
            f"since its axis {carried.axis} is fixed"
        )
    if carried.update != KEEP and not all(map(sizes_of(result).is_measured, extents_of(result))):
        raise UnsupportedError(
            f"the output {carried.output!r} cannot be in a state, since its shape depends on data"
        )
    join = producer(origin_of(result), "append")
    if carried.update == APPEND and join and join.operands[2:] and _readers(argument) > 1:
        raise UnsupportedError(
            f"the input {carried.input!r} cannot be in a state, "
            "since the model reads rows that it replaces"
        )


def _readers(value: ir.Value) -> int:
    nodes = list(map(Node.of, users(value)))
    same = [x for x in nodes if x and x.operands and origin_of(x.result) == origin_of(value)]
    others = [x for x in nodes if not x or (x not in same and x.name != "shape_of")]
    return len(others) + sum(_readers(each.result) for each in same)


def _empty_shape(carried: Carried, argument: ir.Value, given: list[str]) -> tuple[int | str, ...]:
    """An extent is a number, or one of the `given` sizes. It is 0 if nothing decides it."""
    sizes = sizes_of(argument)
    shape = [
        n
        if isinstance(n, int)
        else next((x for x in given if sizes.are_equal(sizes.values[x], n)), 0)
        for n in extents_of(argument)
    ]
    if carried.axis is not None:
        shape[carried.axis] = 0
    return tuple(carried.stored(shape))


def _equate_lengths(function: func.FuncOp, sizes: Sizes, cache: Sequence[Carried]) -> None:
    """Tensors that grow alike stay equally long. Knowing that, layers share masks and kernels."""
    inputs, outputs = ports_of(function)
    names = dict(zip(inputs, sizes.inputs, strict=True))
    first_by_growth: dict[Idx, str] = {}
    sizes.may_guard = True
    for each in cache:
        if each.update == APPEND and each.axis is not None:
            old, new = (
                extents_of(x)[each.axis] for x in (inputs[each.input], outputs[each.output])
            )
            first = first_by_growth.setdefault(new - old, name := str(names[each.input][each.axis]))
            with ir.Location.unknown():
                sizes.equate_namesakes(sizes.values[first], sizes.values[name])


def _append(rewriter: Rewriter, join: Node, argument: ir.Value, carried: Carried) -> ir.Value:
    """Replaces `join`, and gives the tensor that is stored."""
    with rewriter.at(join):
        _, *parts = parts_of(join)
        rows = ops.concatenate(ops.tuple(*parts), axis=carried.axis) if parts[1:] else parts[0]
        operands = [rows]
        for starts in join.operands[2:]:
            lacking = join.spec.rank - spec_of(starts).rank
            operands.append(
                ops.expand_dims(starts, axis=0, num_newaxis=lacking) if lacking else starts
            )
        stored = ops.append(argument, *(_stored(each, carried) for each in operands))
        join.result.replace_all_uses_with(with_type(_declared(stored, carried), join.result.type))
    return stored


def _store_argument(function: func.FuncOp, argument: ir.Value, carried: Carried) -> None:
    spec, uses = spec_of(argument), [(use.owner, use.operand_number) for use in argument.uses]
    argument.set_type(to_type(TensorSpec(tuple(carried.stored(spec.shape)), spec.dtype)))
    if uses:
        with ir.InsertionPoint.at_block_begin(function.entry_block):
            declared = _declared(argument, carried)
        for user, position in uses:
            user.operands[position] = declared


@register_pass("relay-carry-state")
def carry_state(rewriter: Rewriter) -> None:
    """Give the entry's cache the layout of a state, and append to it with `relay.append`."""
    function = entry_function(rewriter.root)
    if STATE in function.attributes:
        return
    cache, (inputs, outputs) = cache_of(function), ports_of(function)
    if not (sizes := Sizes.of(function)):
        raise UnsupportedError("a state needs the cache's axes to be open, but all are fixed")
    named = dict(zip(inputs, sizes.inputs, strict=True))
    held = {each.input for each in cache}
    given = [n for name in named if name not in held for n in named[name] if isinstance(n, str)]
    # Extents are read first, since the arguments' types are about to change.
    for each in cache:
        _check(each, inputs[each.input], outputs[each.output])
    cache = [replace(x, empty=_empty_shape(x, inputs[x.input], given)) for x in cache]
    origins = {each: origin_of(outputs[each.output]) for each in cache}
    _equate_lengths(function, sizes, cache)

    stored: dict[str, ir.Value] = {}
    for each, origin in origins.items():
        _store_argument(function, argument := inputs[each.input], each)
        named[each.input] = tuple(each.stored(named[each.input]))
        if each.update == APPEND:
            stored[each.output] = _append(rewriter, Node(origin.owner), argument, each)
    outputs = ports_of(function)[1]
    with rewriter.at(return_op(function)):
        for each in cache:
            if origins[each] == inputs[each.input]:
                stored[each.output] = origins[each]
            elif each.update != APPEND:
                stored[each.output] = _stored(outputs[each.output], each)
    return_values(rewriter, function, [*(outputs | stored).values()])
    for origin in origins.values():
        rewriter.erase_if_unused(origin)
    sizes.inputs = list(named.values())
    sizes.store(function)
    write_cache(function, STATE, cache)
    if CACHE in function.attributes:
        del function.attributes[CACHE]


@register_pass("relay-unshare-state-views")
def unshare_state_views(rewriter: Rewriter) -> None:
    """Give each reader of a state its own transposes and reshapes, so that none is stored."""
    for function in rewriter.functions():
        if STATE in function.attributes:
            appended = [x for x in results_of(function) if producer(x, "append")]
            for value in (*appended, *(x.owner.operands[0] for x in appended)):
                _unshare(value)


def _unshare(value: ir.Value) -> None:
    for view in (x for x in map(Node.of, dict.fromkeys(users(value))) if x and x.name in _VIEWS):
        _unshare(view.result)
        for user, position in [(use.owner, use.operand_number) for use in view.result.uses][1:]:
            with ir.InsertionPoint(view.op):
                user.operands[position] = view.op.clone().result
