"""Makes one product of the dense layers that read the same data, with the ops that follow them."""

from collections.abc import Hashable, Sequence
from functools import partial

from mlir import ir

from baton.ir.dialect import Node, ops, shape_of
from baton.passes.graph.parallel import (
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
        return step.name != "nn.prelu"

    def follow(self, step: Node, operands: Sequence[ir.Value]) -> ir.Value:
        # A stack of biases is no longer a vector.
        return ops.add(*operands) if step.name == "nn.bias_add" else super().follow(step, operands)

    def separate(self, anchors: Sequence[Node], combined: ir.Value) -> list[Cut]:
        parts = ops.split(combined, indices_or_sections=len(anchors), axis=0)

        def cut(index: int) -> ir.Value:
            return ops.squeeze(ops.tuple_get_item(parts, index=index), axis=[0])

        return [partial(cut, index) for index in range(len(anchors))]


class _ToWider(ChannelCombiner):
    """Each branch is some of the units of one layer."""

    name = "nn.dense"

    def key(self, node: Node) -> Hashable:
        return shape_of(node.operands[1])[1], node.attrs.out_dtype

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        data, out_dtype = anchors[0].operands[0], anchors[0].attrs.out_dtype
        units = sum(self.widths(anchors))
        return ops.nn.dense(data, joined_weights(anchors, 0), units=units, out_dtype=out_dtype)

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        shapes = list(map(shape_of, operands))
        pairs = zip(shapes, self.widths(anchors), strict=True)
        fits = all(shape[-1:] in ((), (1,), (width,)) for shape, width in pairs)
        return fits and len({shape[:-1] for shape in shapes}) == 1

    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value:
        return super().join(anchors, list(map(_widened, operands, self.widths(anchors))))


def _widened(operand: ir.Value, width: int) -> ir.Value:
    if not (shape := shape_of(operand)):
        return ops.repeat(ops.expand_dims(operand, axis=-1), repeats=width, axis=0)
    if shape[-1] == width:
        return operand
    return ops.repeat(operand, repeats=width, axis=len(shape) - 1)


@register_pass("relay-combine-parallel-dense")
def combine_parallel_dense(
    rewriter: Rewriter, *, min_num_branches: int = 3, to_batch: bool = True
) -> None:
    """Combine the dense layers that read the same data, if there are `min-num-branches` of them.

    With `to-batch`, layers of one shape on a matrix become a batch_matmul. Without it, layers of
    any width, on data of any rank, become one wider layer.
    """
    combine_parallel(rewriter, _ToBatch() if to_batch else _ToWider(), min_num_branches)
