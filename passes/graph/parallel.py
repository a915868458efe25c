"""The engine that makes one large op of several that read the same data.

The elementwise ops after them are merged too, step by step, for as long as all branches agree.
A `Combiner` says which ops can go together, and how their tensors are joined and cut apart again.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
from mlir import ir

from baton.errors import OptionError
from baton.ir.dialect import Node, build, constant_value, ops, shape_of, spec_of, users
from baton.passes.graph.matching import is_pointwise, with_type
from baton.passes.graph.scopes import block_of, hoisting, in_block_order, open_blocks, post_order
from baton.passes.host.rewriter import Rewriter

# They take a vector along one axis. If that is the last, it broadcasts as any other operand.
ALONG_AN_AXIS = ("nn.bias_add", "nn.prelu")
_NOT_CALLS = ("relay.tuple", "relay.var", "relay.let", "relay.yield", "func.return")

type Cut = Callable[[], ir.Value]
"""Builds the ops that take one branch's result out of the combined one."""


class Combiner(ABC):
    """The rules for combining one kind of op. Each list has an entry for each branch."""

    name: str
    most_branches = sys.maxsize

    optional_steps: tuple[tuple[str, float], ...] = ()
    """Ops with a constant along the last axis that are merged even if only some branches have them,
    each with the value that changes nothing in the others."""

    @abstractmethod
    def key(self, node: Node) -> Hashable | None:
        """Ops on the same data can be combined if their keys are equal, and not None."""

    @abstractmethod
    def combine(self, anchors: Sequence[Node]) -> ir.Value: ...

    @abstractmethod
    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        """Whether a merged step can take these as one operand."""

    @abstractmethod
    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value: ...

    @abstractmethod
    def separate(self, anchors: Sequence[Node], combined: ir.Value) -> list[Cut]:
        """Builds what the branches share, and leaves each one's own ops to its cut."""

    def can_follow(self, step: Node) -> bool:
        return step.name != "expand_dims"

    def after(self, step: Node) -> "Combiner":
        """The combiner for the steps after this one, which may have moved the branches' axis."""
        return self

    def follow(self, step: Node, operands: Sequence[ir.Value]) -> ir.Value:
        return build(step.name, *operands, **vars(step.attrs))


class ChannelCombiner(Combiner):
    """Lays the branches side by side along their results' channel axis."""

    slices_list_all_axes = False
    """Whether a slice's bounds list every axis. Otherwise they stop at the channel axis."""

    def channel_axis(self, anchor: Node) -> int:
        """Counted from the end, so that it holds for operands of any rank."""
        return -1

    def widths(self, anchors: Sequence[Node]) -> list[int]:
        return [anchor.spec.shape[self.channel_axis(anchor)] for anchor in anchors]

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        axis, shapes = self.channel_axis(anchors[0]), list(map(shape_of, operands))
        if any(len(shape) < -axis for shape in shapes):
            return False
        others = {(*shape[:axis], *shape[axis:][1:]) for shape in shapes}
        return len(others) == 1 and [shape[axis] for shape in shapes] == self.widths(anchors)

    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value:
        axis = len(shape_of(operands[0])) + self.channel_axis(anchors[0])
        return ops.concatenate(ops.tuple(*operands), axis=axis)

    def separate(self, anchors: Sequence[Node], combined: ir.Value) -> list[Cut]:
        axis, widths = self.channel_axis(anchors[0]), self.widths(anchors)
        before = len(shape_of(combined)) + axis
        after = -1 - axis if self.slices_list_all_axes else 0
        return [
            partial(
                ops.strided_slice,
                combined,
                begin=[*[0] * before, offset, *[0] * after],
                end=[*[-1] * before, width, *[-1] * after],
                strides=[1] * (before + 1 + after),
                slice_mode="size",
            )
            for offset, width in zip(accumulate(widths, initial=0), widths, strict=False)
        ]


def joined_weights(anchors: Sequence[Node], axis: int) -> ir.Value:
    return ops.concatenate(ops.tuple(*(anchor.operands[1] for anchor in anchors)), axis=axis)


def combine_parallel(rewriter: Rewriter, combiner: Combiner, min_num_branches: int) -> None:
    if min_num_branches < 0:
        raise OptionError(f"min-num-branches must not be negative, but is {min_num_branches}")
    for block in open_blocks(rewriter):
        groups = defaultdict(list)
        for node in post_order(block):
            has_weight = node.name == combiner.name and spec_of(node.operands[1]).is_static
            if has_weight and (key := combiner.key(node)) is not None:
                groups[node.operands[0], node.operands[1].type.element_type, key].append(node)
        for group in groups.values():
            # Dead ops go with the group that they feed.
            anchors = _independent(list(filter(rewriter.is_live, group)))
            if max(min_num_branches, 2) <= len(anchors) <= combiner.most_branches:
                _combine(rewriter, combiner, anchors)


def _independent(group: Sequence[Node]) -> list[Node]:
    """The ops of the group whose weights can be computed before any op of the group."""
    first = in_block_order(group)[:1]
    return [x for x in group if hoisting(x.operands, first[0], set(group)) is not None]


def _combine(rewriter: Rewriter, combiner: Combiner, anchors: Sequence[Node]) -> None:
    point, merged = in_block_order(anchors)[0], set(anchors)

    def hoist(values: Sequence[ir.Value]) -> bool:
        moving = hoisting(values, point, merged)
        for node in moving or ():
            node.op.move_before(point.op)
        return moving is not None

    hoist([anchor.operands[1] for anchor in anchors])
    with rewriter.at(point, *anchors):
        combined = combiner.combine(anchors)

    ends = anchors
    while found := _next_steps(ends):
        steps, position = found
        columns = dict(enumerate(zip(*(step.operands for step in steps), strict=True)))
        del columns[position]
        if not combiner.can_follow(steps[0]):
            break
        if not all(_can_join(combiner, anchors, column) for column in columns.values()):
            break
        if not hoist([value for column in columns.values() for value in column]):
            break
        with ir.InsertionPoint(point.op), ir.Location.fused([x.op.location for x in steps]):
            operands = [combiner.join(anchors, column) for column in columns.values()]
            operands.insert(position, combined)
            combined = combiner.follow(steps[0], operands)
        merged.update(ends := steps)
        combiner = combiner.after(steps[0])

    for name, neutral in combiner.optional_steps:
        followed, vectors = zip(*(_optional_step(x, name, neutral) for x in ends), strict=True)
        if steps := [step for step, end in zip(followed, ends, strict=True) if step is not end]:
            with rewriter.at(point, *steps):
                combined = build(name, combined, ops.constant(np.concatenate(vectors)))
            ends = followed

    with rewriter.at(point, *anchors):
        cuts = combiner.separate(anchors, combined)
    parts = []
    for end, cut in zip(ends, cuts, strict=True):
        # A part stands for the end of its own branch, whichever branch the point is in.
        with ir.InsertionPoint(point.op), end.op.location:
            parts.append(with_type(cut(), end.result.type))
    for end, part in zip(ends, parts, strict=True):
        rewriter.replace(end, part)


def _optional_step(end: Node, name: str, neutral: float) -> tuple[Node, np.ndarray]:
    """The op `name` after a branch's end and its constant, or else the end and neutral values."""
    step, width = _next_step(end), end.spec.shape[-1]
    if step and step.name == name and step.spec == end.spec:
        other = constant_value(step.operands[1 - step.operands.index(end.result)])
        if other is not None and math.prod(other.shape[:-1]) == 1:
            return step, np.broadcast_to(other.reshape(-1), width)
    return end, np.full(width, neutral, end.spec.dtype)


def _can_join(combiner: Combiner, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
    specs = [spec_of(operand) for operand in operands]
    is_alike = len({(spec.dtype, spec.rank) for spec in specs}) == 1
    return is_alike and all(x.is_static for x in specs) and combiner.can_join(anchors, operands)


def _next_steps(ends: Sequence[Node]) -> tuple[list[Node], int] | None:
    """The op after each branch's end and the operand that it takes it as, if all are alike."""
    steps = [step for step in map(_next_step, ends) if step]
    if len(steps) != len(ends):
        return None
    forms = {
        (step.name, repr(step.attrs), step.operands.index(end.result))
        for step, end in zip(steps, ends, strict=True)
    }
    return (steps, forms.pop()[-1]) if len(forms) == 1 else None


def _next_step(end: Node) -> Node | None:
    calls = [user for user in users(end.result) if user.name not in _NOT_CALLS]
    step = Node.of(calls[0]) if len(calls) == 1 else None
    if not step or block_of(step.op) != block_of(end.op):
        return None
    if step.name in ALONG_AN_AXIS:
        is_last_axis = step.attrs.axis in (-1, step.spec.rank - 1)
        return step if is_last_axis and step.operands[0] == end.result else None
    is_elementwise = is_pointwise(step) and not step.name.endswith("_like")
    return step if is_elementwise or step.name == "expand_dims" else None
