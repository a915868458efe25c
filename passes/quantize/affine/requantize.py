"""Shortens the steps from an integer product's sums to the integers that the next layer reads.

A relu or a clip goes if the quantize after it saturates at the same bounds anyway. The quantize's
division then joins the constants that scale the sums, which moves only a float's last bit.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, constant_value, dtype_of, ops, producer, shape_of, users
from baton.passes.graph.matching import scalar_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.quantize.affine.products import PRODUCTS


def _only_for_one(value: ir.Value, *names: str) -> Node | None:
    return producer(value, *names) if len(users(value)) == 1 else None


def _unclipped(data: ir.Value, scale: float, zero_point: float, dtype: np.dtype) -> ir.Value:
    if not (clip := _only_for_one(data, "nn.relu", "clip")):
        return data
    bounds = (clip.attrs.a_min, clip.attrs.a_max) if clip.name == "clip" else (0, np.inf)
    with np.errstate(over="ignore"):
        low, high = np.rint(np.array(bounds, np.float32) / np.float32(scale)) + zero_point
    return clip.operands[0] if low <= np.iinfo(dtype).min and high >= np.iinfo(dtype).max else data


def _divided(data: ir.Value, scale: float) -> ir.Value | None:
    """`data / scale`, if `data` is integer sums times a constant, perhaps plus another."""
    addition = _only_for_one(data, "add")
    scaling = _only_for_one(addition.operands[0] if addition else data, "multiply")
    cast = producer(scaling.operands[0], "cast") if scaling else None
    if not scaling or not cast or not producer(cast.operands[0], *PRODUCTS):
        return None
    found = [constant_value(step.operands[1]) for step in (scaling, addition) if step]
    constants = [each for each in found if each is not None]
    if len(constants) < len(found) or dtype_of(cast.operands[0]) != np.int32:
        return None
    with np.errstate(all="ignore"):
        quotients = [each / np.float32(scale) for each in constants]
    # An infinite factor would turn a sum of 0 into NaN.
    if not all(np.isfinite(each).all() for each in quotients):
        return None
    factor, *bias = map(ops.constant, quotients)
    scaled = ops.multiply(cast.result, factor)
    return ops.add(scaled, *bias) if bias else scaled


@register_pass("relay-fold-requantize")
def fold_requantize(rewriter: Rewriter) -> None:
    """Fold a quantize's scale, and a clip that it makes needless, into the steps before it."""
    for node in rewriter.nodes("quantize_linear"):
        data, *parameters = node.operands
        if dtype_of(data) != np.float32 or any(map(shape_of, parameters)):
            continue
        scale, zero_point = map(scalar_of, parameters)
        if scale is None or zero_point is None or not 1e-12 < scale < 1e12:
            continue
        with rewriter.at(node):
            rewriter.set_operand(node, 0, _unclipped(data, scale, zero_point, node.spec.dtype))
            if (divided := _divided(node.operands[0], scale)) is not None:
                rewriter.set_operand(node, 0, divided)
                rewriter.set_operand(node, 1, ops.constant(1, np.float32))
