"""Moves ops into a `relay.fused`. Which ops belong together is for the caller to say."""

from collections.abc import Callable, Sequence

from mlir import ir

from baton.ir.dialect import Node, producer
from baton.ir.dialect.node import PREFIX
from baton.passes.graph.matching import GENERATORS, RESHAPES, is_tensor
from baton.passes.host.rewriter import Rewriter

_STRUCTURE = ("constant", "tuple", "tuple_get_item")


def wrap_group(
    rewriter: Rewriter, nodes: Sequence[Node], embed: Callable[[Node], bool] | None = None
) -> Node:
    """Put `nodes` into a new `relay.fused`, which takes the place of the last.

    They come from one block, producers first, and only the last is used by other ops. Each
    distinct value from outside becomes a parameter, in the order in which `nodes` use them,
    except that the constants and generators which `embed` accepts are copied into the body.
    """
    members = [node.op for node in nodes]
    inside = {op.result for op in members}
    outside = dict.fromkeys(x for op in members for x in op.operands if x not in inside)
    constants = (producer(value, "constant", *GENERATORS) for value in outside) if embed else ()
    embedded = {each.result: each for each in constants if each and embed and embed(each)}
    inputs = [value for value in outside if value not in embedded]
    is_view = _only_reshapes([*embedded.values(), *nodes], inputs)
    attributes = {"reshape_only": ir.UnitAttr.get()} if is_view else {}

    result = members[-1].result
    with rewriter.at(members[-1], *members[:-1]):
        fused = ir.Operation.create(PREFIX + "fused", [result.type], inputs, attributes, regions=1)
        result.replace_all_uses_with(fused.result)
        body = fused.regions[0].blocks.append(*(value.type for value in inputs))
        with ir.InsertionPoint(body):
            copies = {value: constant.op.clone().result for value, constant in embedded.items()}
            terminator = ir.Operation.create(PREFIX + "yield", [], [result])

    stand_ins = copies | dict(zip(inputs, body.arguments, strict=True))
    for op in members:
        op.move_before(terminator)
        for position, operand in enumerate(list(op.operands)):
            if operand in stand_ins:
                op.operands[position] = stand_ins[operand]
    for value in embedded:
        rewriter.erase_if_unused(value)
    return Node(fused)


def _only_reshapes(nodes: Sequence[Node], inputs: Sequence[ir.Value]) -> bool:
    calls = [node.name for node in nodes if node.name not in _STRUCTURE]
    return bool(calls) and all(name in RESHAPES for name in calls) and all(map(is_tensor, inputs))
