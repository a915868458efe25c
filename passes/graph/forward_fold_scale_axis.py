"""Folds a per-channel multiply into the weights of the convolutions and dense layers after it.

Every use of the scaled value must lead to such a layer. The scale may cross a relu if it is a
constant without negative entries. It may cross a bias, which is then divided by it, if it is a
constant with no entry at or near zero. Infinite and NaN constants stay.

So does a scale on half floats, and one that would make a weight or a bias overflow or underflow.

As in Relay, an item of a literal tuple also becomes that field.
"""

from dataclasses import replace
from functools import reduce

from mlir import ir

from baton.ir.dialect import Node, ops, shape_of
from baton.passes.graph.channels import (
    RECTIFIERS,
    SUMS,
    Axes,
    Route,
    channel_vector,
    input_anchor,
    is_per_channel,
    may_use_winograd,
    spread,
)
from baton.passes.graph.matching import forward_literal_item
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

type _Routes = dict[ir.Value, Route]


def _route_of_use(use: ir.OpOperand, routes: _Routes, constants_only: bool) -> Route | None:
    if not (user := Node.of(use.owner)):
        return None
    if anchor := input_anchor(user):
        if constants_only and may_use_winograd(user):
            return None
        weights = frozenset([user.operands[1]])
        return Route(anchor.tensor_axes, multiplied=weights) if use.operand_number == 0 else None
    if user.name not in RECTIFIERS + SUMS or not (route := routes.get(user.result)):
        return None
    if user.name in RECTIFIERS:
        return replace(route, rectified=True)
    shapes = [shape_of(operand) for operand in user.operands]
    sides = (side for side in (0, 1) if is_per_channel(shapes[1 - side], shapes[side], route.axes))
    if next(sides, None) != use.operand_number:
        return None
    return replace(route, divided=route.divided | {user.operands[1 - use.operand_number]})


def _find_routes(rewriter: Rewriter, constants_only: bool) -> _Routes:
    routes: _Routes = {}
    for node in reversed(list(rewriter.nodes("multiply", *RECTIFIERS, *SUMS))):
        by_use = [_route_of_use(use, routes, constants_only) for use in node.result.uses]
        found = [route for route in by_use if route]
        if len(found) == len(by_use) and len({route.axes for route in found}) == 1:
            routes[node.result] = reduce(Route.joined, found)
    return routes


def _push(rewriter: Rewriter, scaled: ir.Value, vector: ir.Value, axes: Axes) -> None:
    """Change what follows `scaled`, so that it can do without its scale."""
    pending = [scaled]
    while pending:
        for user, position in [(Node(x.owner), x.operand_number) for x in pending.pop().uses]:
            with rewriter.at(user):
                if anchor := input_anchor(user):
                    rewriter.set_operand(user, 1, anchor.scaled_weight(user, vector))
                    continue
                if user.name in SUMS:
                    bias = ops.divide(user.operands[1 - position], spread(vector, scaled, axes))
                    rewriter.set_operand(user, 1 - position, bias)
                pending.append(user.result)


@register_pass("relay-forward-fold-scale-axis")
def forward_fold_scale_axis(rewriter: Rewriter, *, constants_only: bool = False) -> None:
    """Fold per-channel scales into the weights after them.

    `constants-only` folds only constants into constants, and lets no zero cross a relu. It also
    leaves the data of 3x3 convolutions of stride 1, whose magnitudes Winograd's method must see.
    """
    routes = _find_routes(rewriter, constants_only)
    for multiply in rewriter.nodes("multiply"):
        if not (route := routes.get(multiply.result)):
            continue
        for tensor, scale in (multiply.operands, multiply.operands[::-1]):
            if tensor.type == multiply.result.type and route.accepts(tensor, scale, constants_only):
                with rewriter.at(multiply):
                    vector = channel_vector(scale, tensor, route.axes)
                _push(rewriter, multiply.result, vector, route.axes)
                rewriter.replace(multiply, tensor)
                break
    for item in rewriter.nodes("tuple_get_item"):
        forward_literal_item(rewriter, item)
