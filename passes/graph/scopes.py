"""Blocks: finding them, ordering their ops as Relay does, and moving ops between them."""

from collections.abc import Container, Iterable, Iterator
from functools import cmp_to_key

from mlir import ir

from baton.ir.dialect import Node
from baton.ir.native import native
from baton.passes.graph.matching import with_type
from baton.passes.host.rewriter import Rewriter
from baton.support.recursion import depth_first


def block_of(op: ir.Operation) -> ir.Block:
    return ir.InsertionPoint(op).block


def defining_block(value: ir.Value) -> ir.Block:
    owner = value.owner
    return owner if isinstance(owner, ir.Block) else block_of(owner.operation)


def enclosing_blocks(op: ir.Operation) -> Iterator[ir.Block]:
    """The blocks of the function around `op`, from its own outwards."""
    return map(block_of, _ancestors(op))


def ancestor_in(block: ir.Block, op: ir.Operation) -> ir.Operation:
    """`op` if it is in `block`, or else the op of `block` that holds it."""
    return next(each for each in _ancestors(op) if block_of(each) == block)


def _ancestors(op: ir.Operation) -> Iterator[ir.Operation]:
    while op.name != "func.func":
        yield op
        op = op.parent.operation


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
    needed = {each for op in ops for each in needs[op]}
    order = depth_first((op for op in ops if op not in needed), needs.__getitem__)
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
    with rewriter.at(node):
        rewriter.replace(node, with_type(terminator.operands[0], node.result.type))


def inline_group(rewriter: Rewriter, group: Node) -> None:
    """Replace a `relay.fused` by the ops in it."""
    inline_block(rewriter, group, group.op.regions[0].blocks[0], *group.operands)


def hoisting(values: Iterable[ir.Value], point: Node, avoid: Container[Node]) -> list[Node] | None:
    """The ops that must move before `point` for `values` to be usable there, producers first.

    None if one of them is in `avoid`, or is more than plain dataflow.
    """
    block = block_of(point.op)
    found: set[Node] = set()
    pending = list(values)
    while pending:
        owner = pending.pop().owner
        if isinstance(owner, ir.Block) or block_of(owner) != block:
            continue
        if native.is_before(owner.operation, point.op) or (node := Node.of(owner)) in found:
            continue
        if not node or node in avoid or not _is_dataflow(node):
            return None
        found.add(node)
        pending += node.operands
    return in_block_order(found)


def in_block_order(nodes: Iterable[Node]) -> list[Node]:
    """`nodes`, which are distinct and in one block, in the order in which they stand."""

    def compare(a: Node, b: Node) -> int:
        return -1 if native.is_before(a.op, b.op) else 1

    return sorted(nodes, key=cmp_to_key(compare))


def _is_dataflow(node: Node) -> bool:
    return node.name == "constant" or (node.schema.operator and not node.schema.stateful)
