"""How each op follows its operands into a new layout. An op without a rule gets the old one back.

A rule gives None where it would cut through a block.
"""

from collections.abc import Callable, Sequence

from mlir import ir

from baton.ir.dialect import DYNAMIC, SCHEMAS, Node, Pattern, producer, shape_of
from baton.ir.geometry import reduced_axes
from baton.ir.layout import Layout
from baton.passes.graph.layout.broadcasting import follow_pointwise
from baton.passes.graph.layout.change import Change, Plan
from baton.passes.graph.layout.qnn import (
    QNN_BINARY_OPS,
    QNN_CONVERSIONS,
    follow_binary,
    follow_conversion,
)
from baton.passes.graph.layout.slices import follow_sized_slice, follow_slice
from baton.passes.graph.matching import is_pointwise, is_tensor

type Rule = Callable[[Node, Change], Plan | None]

_ON_REGIONS = ("image.crop_and_resize", "vision.roi_align", "vision.roi_pool")
_IN_TWO_LAYOUTS = (*_ON_REGIONS, "nn.depth_to_space", "nn.space_to_depth")


def plan_to_follow(node: Node, changes: Sequence[Change | None], extended: bool) -> Plan | None:
    """`changes` says how each of the tensors that `node` takes is stored now."""
    if is_pointwise(node):
        leader = _leader(node.operands, changes, extended)
        change = changes[leader]
        return follow_pointwise(node.operands, change, leader) if change else None
    if node.name in QNN_BINARY_OPS:
        leader = _leader(node.operands[:2], changes, extended)
        change = changes[leader]
        return follow_binary(node, change, leader) if change else None
    if node.name in ("concatenate", "qnn.concatenate"):
        return _concatenate(node, changes, extended)
    rule = _RULES.get(node.name) or (_EXTENDED_RULES.get(node.name) if extended else None)
    if not rule or not changes[0] or not is_tensor(node.operands[0]):
        return None
    if extended and _would_scatter_rows(node, changes[0]):
        return None
    return rule(node, changes[0])


def _would_scatter_rows(node: Node, change: Change) -> bool:
    """Whether the op works on contiguous rows, and would lose that. Its kernel is fast on those."""
    if node.name not in ("nn.layer_norm", "nn.l2_normalize", "topk"):
        return False
    axes = [node.attrs.axis] if isinstance(node.attrs.axis, int) else node.attrs.axis or ()
    letters = [change.old.letters[axis] for axis in axes]
    return change.old.letters[-1] in letters and change.new.letters[-1] not in letters


def _leader(tensors: Sequence[ir.Value], changes: Sequence[Change | None], extended: bool) -> int:
    """The first of the highest rank or, if `extended`, the largest; a moved one on a tie."""

    def weight(position: int) -> tuple[int, ...]:
        shape = shape_of(tensors[position])
        if not extended:
            return (len(shape),)
        return len(shape), -shape.count(1), changes[position] is not None

    return max(range(len(tensors)), key=weight)


def _whole_axis(change: Change, axis: int) -> bool:
    """Whether the old layout stores `axis` in one piece."""
    return change.old.letters[axis].upper() not in change.old.blocks


def _unchanged(node: Node, change: Change) -> Plan:
    return Plan([change], [change, change])


def _image(node: Node, change: Change) -> Plan | None:
    """Ops with a `layout` attribute. An `out_layout` means that the layout was chosen."""
    seen = change.seen_as(Layout.parse(node.attrs.layout))
    if not seen or vars(node.attrs).get("out_layout") or set(seen.new.blocks) - set("NC"):
        return None
    if node.name in _IN_TWO_LAYOUTS and str(seen.new) not in ("NCHW", "NHWC"):
        return None
    return Plan([seen], [seen], {"layout": str(seen.new)})


def _along_axis(node: Node, change: Change) -> Plan | None:
    """Ops that treat one axis specially, and all others alike."""
    axis = node.attrs.axis
    if not change.keeps_whole(axis):
        return None
    return Plan([change], [change], {"axis": change.position(axis)})


def _topk(node: Node, change: Change) -> Plan | None:
    plan = _along_axis(node, change)
    return Plan([change], [change, change], plan.attrs) if plan else None


def _l2_normalize(node: Node, change: Change) -> Plan | None:
    if node.attrs.axis is None:
        return _unchanged(node, change)
    if not all(_whole_axis(change, axis) for axis in node.attrs.axis):
        return None
    named, letters = (change.old.letters[axis] for axis in node.attrs.axis), change.new.letters
    axes = [letters.index(x) for axis in named for x in (axis, axis.lower()) if x in letters]
    return Plan([change], [change], {"axis": axes})


def _instance_norm(node: Node, change: Change) -> Plan | None:
    keeps_batch = change.keeps_whole(0) and change.position(0) == 0
    return _along_axis(node, change) if keeps_batch else None


def _take(node: Node, change: Change) -> Plan | None:
    keeps_rank = node.attrs.axis is not None and len(shape_of(node.operands[1])) == 1
    return _along_axis(node, change) if keeps_rank and not node.attrs.batch_dims else None


def _concatenate(node: Node, changes: Sequence[Change | None], extended: bool) -> Plan | None:
    literal = producer(node.operands[0], "tuple")
    if not literal or not any(changes := changes[: len(literal.operands)]):
        return None
    agreed = all(each == changes[0] for each in changes)
    change = next(filter(None, changes)) if agreed or extended else None
    axis = node.attrs.axis
    if not change or not _whole_axis(change, axis):
        return None
    extents = [shape_of(field)[axis] for field in literal.operands]
    if (block := change.block(axis)) and any(x == DYNAMIC or x % block for x in extents):
        return None
    return Plan([change] * len(extents), [change], {"axis": change.position(axis)})


def _split(node: Node, change: Change) -> Plan | None:
    axis, cuts = node.attrs.axis, node.attrs.indices_or_sections
    if not _whole_axis(change, axis):
        return None
    if block := change.block(axis):
        extent = shape_of(node.operands[0])[axis]
        bounds = [extent // cuts] if isinstance(cuts, int) else cuts
        if extent == DYNAMIC or any(bound % block for bound in bounds):
            return None
        cuts = cuts if isinstance(cuts, int) else [cut // block for cut in cuts]
    attrs = {"axis": change.position(axis), "indices_or_sections": cuts}
    return Plan([change], [change] * node.result.type.num_types, attrs)


def _pad(node: Node, change: Change) -> Plan | None:
    widths = dict(zip(change.old.letters, node.attrs.pad_width, strict=True))
    padded = {letter.upper() for letter, pair in widths.items() if any(pair)}
    if padded & {*change.old.blocks, *change.new.blocks}:
        return None
    pad_width = [widths.get(letter, (0, 0)) for letter in change.new.letters]
    return Plan([change], [change], {"pad_width": pad_width})


def _slice_like(node: Node, change: Change) -> Plan | None:
    """The tensor that gives the extents must have its axes in the same order as the data."""
    if change.old.blocks or change.new.blocks or len(shape_of(node.operands[1])) != node.spec.rank:
        return None
    axes = node.attrs.axes and list(map(change.position, node.attrs.axes))
    return Plan([change, change], [change], {"axes": axes})


def _squeeze(node: Node, change: Change) -> Plan | None:
    shape, axes = shape_of(node.operands[0]), node.attrs.axis
    if axes is None:
        axes = [axis for axis, extent in enumerate(shape) if extent == 1]
    if not all(map(change.keeps_whole, axes)):
        return None
    dropped = "".join(change.old.letters[axis] for axis in axes)
    return Plan([change], [change.without(dropped)], {"axis": sorted(map(change.position, axes))})


def _transpose(node: Node, change: Change) -> Plan | None:
    """It takes the change into its own permutation, so its result is stored as before."""
    if change.old.blocks or change.new.blocks:
        return None
    axes = node.attrs.axes or reversed(range(node.spec.rank))
    return Plan([change], [], {"axes": [change.position(axis) for axis in axes]})


def _reduction(node: Node, change: Change) -> Plan | None:
    letters = "".join(change.old.letters[axis] for axis in reduced_axes(node))
    axes = letters.upper()

    def covering(layout: Layout) -> str:
        return "".join(letter for letter in layout.letters if letter.upper() in axes)

    if covering(change.old) != letters:
        return None
    # A position is counted through the reduced axes in the order in which they are stored.
    has_blocks = set(axes) & {*change.old.blocks, *change.new.blocks}
    if node.name in ("argmax", "argmin") and (has_blocks or covering(change.new) != letters):
        return None

    kept = change.with_unit_extents(axes)
    is_reduced = [letter.upper() in axes for letter in change.new.letters]
    named = [axis for axis, reduced in enumerate(is_reduced) if reduced != node.attrs.exclude]
    attrs = {} if node.attrs.axis is None else {"axis": named}
    return Plan([change, kept], [kept if node.attrs.keepdims else change.without(axes)], attrs)


def _is_image_op(name: str) -> bool:
    kinds = ("pool", "upsampling", "resize")
    is_resampling = "layout" in SCHEMAS[name].attributes and any(kind in name for kind in kinds)
    return is_resampling or name in _IN_TWO_LAYOUTS


def _is_reduction(name: str) -> bool:
    schema = SCHEMAS[name]
    return schema.pattern == Pattern.COMM_REDUCE and "exclude" in schema.attributes


IMAGE_OPS = tuple(filter(_is_image_op, SCHEMAS))

_RULES: dict[str, Rule] = {
    **{name: _image for name in IMAGE_OPS if name not in _ON_REGIONS},
    **dict.fromkeys(QNN_CONVERSIONS, follow_conversion),
    **dict.fromkeys(filter(_is_reduction, SCHEMAS), _reduction),
    "annotation.cast_hint": _unchanged,
    "annotation.checkpoint": _unchanged,
    "annotation.stop_fusion": _unchanged,
    "device_copy": _unchanged,
    "nn.batch_norm": _along_axis,
    "nn.dropout": _unchanged,
    "nn.instance_norm": _instance_norm,
    "nn.l2_normalize": _l2_normalize,
    "nn.layer_norm": _along_axis,
    "nn.lrn": _along_axis,
    "nn.mirror_pad": _pad,
    "nn.pad": _pad,
    "on_device": _unchanged,
    "sized.slice": follow_sized_slice,
    "slice_like": _slice_like,
    "split": _split,
    "squeeze": _squeeze,
    "strided_slice": follow_slice,
    "topk": _topk,
    "transpose": _transpose,
}

# Relay has no rule for these.
_EXTENDED_RULES: dict[str, Rule] = {
    **dict.fromkeys(_ON_REGIONS, _image),
    "nn.bias_add": _along_axis,
    "nn.prelu": _along_axis,
    "repeat": _along_axis,
    "reverse": _along_axis,
    "take": _take,
}
