"""How slices follow a change of layout."""

from typing import NamedTuple

from baton.ir.dialect import DYNAMIC, Node, shape_of
from baton.passes.graph.layout.change import Change, Plan

_FAR = 2**63 - 1


class _Bounds(NamedTuple):
    begin: int
    end: int
    stride: int


def follow_slice(node: Node, change: Change) -> Plan | None:
    attrs, shape = node.attrs, shape_of(node.operands[0])
    by_size = attrs.slice_mode == "size"
    count = max(len(attrs.begin), len(attrs.end), len(attrs.strides))
    axes = range(count) if attrs.axes is None else attrs.axes

    bounds = {}
    for entry, axis in enumerate(axes):
        letter, extent = change.old.letters[axis], shape[axis]
        given = _given_bounds(node, entry, extent)
        if letter.upper() in change.old.blocks:
            return None
        if block := change.block(axis):
            if not (in_blocks := _in_blocks(given, extent, block, by_size)):
                return None
            given = in_blocks
        bounds[letter] = given

    moved = [change.position(axis) for axis in axes]
    keeps_order = attrs.axes is not None or moved == list(axes)
    if keeps_order:
        columns = list(bounds.values())
    elif DYNAMIC in shape and (change.old.blocks or change.new.blocks):
        return None
    else:
        stored = change.new.shape(change.old.extents(shape))
        columns = [
            bounds.get(letter) or _everything(extent, by_size)
            for letter, extent in zip(change.new.letters, stored, strict=True)
        ]
    changed = {
        "begin": [each.begin for each in columns],
        "end": [each.end for each in columns],
        "strides": attrs.strides if keeps_order else [each.stride for each in columns],
        "axes": None if attrs.axes is None else moved,
    }
    return Plan([change], [change], changed)


def follow_sized_slice(node: Node, change: Change) -> Plan | None:
    if change.old.blocks or change.new.blocks:
        return None
    order = [change.old.letters.index(letter) for letter in change.new.letters]
    changed = {
        name: [entries[axis] for axis in order] for name, entries in vars(node.attrs).items()
    }
    return Plan([change], [change], changed)


def _everything(extent: int, by_size: bool) -> _Bounds:
    return _Bounds(0, -1 if by_size else _FAR if extent == DYNAMIC else extent, 1)


def _given_bounds(node: Node, entry: int, extent: int) -> _Bounds:
    """One entry of the attributes' lists, with what is left out filled in."""
    attrs = node.attrs
    by_size = attrs.slice_mode == "size"
    begins, ends, strides = (dict(enumerate(x)) for x in (attrs.begin, attrs.end, attrs.strides))
    stride = 1 if by_size else strides.get(entry, 1)
    default = _everything(extent, by_size) if stride > 0 else _Bounds(-1, -_FAR, stride)
    return _Bounds(begins.get(entry, default.begin), ends.get(entry, default.end), stride)


def _in_blocks(bounds: _Bounds, extent: int, block: int, by_size: bool) -> _Bounds | None:
    """The same slice counted in blocks, if it takes whole ones."""
    if extent == DYNAMIC or bounds.stride != 1:
        return None
    begin, end, _ = slice(bounds.begin, None if by_size else bounds.end).indices(extent)
    if by_size and bounds.end >= 0:
        end = min(end, begin + bounds.end)
    if begin % block or end % block:
        return None
    return _Bounds(begin // block, (end - begin if by_size else end) // block, 1)
