"""Computes only the rows of a tensor that are used, as when a classifier keeps one token.

A slice along one axis moves up through the ops that treat that axis's positions independently:
elementwise ops, norms along another axis, and the rows of a matrix product. An op is narrowed only
if all its users want the same slice, so nothing is computed twice.
"""

from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import Node, build, constant_value, ops, users
from baton.ir.extents import are_equal, extents_of, has_formulas, reshape, sizes_of
from baton.ir.geometry import axis_slices, slice_bounds, take_axes
from baton.ir.index import Idx, proves
from baton.passes.graph.matching import SLICES, is_pointwise, is_tensor, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_ALONG_ONE_AXIS = ("nn.layer_norm", "nn.rms_norm", "nn.softmax", "nn.log_softmax")
_PRODUCTS = ("nn.dense", "nn.block_dense", "nn.matmul")


@dataclass(frozen=True)
class _Rows:
    """`axis` counts from the end, so that it holds for an operand of any rank."""

    axis: int
    start: Idx
    count: Idx

    def cut(self, value: ir.Value) -> ir.Value:
        shape = list(extents_of(value))
        axis, stop = len(shape) + self.axis, self.start + self.count
        if all(isinstance(each, int) for each in (self.start, stop, shape[axis])):
            return ops.strided_slice(value, begin=[self.start], end=[stop], axes=[axis])
        begin: list[Idx] = [0] * len(shape)
        begin[axis], shape[axis] = self.start, self.count
        return ops.sized.slice(value, begin=begin, shape=shape, strides=[1] * len(shape))


def _cuts(node: Node) -> dict[int, tuple[Idx, Idx, int]]:
    """The start, the length and the step along each axis that `node` does not keep whole."""
    shape, attrs = extents_of(node.operands[0]), node.attrs
    if node.name == "take":
        index, (batch, axis) = constant_value(node.operands[1]), take_axes(node)
        if index is None or index.size != 1 or attrs.axis is None or batch:
            return {}
        position = int(index.flat[0])
        from_end = attrs.mode in ("error", "wrap") and position < 0
        return {axis: (position + shape[axis] if from_end else position, 1, 1)}
    if node.name == "sized.slice":
        begin, lengths = sizes_of(node.result).read(attrs.begin), extents_of(node.result)
        parts = list(zip(begin, lengths, attrs.strides, strict=True))
    else:
        slices = zip(shape, axis_slices(len(shape), attrs), strict=True)
        parts = [slice_bounds(extent, *part) for extent, part in slices]
    return {
        axis: part
        for axis, (extent, part) in enumerate(zip(shape, parts, strict=True))
        if part != (0, extent, 1) and not (extent in (0, 1) and part[1] == extent)
    }


def _rows_taken(node: Node) -> _Rows | None:
    """The rows of its first operand that `node` does nothing but pick out."""
    if node.name not in ("take", *SLICES) or not has_formulas(node.operands[0]):
        return None
    if len(cuts := _cuts(node)) != 1:
        return None
    ((axis, (start, count, step)),), shape = cuts.items(), extents_of(node.operands[0])
    is_inside = proves(0, start) and proves(start + count, shape[axis])
    # On an open axis the new slice makes the run-time check that these two would have made.
    is_checked = node.name == "sized.slice" or (node.name == "take" and node.attrs.mode == "error")
    may_check = is_checked and not isinstance(shape[axis], int)
    if not (node.name == "strided_slice" or is_inside or may_check):
        return None
    saves_work = count != 0 and not proves(shape[axis], count)
    return _Rows(axis - len(shape), start, count) if step == 1 and saves_work else None


def _row_operands(node: Node, rows: _Rows) -> list[int] | None:
    """The positions of the operands that have these rows too, if `node` can be narrowed."""
    if not all(is_tensor(x) and has_formulas(x) for x in node.operands) or node.schema.stateful:
        return None
    if is_pointwise(node):
        shapes = enumerate(map(extents_of, node.operands))
        long = {i: x[rows.axis] for i, x in shapes if len(x) >= -rows.axis and x[rows.axis] != 1}
        # An open extent that is not proved to be the result's may turn out to be 1.
        wanted = [extents_of(node.result)[rows.axis]] * len(long)
        return list(long) if are_equal(node.result, list(long.values()), wanted) else None
    if node.name in _ALONG_ONE_AXIS:
        return [0] if (node.attrs.axis - rows.axis) % node.spec.rank else None
    is_by_rows = node.name in _PRODUCTS and not getattr(node.attrs, "transpose_a", False)
    return [0] if is_by_rows and rows.axis < -1 else None


@register_pass("relay-narrow-to-slices")
def narrow_to_slices(rewriter: Rewriter) -> None:
    """Move a slice up through the ops before it, so that the rest is never computed."""
    nodes = list(rewriter.nodes())
    wishes: dict[ir.Value, list[_Rows]] = {}
    narrowed: dict[Node, tuple[_Rows, list[int]]] = {}
    for node in reversed(nodes):
        if rows := _rows_taken(node):
            wishes.setdefault(node.operands[0], []).append(rows)
        elif len(node.op.results) == 1 and len(set(wished := wishes.get(node.result, []))) == 1:
            positions = _row_operands(node, wished[0])
            if positions and len(wished) == len(users(node.result)):
                narrowed[node] = wished[0], positions
                for position in positions:
                    wishes.setdefault(node.operands[position], []).append(wished[0])

    parts: dict[ir.Value, ir.Value] = {}
    for node in nodes:
        if node in narrowed:
            rows, positions = narrowed[node]
            with rewriter.at(node):
                operands = [
                    (parts[x] if x in parts else rows.cut(x)) if position in positions else x
                    for position, x in enumerate(node.operands)
                ]
                parts[node.result] = build(node.name, *operands, **vars(node.attrs))
        elif rewriter.is_live(node) and node.operands[:1] and node.operands[0] in parts:
            with rewriter.at(node):
                part = reshape(parts[node.operands[0]], extents_of(node.result))
                rewriter.replace(node, with_type(part, node.result.type))
