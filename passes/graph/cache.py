"""Finds a decoder's cache: the outputs that its caller gives back as inputs of the next run.

Names play no part. An output is in the cache if it is an input with rows appended, or an input as
it is. For a decoder that has a branch for its first step, `pair_branches` finds the rest.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import Node, captured_values, dtype_of, producer, shape_of, users
from baton.ir.extents import extents_of
from baton.ir.module import input_names, output_names
from baton.passes.graph.matching import RESHAPES, is_tensor, same_extents
from baton.passes.graph.returning import return_op
from baton.runtime.manifest import APPEND, FILL, KEEP, Carried

CACHE = "relay.cache"
"""On a function: its cache, where the function alone does not show it."""

STATE = "relay.state"
"""On a function: its cache, once that has the layout of a state."""

_IDENTITIES = ("copy", "coerce", "cast", "concatenate", *RESHAPES)
_PRODUCTS = ("nn.dense", "nn.block_dense", "nn.matmul", "nn.batch_matmul", "nn.attention")


def write_cache(function: func.FuncOp, key: str, cache: Sequence[Carried]) -> None:
    def attribute(value: object) -> ir.Attribute:
        if isinstance(value, tuple):
            return ir.ArrayAttr.get(list(map(attribute, value)))
        if isinstance(value, dict):
            return ir.DictAttr.get({k: attribute(x) for k, x in value.items() if x is not None})
        if isinstance(value, str):
            return ir.StringAttr.get(value)
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)

    function.attributes[key] = attribute(tuple(map(asdict, cache)))


def cache_of(function: func.FuncOp) -> list[Carried]:
    """The function's cache. Raises an `UnsupportedError` if it has none."""
    if not all(map(is_tensor, (*function.arguments, *results_of(function)))):
        raise UnsupportedError("a model with a cache must take and give only tensors, not tuples")
    cache = _read_cache(function) if CACHE in function.attributes else _find_cache(function)
    if not cache:
        raise UnsupportedError(
            "the model has no cache: no output is an input, with or without rows appended to it"
        )
    return cache


def results_of(function: func.FuncOp) -> list[ir.Value]:
    return list(return_op(function).operands)


def ports_of(function: func.FuncOp) -> tuple[dict[str, ir.Value], dict[str, ir.Value]]:
    """The inputs and the outputs, by name."""
    return (
        dict(zip(input_names(function), function.arguments, strict=True)),
        dict(zip(output_names(function), results_of(function), strict=True)),
    )


def parts_of(join: Node) -> list[ir.Value]:
    """What an `append` or a `concatenate` joins, without the parts that are always empty."""
    if join.name == "append":
        return join.operands[:2]
    fields = producer(join.operands[0], "tuple")
    return [x for x in fields.operands if shape_of(x)[join.attrs.axis]] if fields else []


def origin_of(value: ir.Value) -> ir.Value:
    """`value`, before any ops that change nothing."""
    while node := producer(value, *_IDENTITIES):
        sources = parts_of(node) if node.name == "concatenate" else node.operands
        if len(sources) != 1 or not is_tensor(source := sources[0]):
            break
        if dtype_of(source) != dtype_of(value) or not same_extents(source, value):
            break
        value = source
    return value


def _read_cache(function: func.FuncOp) -> list[Carried]:
    inputs, outputs = ports_of(function)
    try:
        stored = function.attributes[CACHE]
        cache = [
            Carried(
                **{
                    key: each[key].value
                    for key in ("input", "output", "update", "axis")
                    if key in each
                }
            )
            for each in stored
        ]
    except (AttributeError, TypeError):
        raise ModelError(f"{CACHE} is malformed") from None
    if any(each.input not in inputs or each.output not in outputs for each in cache):
        raise ModelError(f"{CACHE} names a tensor that the function lacks")
    return cache


def _find_cache(function: func.FuncOp) -> list[Carried]:
    inputs, outputs = ports_of(function)
    free = {value: name for name, value in inputs.items()}
    appended, kept = [], []
    for name, result in outputs.items():
        join = producer(origin_of(result), "append", "concatenate")
        if join and len(parts := parts_of(join)) > 1 and (first := origin_of(parts[0])) in free:
            appended.append(
                Carried(free.pop(first), name, APPEND, join.attrs.axis % join.spec.rank)
            )
    for name, result in outputs.items():
        if (source := origin_of(result)) in free:
            kept.append(Carried(free.pop(source), name, KEEP))
    return appended + kept


def pair_branches(first: func.FuncOp, second: func.FuncOp) -> None:
    """Marks the cache in the two branches of one decoder, which have the same inputs and outputs.

    What one branch appends to or keeps, the other fills. An empty output stands for an input that
    is kept, such as an encoder's keys, and the other branch computes that tensor as this output.
    """
    found = [_find_cache(first), _find_cache(second)]
    for own, function, other in zip(found, (first, second), (second, first), strict=True):
        if any(each.update == APPEND for each in own):
            own += list(_pair_empty_outputs(function, other, own))
    pairs = {(x.input, x.output): replace(x, update=FILL) for own in found for x in own}
    layouts = {(x.input, x.output, x.axis) for own in found for x in own}
    if not len(layouts) == len({name for name, _ in pairs}) == len({name for _, name in pairs}):
        raise UnsupportedError("the model's two branches differ in how they use its cache")
    for own, function in zip(found, (first, second), strict=True):
        with function.context:
            write_cache(
                function, CACHE, [*(pairs | {(x.input, x.output): x for x in own}).values()]
            )


def _pair_empty_outputs(
    later: func.FuncOp, first: func.FuncOp, known: Sequence[Carried]
) -> Iterator[Carried]:
    """Pairs each empty output of `later` with the input that it stands for.

    Both branches end alike, so a tensor is recognised by how many matrix products follow it.
    """
    (inputs, outputs), (unread, computed) = ports_of(later), ports_of(first)
    depths, first_depths = _depths(later), _depths(first)
    taken = {each.input for each in known}
    candidates = defaultdict(list)
    for name, value in inputs.items():
        if name not in taken and users(value) and not users(unread[name]):
            candidates[depths[value], dtype_of(value), len(shape_of(value))].append(name)
    for name, value in computed.items():
        if 0 not in extents_of(outputs[name]) or 0 in extents_of(value):
            continue
        key = first_depths[_before_moves(value)], dtype_of(value), len(shape_of(value))
        if len(found := candidates.pop(key, [])) != 1:
            raise UnsupportedError(f"cannot tell which input the output {name!r} is given back as")
        yield Carried(found[0], name, KEEP)


def _before_moves(value: ir.Value) -> ir.Value:
    """An exporter may give a product another transpose of the keys than the one that it returns."""
    while node := producer(value := origin_of(value), "transpose", *RESHAPES):
        value = node.operands[0]
    return value


def _depths(function: func.FuncOp) -> dict[ir.Value, int]:
    """The most matrix products on a path from each value to the outputs."""
    depths: dict[ir.Value, int] = defaultdict(int)
    for op in reversed([each.operation for each in function.entry_block]):
        if not (node := Node.of(op)) or node.name == "shape_of":
            continue
        after = max((depths[result] for result in op.results), default=0)
        for position, value in enumerate([*op.operands, *captured_values(op)]):
            # Attention's queries and keys meet two products, and its values one.
            own = (node.name in _PRODUCTS) + (node.name == "nn.attention" and position < 2)
            depths[value] = max(depths[value], after + own)
    return depths
