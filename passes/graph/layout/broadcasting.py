"""How ops that broadcast follow a change of layout."""

from collections.abc import Sequence

from mlir import ir

from baton.ir.dialect import DYNAMIC, Shape, shape_of
from baton.passes.graph.layout.change import Change, Plan, sublayout


def follow_pointwise(operands: Sequence[ir.Value], change: Change, leader: int) -> Plan | None:
    """Every operand but a scalar takes the layout of the one at `leader`."""
    shapes = [shape_of(operand) for operand in operands]
    wanted = [
        change if position == leader else broadcast_change(shape, shapes[leader], change)
        for position, shape in enumerate(shapes)
    ]
    if any(shape and not each for shape, each in zip(shapes, wanted, strict=True)):
        return None
    return Plan(wanted, [change])


def broadcast_change(shape: Shape, leader_shape: Shape, change: Change) -> Change | None:
    """The change after which `shape` still broadcasts against the leader, if there is one."""
    if not shape:
        return None
    letters = change.old.letters[-len(shape) :]
    stored = dict(zip(letters, shape, strict=True))
    leader = dict(zip(change.old.letters, leader_shape, strict=True))

    units = ""
    for axis in {*change.old.blocks, *change.new.blocks}:
        parts = [letter for letter in (axis, axis.lower()) if letter in leader]
        mine, theirs = [stored.get(part, 1) for part in parts], [leader[part] for part in parts]
        if set(mine) == {1}:
            units += axis
        elif mine != theirs or DYNAMIC in mine:
            return None
    if any(letter.upper() not in letters for letter in letters):
        return None
    shrunk = change.with_unit_extents(units)
    return Change(sublayout(shrunk.old, letters), shrunk.new)
