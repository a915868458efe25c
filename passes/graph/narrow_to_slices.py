"""Computes only the rows of a tensor that are used, as when a classifier keeps one token.

A slice along one axis moves up through the ops that treat that axis's positions independently:
elementwise ops, norms along another axis, and the rows of a matrix product. An op is narrowed only
if all its users want the same slice, so nothing is computed twice.
"""

from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import Node, build, constant_value, ops, shape_of, spec_of, users
from baton.ir.geometry import slice_ranges, take_axes
from baton.passes.graph.matching import is_pointwise, is_tensor
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_ALONG_ONE_AXIS = ("nn.layer_norm", "nn.rms_norm", "nn.softmax", "nn.log_softmax")
_PRODUCTS = ("nn.dense", "nn.matmul")


@dataclass(frozen=True)
class _Rows:
    """`axis` counts from the end, so that it holds for an operand of any rank."""

    axis: int
    start: int
    stop: int

    def cut(self, value: ir.Value) -> ir.Value:
        axis = len(shape_of(value)) + self.axis
        return ops.strided_slice(value, begin=[self.start], end=[self.stop], axes=[axis])


def _rows_taken(node: Node) -> _Rows | None:
    """The rows of its first operand that `node` does nothing but pick out."""
    if node.name not in ("take", "strided_slice") or not spec_of(node.operands[0]).is_static:
        return None
    shape = shape_of(node.operands[0])
    if node.name == "take":
        index, (batch, axis) = constant_value(node.operands[1]), take_axes(node)
        if index is None or index.size != 1 or node.attrs.axis is None or batch:
            return None
        cuts = {axis: range(int(index.flat[0]), int(index.flat[0]) + 1)}
        if node.attrs.mode in ("error", "wrap") and cuts[axis].start < 0:
            cuts = {axis: range(cuts[axis].start + shape[axis], cuts[axis].stop + shape[axis])}
    else:
        ranges = enumerate(slice_ranges(shape, node.attrs))
        cuts = {axis: kept for axis, kept in ranges if kept != range(shape[axis])}
    if len(cuts) != 1:
        return None
    ((axis, kept),) = cuts.items()
    is_run = kept.step == 1 and 0 <= kept.start < kept.stop <= shape[axis]
    return (
        _Rows(axis - len(shape), kept.start, kept.stop)
        if is_run and len(kept) < shape[axis]
        else None
    )


def _row_operands(node: Node, rows: _Rows) -> list[int] | None:
    """The positions of the operands that have these rows too, if `node` can be narrowed."""
    if (
        not all(is_tensor(x) and spec_of(x).is_static for x in node.operands)
        or node.schema.stateful
    ):
        return None
    if is_pointwise(node):
        extent = node.spec.shape[rows.axis]
        shapes = enumerate(map(shape_of, node.operands))
        return [i for i, shape in shapes if len(shape) >= -rows.axis and shape[rows.axis] == extent]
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
                rewriter.replace(
                    node,
                    ops.reshape(parts[node.operands[0]], newshape=node.spec.shape, allowzero=True),
                )
