"""Folds a per-channel multiply into the weights of the convolution or dense layer before it.

The scale may cross biases, sums of two such chains and, if it is a constant without negative
entries, relus. Every op on the way must have just one use. Infinite and NaN constants stay.

So does a scale on half floats, and one that would make a weight or a bias overflow or underflow.
"""

from dataclasses import replace

from mlir import ir

from baton.ir.dialect import Node, build, constant_value, ops, shape_of
from baton.passes.graph.channels import (
    RECTIFIERS,
    SUMS,
    Axes,
    Route,
    channel_vector,
    is_per_channel,
    may_use_winograd,
    output_anchor,
    spread,
)
from baton.passes.graph.matching import only_user, with_type
from baton.passes.graph.scopes import block_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _is_whole(weight: ir.Value) -> bool:
    """Whether it is a constant of whole numbers, as a box or a Sobel filter is."""
    data = constant_value(weight)
    # The first few elements settle it for trained weights.
    return data is not None and all((part % 1 == 0).all() for part in (data.flat[:64], data))


class _Folder:
    def __init__(self, rewriter: Rewriter, all_convolutions: bool, constants_only: bool) -> None:
        self._rewriter = rewriter
        self._all_convolutions = all_convolutions
        self._constants_only = constants_only
        self._routes: dict[ir.Value, Route] = {}
        self._chains: dict[Node, list[int]] = {}  # the operands through which each route goes on

    def visit(self, node: Node) -> None:
        if node.name == "multiply":
            self._fold(node)
        elif found := self._route_through(node):
            user = only_user(node.result)
            if user and block_of(user.op) == block_of(node.op):
                self._routes[node.result], self._chains[node] = found

    def _route_through(self, node: Node) -> tuple[Route, list[int]] | None:
        if anchor := output_anchor(node, self._all_convolutions):
            if self._constants_only and may_use_winograd(node) and _is_whole(node.operands[1]):
                return None
            return Route(anchor.tensor_axes, multiplied=frozenset([node.operands[1]])), []
        if node.name in SUMS:
            return self._route_through_sum(node)
        if node.name not in (*RECTIFIERS, "nn.bias_add"):
            return None
        route = self._routes.get(node.operands[0])
        if route and node.name in RECTIFIERS:
            return replace(route, rectified=True), [0]
        if route and route.axes == (node.attrs.axis,):
            return replace(route, multiplied=route.multiplied | {node.operands[1]}), [0]
        return None

    def _route_through_sum(self, node: Node) -> tuple[Route, list[int]] | None:
        routes = [self._routes.get(operand) for operand in node.operands]
        shapes = [shape_of(operand) for operand in node.operands]
        left, right = routes
        if left and right and left.axes == right.axes and shapes[0] == shapes[1]:
            return left.joined(right), [0, 1]
        for side, route in enumerate(routes):
            if route and is_per_channel(shapes[1 - side], shapes[side], route.axes):
                bias = node.operands[1 - side]
                return replace(route, multiplied=route.multiplied | {bias}), [side]
        return None

    def _fold(self, multiply: Node) -> None:
        for tensor, scale in (multiply.operands, multiply.operands[::-1]):
            route = self._routes.get(tensor)
            if route and route.accepts(tensor, scale, self._constants_only):
                with self._rewriter.at(multiply):
                    vector = channel_vector(scale, tensor, route.axes)
                    scaled = self._scaled(tensor, vector, route.axes)
                    self._rewriter.replace(multiply, with_type(scaled, multiply.result.type))
                return

    def _scaled(self, tensor: ir.Value, vector: ir.Value, axes: Axes) -> ir.Value:
        """The chain that ends in `tensor`, built anew: the scale may be defined later than it."""
        chain = [Node(tensor.owner)]
        for node in chain:
            chain += [Node(node.operands[position].owner) for position in self._chains[node]]
        scaled: dict[ir.Value, ir.Value] = {}
        for node in reversed(chain):
            operands = [scaled.get(operand, operand) for operand in node.operands]
            with node.op.location:
                if anchor := output_anchor(node, self._all_convolutions):
                    operands[1] = anchor.scaled_weight(node, vector)
                elif node.name == "nn.bias_add":
                    operands[1] = ops.multiply(operands[1], vector)
                elif node.name in SUMS and len(self._chains[node]) == 1:
                    bias = 1 - self._chains[node][0]
                    operands[bias] = ops.multiply(operands[bias], spread(vector, node.result, axes))
                scaled[node.result] = build(node.name, *operands, **vars(node.attrs))
        return scaled[tensor]


@register_pass("relay-backward-fold-scale-axis")
def backward_fold_scale_axis(
    rewriter: Rewriter, *, all_convolutions: bool = False, constants_only: bool = False
) -> None:
    """Fold per-channel scales into the weights before them.

    `all-convolutions` goes beyond Relay, to 1-D, grouped and transposed convolutions.
    `constants-only` folds only constants into constants, and lets no zero cross a relu. It also
    leaves 3x3 filters of whole numbers, which are computed exactly.
    """
    folder = _Folder(rewriter, all_convolutions, constants_only)
    for node in rewriter.nodes():
        folder.visit(node)
