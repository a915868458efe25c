"""Blocks: finding them, ordering their ops as Relay does, and moving ops between them."""

from collections.abc import Iterator

from mlir import ir

from baton.ir.dialect import Node
from baton.ir.native import native
from baton.passes.host.rewriter import Rewriter


def block_of(op: ir.Operation) -> ir.Block:
    return ir.InsertionPoint(op).block


def defining_block(value: ir.Value) -> ir.Block:
    owner = value.owner
    return owner if isinstance(owner, ir.Block) else block_of(owner.operation)


def ancestor_in(block: ir.Block, op: ir.Operation) -> ir.Operation | None:
    """`op` if it is in `block`, or else the op of `block` that holds it, within one function."""
    while op.name != "func.func":
        if block_of(op) == block:
            return op
        op = op.parent.operation
    return None


def open_blocks(rewriter: Rewriter) -> list[ir.Block]:
    """The blocks that hold the ops which a graph pass may change."""
    return list(dict.fromkeys(block_of(node.op) for node in rewriter.nodes()))


def post_order(block: ir.Block) -> list[Node]:
    """The relay ops of `block` as Relay meets them: from the result, depth first, left to right.

    Where Relay's rules say "the first", they mean this order and not the block's.
    """
    ops = [op.operation for op in block]
    producers = {result: op for op in ops for result in op.results}
    needs = {op: [producers[x] for x in _inputs(op) if x in producers] for op in ops}
    seen, order = set(), []
    needed = {each for op in ops for each in needs[op]}
    for root in (op for op in ops if op not in needed):
        stack = [(root, iter(needs[root]))]
        while stack:
            op, rest = stack[-1]
            if (child := next(rest, None)) is None:
                order.append(op)
                stack.pop()
            elif child not in seen:
                seen.add(child)
                stack.append((child, iter(needs[child])))
    return [node for node in map(Node.of, order) if node]


def _inputs(op: ir.Operation) -> Iterator[ir.Value]:
    yield from op.operands
    if len(op.regions):
        for inner in native.find_ops(op, "", []):
            yield from inner.operands


def inline_block(rewriter: Rewriter, node: Node, block: ir.Block, *arguments: ir.Value) -> None:
    """Replace `node` by the ops of `block`, which is one of its own."""
    for parameter, argument in zip(block.arguments, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *body, terminator = (op.operation for op in block)
    for op in body:
        op.move_before(node.op)
    rewriter.replace(node, *terminator.operands)
