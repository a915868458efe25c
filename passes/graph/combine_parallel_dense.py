"""Makes one product of the dense layers that read the same data, with the ops that follow them."""

from collections.abc import Hashable, Sequence
from functools import partial

from mlir import ir

from baton.ir.dialect import Node, ops, shape_of
from baton.passes.graph.parallel import (
    ALONG_AN_AXIS,
    ChannelCombiner,
    Combiner,
    Cut,
    combine_parallel,
    joined_weights,
)
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _stack(values: Sequence[ir.Value]) -> ir.Value:
    return ops.stack(ops.tuple(*values), axis=0)


class _ToBatch(Combiner):
    """Each branch is one matrix of a batch."""

    name = "nn.dense"

    def key(self, node: Node) -> Hashable | None:
        return (shape_of(node.operands[1]), node.attrs.out_dtype) if node.spec.rank == 2 else None

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        data, weights = zip(*(anchor.operands for anchor in anchors), strict=True)
        out_dtype = anchors[0].attrs.out_dtype
        return ops.nn.batch_matmul(_stack(data), _stack(weights), out_dtype=out_dtype)

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        return len(set(map(shape_of, operands))) == 1 and len(shape_of(operands[0])) <= 2

    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value:
        if missing := 2 - len(shape_of(operands[0])):
            operands = [ops.expand_dims(x, axis=0, num_newaxis=missing) for x in operands]
        return _stack(operands)

    def can_follow(self, step: Node) -> bool:
        return step.name != "nn.prelu" and super().can_follow(step)

    def follow(self, step: Node, operands: Sequence[ir.Value]) -> ir.Value:
        # A stack of biases is no longer a vector.
        return ops.add(*operands) if step.name == "nn.bias_add" else super().follow(step, operands)

    def separate(self, anchors: Sequence[Node], combined: ir.Value) -> list[Cut]:
        parts = ops.split(combined, indices_or_sections=len(anchors), axis=0)

        def cut(index: int) -> ir.Value:
            return ops.squeeze(ops.tuple_get_item(parts, index=index), axis=[0])

        return [partial(cut, index) for index in range(len(anchors))]


class _ToWider(ChannelCombiner):
    """Each branch is some units of one layer. They lie along `axis`, counted from the end."""

    name = "nn.dense"
    slices_list_all_axes = True

    def __init__(self, axis: int = -1) -> None:
        self._axis = axis

    def channel_axis(self, anchor: Node) -> int:
        return self._axis

    def widths(self, anchors: Sequence[Node]) -> list[int]:
        return [anchor.spec.shape[-1] for anchor in anchors]

    def key(self, node: Node) -> Hashable:
        return shape_of(node.operands[1])[1], node.attrs.out_dtype

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        data, out_dtype = anchors[0].operands[0], anchors[0].attrs.out_dtype
        units = sum(self.widths(anchors))
        return ops.nn.dense(data, joined_weights(anchors, 0), units=units, out_dtype=out_dtype)

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        axis = self._axis
        shapes = [(1,) * -axis + shape_of(operand) for operand in operands]
        pairs = zip(shapes, self.widths(anchors), strict=True)
        fits = all(shape[axis] in (1, width) for shape, width in pairs)
        return fits and len({(*shape[:axis], *shape[axis:][1:]) for shape in shapes}) == 1

    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value:
        return super().join(anchors, list(map(self._widened, operands, self.widths(anchors))))

    def _widened(self, operand: ir.Value, width: int) -> ir.Value:
        shape, axis = shape_of(operand), self._axis
        if (missing := -axis - len(shape)) > 0:
            operand = ops.expand_dims(operand, axis=0 if shape else -1, num_newaxis=missing)
        elif shape[axis] == width:
            return operand
        return ops.repeat(operand, repeats=width, axis=len(shape_of(operand)) + axis)

    def can_follow(self, step: Node) -> bool:
        return self._axis == -1 or step.name not in ALONG_AN_AXIS

    def after(self, step: Node) -> Combiner:
        if step.name != "expand_dims":
            return self
        rank = len(shape_of(step.operands[0]))
        is_behind_units = step.attrs.axis % (rank + 1) > rank + self._axis
        return _ToWider(self._axis - step.attrs.num_newaxis) if is_behind_units else self


@register_pass("relay-combine-parallel-dense")
def combine_parallel_dense(
    rewriter: Rewriter, *, min_num_branches: int = 3, to_batch: bool = True
) -> None:
    """Combine the dense layers that read the same data, if there are `min-num-branches` of them.

    With `to-batch`, layers of one shape on a matrix become a batch_matmul. Without it, layers of
    any width, on data of any rank, become one wider layer.
    """
    combine_parallel(rewriter, _ToBatch() if to_batch else _ToWider(), min_num_branches)
