"""Finds scatters that replace each element of their data, in order.

That is how PyTorch exports `mask[:, :, :, :length] = values`, with a table of coordinates that is
larger than the mask. A scatter to only a part of the data stays as it is.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, constant_value, producer
from baton.ir.extents import are_equal, extents_of, has_formulas
from baton.passes.graph.matching import BROADCASTS, RESHAPES, same_extents, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _long_axes(value: ir.Value) -> list[int]:
    """Those whose extent is not 1, counted from the end."""
    extents = extents_of(value)
    return [axis for axis in range(-len(extents), 0) if extents[axis] != 1]


def _counts_along(value: ir.Value, axis: int | None) -> bool:
    """Whether each element is its own position on an axis, counted from the end, or else is 0."""
    axis = axis if axis in _long_axes(value) else None
    if (data := constant_value(value)) is not None:
        positions = 0 if axis is None else np.indices(data.shape, sparse=True)[axis]
        return bool((data == positions).all())
    node = producer(value, "sized.range", *BROADCASTS, *RESHAPES)
    if not node or not has_formulas(value):
        return False
    if node.name == "sized.range":
        return _long_axes(value) == [axis]
    source = node.operands[0]
    if not has_formulas(source):
        return False
    if axis is None:
        return _counts_along(source, None)
    pairs = [(axis, axis)]
    if node.name in RESHAPES:
        if len(_long_axes(source)) != len(_long_axes(value)):
            return False
        pairs = list(zip(_long_axes(value), _long_axes(source), strict=True))
    elif axis not in _long_axes(source):
        return False
    new, old = extents_of(value), extents_of(source)
    is_kept = are_equal(value, [new[a] for a, _ in pairs], [old[b] for _, b in pairs])
    return is_kept and _counts_along(source, dict(pairs)[axis])


def _lists_all_positions(indices: ir.Value, rank: int) -> bool:
    """Exporters join the coordinates along a last axis, and the importer moves that first."""
    if (table := constant_value(indices)) is not None:
        return np.array_equal(table, np.indices(table.shape[1:]))
    moved = producer(indices, "transpose")
    if not moved or list(moved.attrs.axes or ()) != [rank, *range(rank)]:
        return False
    joined = producer(moved.operands[0], "concatenate")
    if not joined or joined.attrs.axis not in (-1, rank):
        return False
    fields = producer(joined.operands[0], "tuple")
    if not fields or len(fields.operands) != rank:
        return False
    return all(
        extents_of(field)[-1] == 1 and _counts_along(field, axis - rank - 1)
        for axis, field in enumerate(fields.operands)
    )


def _is_overwrite(node: Node) -> bool:
    data, indices, updates = node.operands
    if node.attrs.mode != "update" or not all(map(has_formulas, node.operands)):
        return False
    shape = extents_of(data)
    fits = same_extents(data, updates) and are_equal(
        data, extents_of(indices), (len(shape), *shape)
    )
    return fits and _lists_all_positions(indices, len(shape))


@register_pass("relay-recognize-overwrite")
def recognize_overwrite(rewriter: Rewriter) -> None:
    """Replace a `scatter_nd` to every position, in order, by its updates."""
    for node in filter(_is_overwrite, rewriter.nodes("scatter_nd")):
        with rewriter.at(node):
            rewriter.replace(node, with_type(node.operands[2], node.result.type))
