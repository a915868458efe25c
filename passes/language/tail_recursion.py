"""Turns a function that ends in `if (c) { itself(...) } else { ... }` into a `relay.while`."""

from collections.abc import Sequence

from mlir import ir

from baton.ir.dialect import build_while, ops
from baton.passes.host.rewriter import Rewriter
from baton.passes.language.copying import Copier, coerced, holds_function, ops_of


def make_loop(
    rewriter: Rewriter,
    block: ir.Block,
    params: Sequence[ir.Value],
    mentions: Sequence[ir.Operation],
) -> None:
    """Change the body of a function, if its `mentions` of itself are just such a call."""
    choice = _last_op(block, "relay.if")
    if choice is None or len(mentions) != 1 or any(holds_function(each.type) for each in params):
        return
    branches = [region.blocks[0] for region in choice.regions]
    repeats = [_last_op(each, "relay.call", "func.call") is mentions[0] for each in branches]
    if not any(repeats):
        return
    again, leave = branches if repeats[0] else reversed(branches)
    prefix, call = ops_of(block)[:-2], mentions[0]

    def enter(state: ir.Value) -> Copier:
        fields = [ops.tuple_get_item(state, index=index) for index in range(len(params))]
        copier = Copier(params, fields)
        copier.copy(prefix)
        return copier

    def condition(state: ir.Value) -> ir.Value:
        chosen = enter(state)[choice.operands[0]]
        return chosen if repeats[0] else ops.logical_not(chosen)

    def step(state: ir.Value) -> ir.Value:
        copier = enter(state)
        copier.copy(ops_of(again)[:-2])
        arguments = list(call.operands)[call.name == "relay.call" :]
        return ops.tuple(*(copier[each] for each in arguments))

    with rewriter.at(choice):
        [result] = enter(build_while(ops.tuple(*params), condition, step)).copy_block(leave)
        rewriter.replace(choice, coerced(result, choice.result.type))


def _last_op(block: ir.Block, *names: str) -> ir.Operation | None:
    """The op before the terminator, if it has one of `names` and gives the block's result."""
    *body, terminator = ops_of(block)
    if body and body[-1].name in names and list(body[-1].results) == list(terminator.operands):
        return body[-1]
    return None
