"""Turns a function that only calls itself in tail position into a `relay.while`.

Its body is a tree of branches whose leaves either call it again or leave. The loop's condition,
its step and what follows it are each a copy of that tree, which keeps the leaves that it needs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import build_if, build_while, ops
from baton.passes.host.rewriter import Rewriter
from baton.passes.language.copying import Copier, coerced, holds_function, ops_of

_DEEPEST = 64


@dataclass
class _Tree:
    """A block. It ends in one of the `calls`, in a branch that leads to some, or in neither."""

    ops: list[ir.Operation]  # as they were before the loop was built among them
    calls: list[ir.Operation]
    sides: list["_Tree"]

    @property
    def can_leave(self) -> bool:
        return not self.calls or any(side.can_leave for side in self.sides)


def _tree(block: ir.Block, mentions: Sequence[ir.Operation], depth: int = 0) -> _Tree:
    *body, terminator = own = ops_of(block)
    if not body or list(body[-1].results) != list(terminator.operands) or depth > _DEEPEST:
        return _Tree(own, [], [])
    if body[-1].name in ("relay.call", "func.call") and body[-1] in mentions:
        return _Tree(own, body[-1:], [])
    regions = body[-1].regions if body[-1].name == "relay.if" else ()
    sides = [_tree(region.blocks[0], mentions, depth + 1) for region in regions]
    calls = [call for side in sides for call in side.calls]
    return _Tree(own, calls, sides if calls else [])


def _copy(
    tree: _Tree,
    copier: Copier,
    is_needed: Callable[[_Tree], object],
    finish: Callable[[_Tree, Copier], ir.Value],
) -> ir.Value:
    if not tree.sides:
        return finish(tree, copier)
    *prefix, choice, _ = tree.ops
    copier.copy(prefix)
    needed = [side for side in tree.sides if is_needed(side)]
    if len(needed) == 1:
        return _copy(needed[0], copier, is_needed, finish)
    return build_if(
        copier[choice.operands[0]],
        lambda: _copy(needed[0], copier, is_needed, finish),
        lambda: _copy(needed[1], copier, is_needed, finish),
    )


def _test(tree: _Tree, copier: Copier) -> ir.Value:
    """Whether the function calls itself again."""
    if not (tree.calls and tree.can_leave):
        return ops.constant(bool(tree.calls))
    *prefix, choice, _ = tree.ops
    copier.copy(prefix)
    taken, other = tree.sides
    condition = copier[choice.operands[0]]
    if not any(side.calls and side.can_leave for side in tree.sides):
        return condition if taken.calls else ops.logical_not(condition)
    return build_if(condition, lambda: _test(taken, copier), lambda: _test(other, copier))


def _next_state(leaf: _Tree, copier: Copier) -> ir.Value:
    *prefix, call, _ = leaf.ops
    copier.copy(prefix)
    return ops.tuple(*(copier[each] for each in list(call.operands)[call.name == "relay.call" :]))


def _result(leaf: _Tree, copier: Copier) -> ir.Value:
    *body, terminator = leaf.ops
    copier.copy(body)
    return copier[terminator.operands[0]]


def make_loop(
    rewriter: Rewriter,
    block: ir.Block,
    params: Sequence[ir.Value],
    mentions: Sequence[ir.Operation],
) -> None:
    """Change the body of a function, if its `mentions` of itself are all such calls."""
    if not mentions or any(holds_function(each.type) for each in params):
        return
    tree = _tree(block, mentions)
    if len(tree.calls) != len(mentions) or not tree.can_leave:
        return

    def enter(state: ir.Value) -> Copier:
        return Copier(params, [ops.tuple_get_item(state, index=i) for i in range(len(params))])

    choice = ops_of(block)[-2]
    with rewriter.at(choice):
        last = build_while(
            ops.tuple(*params),
            lambda state: _test(tree, enter(state)),
            lambda state: _copy(tree, enter(state), lambda side: side.calls, _next_state),
        )
        result = _copy(tree, enter(last), lambda side: side.can_leave, _result)
        rewriter.replace(choice, coerced(result, choice.result.type))
