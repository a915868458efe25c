"""Merges fused groups that Relay's rules keep apart, where that saves a trip through memory.

- What only rearranges a tensor joins the group that reads it, and becomes indexing there.
- Elementwise ops join a product across a reshape, and what rearranges attention's result joins it.
- A large tensor's producer joins the product that reads it row by row, so that it stays in cache.
- So it does for a reduction, a norm or a pool, and elementwise ops join a large reduction.

A group joins only its one user, so no work is done twice.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from mlir import ir

from baton.ir.dialect import Node, Pattern, dtype_of
from baton.ir.extents import are_equal, extents_of, has_formulas
from baton.ir.index import Idx, typical
from baton.ir.module import COMPILER_ATTRIBUTE
from baton.ir.target import HOST, Target
from baton.passes.graph.grouping import wrap_group
from baton.passes.graph.matching import (
    BROADCASTS,
    GENERATORS,
    PLAIN_CONVOLUTIONS,
    RESHAPES,
    SLICES,
    is_one_by_one,
    is_pointwise,
    is_tensor,
    only_user,
)
from baton.passes.graph.scopes import block_of, inline_group
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_MOVES = (*RESHAPES, "transpose", "layout_transform", "repeat", *SLICES, *BROADCASTS)
_MATRIX_PRODUCTS = ("nn.dense", "nn.matmul")
_NORMS = ("nn.layer_norm", "nn.rms_norm")
_MOST_OPS = 256

type Ops = Sequence[Node]


def _body(group: Node) -> list[Node]:
    return [Node(op) for op in group.op.regions[0].blocks[0]][:-1]


def _calls(ops: Ops) -> list[Node]:
    return [node for node in ops if node.name not in ("constant", *GENERATORS)]


def _anchors(ops: Ops) -> list[Node]:
    """The ops that need loops of their own: reductions, products and opaque ops."""
    return [
        node for node in _calls(ops) if Pattern.COMM_REDUCE <= node.schema.pattern != Pattern.TUPLE
    ]


def _only_moves(ops: Ops) -> bool:
    return all(node.name in _MOVES for node in _calls(ops))


def _has_formulas(group: Node) -> bool:
    return all(map(has_formulas, (*group.operands, group.result)))


def _size(tensor: ir.Value) -> Idx:
    return math.prod(extents_of(tensor))


def _typical_bytes(tensor: ir.Value) -> int:
    return typical(_size(tensor)) * dtype_of(tensor).itemsize


def _is_tail(first: Ops, second: Ops) -> bool:
    """Whether `second` can be the epilogue of the product or the attention in `first`."""
    anchors = _anchors(first)
    if not anchors or anchors[-1].schema.pattern != Pattern.OUT_ELEMWISE_FUSABLE:
        return False
    if anchors[-1].name == "nn.attention":
        return all(node.name in (*RESHAPES, "transpose") for node in _calls(second))
    if not all(node.name in RESHAPES or is_pointwise(node) for node in _calls(second)):
        return False
    before, after = first[-1].result, second[-1].result
    return are_equal(before, [_size(before)], [_size(after)])


def _reads_by_rows(group: Node, source: Node, room: int) -> bool:
    """Whether `group` is a product of the rows of `source` with a weight that fits `room`."""
    anchors, block = _anchors(_body(group)), group.op.regions[0].blocks[0]
    argument = block.arguments[group.operands.index(source.result)]
    if len(anchors) != 1 or not _is_by_rows(anchors[0]) or anchors[0].operands[0] != argument:
        return False
    return _typical_bytes(anchors[0].operands[1]) <= room


def _is_by_rows(node: Node) -> bool:
    """Whether it is a matrix product, or a 1x1 convolution with its channels last."""
    if node.name in PLAIN_CONVOLUTIONS:
        layouts = node.attrs.data_layout, node.attrs.out_layout or node.attrs.data_layout
        return is_one_by_one(node) and all(layout.endswith("C") for layout in layouts)
    return node.name in _MATRIX_PRODUCTS and not getattr(node.attrs, "transpose_a", False)


def _streams(first: Ops, second: Ops) -> bool:
    """Whether the two groups are one reduction, norm or pool, with only simple ops beside it."""
    anchors = _anchors([*first, *second])
    if len(anchors) != 1:
        return False
    (anchor,), is_reduction = anchors, anchors[0].schema.pattern == Pattern.COMM_REDUCE
    if _anchors(first):
        # Moves alone cost nothing in the group that reads them.
        grows = _typical_bytes(second[-1].result) > _typical_bytes(first[-1].result)
        fits, others = is_reduction and not grows and not _only_moves(second), second
    else:
        fits, others = (
            is_reduction or anchor.name in _NORMS or anchor.schema.family == "Pooling",
            first,
        )
    return fits and all(
        node.name in (*_MOVES, "take") or is_pointwise(node) for node in _calls(others)
    )


def _should_merge(first: Ops, source: Node, group: Node, target: Target) -> bool:
    second = _body(group)
    if not first or not second or len(first) + len(second) > _MOST_OPS:
        return False
    # An append is a procedure, which would leave each op that joined it a kernel of its own.
    if not is_tensor(group.result) or second[-1].name == "append":
        return False
    if _only_moves(first):
        return True
    if _is_tail(first, second):
        return True
    if target.kind != "llvm":
        return False
    room = target.cache_bytes(2) // 2
    if _typical_bytes(source.result) <= room:
        return False
    return _reads_by_rows(group, source, room) or _streams(first, second)


@register_pass("relay-merge-groups")
def merge_groups(rewriter: Rewriter, *, target: Target = HOST) -> None:
    """Merge fused groups across reshapes and transposes, and into the operands of products."""
    joining: dict[Node, list[Node]] = defaultdict(list)
    for group in rewriter.nodes("fused"):
        members = [*joining.pop(group, ()), group]
        ops = [node for member in members for node in _body(member)]
        user = only_user(group.result)
        can_merge = (
            user is not None
            and user.name == "fused"
            and not any(COMPILER_ATTRIBUTE in each.op.attributes for each in (group, user))
            and block_of(user.op) == block_of(group.op)
            and is_tensor(group.result)
            and _has_formulas(group)
            and _has_formulas(user)
            and all(node.schema.operator for node in _calls([*ops, *_body(user)]))
        )
        if user and can_merge and _should_merge(ops, group, user, target):
            joining[user] += members
        elif len(members) > 1:
            for member in members:
                inline_group(rewriter, member)
            wrap_group(rewriter, ops)
