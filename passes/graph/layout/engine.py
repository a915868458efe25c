"""Moves chosen ops to new layouts, and lets the ops after them follow.

The program is whole after every step: a moved op is followed by a transform back to its old layout.
A later op that can follow reads through that transform, which goes when its last user has. So those
that remain stand where two layouts meet.
"""

from collections.abc import Callable
from itertools import chain, repeat

from mlir import ir

from baton.ir.dialect import Node, build, ops, producer
from baton.ir.extents import are_equal, extents_of, has_formulas, reshape
from baton.ir.layout import Layout, spatial_axes
from baton.passes.graph.layout.call import Call
from baton.passes.graph.layout.change import Change, Plan
from baton.passes.graph.layout.rules import plan_to_follow
from baton.passes.graph.matching import (
    GENERAL_RESHAPES,
    checked_replacement,
    erasing_leftovers,
    fields_of,
    forward_literal_item,
    is_call,
    with_type,
)
from baton.passes.graph.scopes import ancestor_in, defining_block
from baton.passes.host.rewriter import Rewriter

type Chooser = Callable[[Node], Call | None]


def change_layouts(rewriter: Rewriter, choose: Chooser, *, extended: bool = False) -> int:
    """Replace each operator for which `choose` gives a call. Says how many ops were replaced.

    `extended` goes beyond Relay's rules, to move less data: more ops follow, and where operands
    disagree, the largest decides.
    """
    engine = _Engine(rewriter, extended)
    replaced = 0
    with erasing_leftovers(rewriter):
        for node in rewriter.nodes():
            if not forward_literal_item(rewriter, node) and is_call(node):
                engine.visit(node, choose)
                replaced += not rewriter.is_live(node)
    return replaced


class _Engine:
    def __init__(self, rewriter: Rewriter, extended: bool) -> None:
        self._rewriter = rewriter
        self._extended = extended
        # For each transform back to an old layout: the value before it, and how they differ.
        self._moved: dict[ir.Value, tuple[ir.Value, Change]] = {}
        self._transforms: dict[tuple[ir.Value, str, str], ir.Value] = {}

    def visit(self, node: Node, choose: Chooser) -> None:
        with self._rewriter.at(node):
            call = choose(node)
            if call and call != Call.of(node):
                plan = _plan_for_stated_layouts(Call.of(node), call)
                result = self._rebuild(node, call, plan)
                if any(plan.operands) or any(plan.results):
                    return
                node = Node(result.owner)
        changes = [self._change_of(x) for operand in node.operands for x in fields_of(operand)]
        if any(changes) and (following := plan_to_follow(node, changes, self._extended)):
            with self._rewriter.at(node):
                self._rebuild(node, Call.of(node, **following.attrs), following)
        elif self._extended and (source := _channels_last_source(node)) is not None:
            # The program's own move to channels first is one that later ops can read through.
            batch, channels, *extents = extents_of(node.result)
            space = spatial_axes(len(extents))
            change = Change(Layout.parse(f"NC{space}"), Layout.parse(f"N{space}C"))
            with self._rewriter.at(node):
                image = self._restore(reshape(source, (batch, *extents, channels)), change)
                self._rewriter.replace(node, with_type(image, node.result.type))

    def _change_of(self, tensor: ir.Value) -> Change | None:
        return self._moved[tensor][1] if tensor in self._moved else None

    def _rebuild(self, node: Node, call: Call, plan: Plan) -> ir.Value:
        wanted = chain(plan.operands, repeat(None))
        operands = []
        for operand in call.operands:
            fields = fields_of(operand)
            stored = [self._store(field, next(wanted), node) for field in fields]
            if stored != fields:
                operand = ops.tuple(*stored) if producer(operand, "tuple") else stored[0]
            operands.append(operand)
        result = build(call.name, *operands, **call.attrs)

        changes = chain(plan.results, repeat(None))
        if isinstance(result.type, ir.TupleType) and any(plan.results):
            items = [ops.tuple_get_item(result, index=i) for i in range(result.type.num_types)]
            result = ops.tuple(*map(self._restore, items, changes))
        else:
            result = self._restore(result, next(changes))
        self._rewriter.replace(node, checked_replacement(node, result))
        return result

    def _restore(self, value: ir.Value, change: Change | None) -> ir.Value:
        if not change or change.old == change.new:
            return value
        restored = _transform(value, change.new, change.old)
        self._moved[restored] = value, change
        return restored

    def _store(self, value: ir.Value, wanted: Change | None, user: Node) -> ir.Value:
        """`value` in the wanted layout, by one transform that all its users share."""
        if not wanted or wanted.old == wanted.new:
            return value
        layout = wanted.old
        if (change := self._change_of(value)) and (change := change.seen_as(wanted.old)):
            value, layout = self._moved[value][0], change.new
        if layout == wanted.new:
            return value
        key = value, str(layout), str(wanted.new)
        if key not in self._transforms or not self._rewriter.is_live(self._transforms[key].owner):
            # In the value's own block, so that users in other branches see it too.
            with ir.InsertionPoint(ancestor_in(defining_block(value), user.op)):
                self._transforms[key] = _transform(value, layout, wanted.new)
        return self._transforms[key]


def _channels_last_source(node: Node) -> ir.Value | None:
    """The tensor whose last axis `node` makes the channels of an image, as tokens become pixels."""
    transpose = producer(node.operands[0], "transpose") if node.name in GENERAL_RESHAPES else node
    if not transpose or transpose.name != "transpose" or node.spec.rank not in (4, 5):
        return None
    rank = transpose.spec.rank
    is_rotation = rank > 2 and transpose.attrs.axes == (0, rank - 1, *range(1, rank - 1))
    if not is_rotation or not has_formulas(node.result) or 0 in (shape := extents_of(node.result)):
        return None
    fits = are_equal(node.result, extents_of(transpose.result)[:2], shape[:2])
    return transpose.operands[0] if fits else None


def _transform(value: ir.Value, source: Layout, destination: Layout) -> ir.Value:
    """An operand that broadcasts may lack leading axes, which it gets first."""
    if missing := "".join(axis for axis in destination.axes if axis not in source.axes):
        value = ops.expand_dims(value, axis=0, num_newaxis=len(missing))
        source = Layout(missing + source.letters, source.blocks)
    if source == destination:
        return value
    return ops.layout_transform(value, src_layout=str(source), dst_layout=str(destination))


def _plan_for_stated_layouts(old: Call, new: Call) -> Plan:
    def change(before: str, after: str) -> Change | None:
        return Change(Layout.parse(before), Layout.parse(after)) if before != after else None

    before, after = old.stated_layouts(), new.stated_layouts()
    if not before or not after:
        return Plan([], [])
    return Plan(list(map(change, before[0], after[0])), [change(before[1], after[1])])
