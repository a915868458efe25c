"""Shortens chains of reshapes, transposes, casts and clips, and removes ops that change nothing.

An op that takes a shape or dtype from another tensor gets it as an attribute, where it is known.
Every rewrite is exact. So `x * 0` stays, for NaN's sake, and so does `x + 0.0`, which turns -0.0
into 0.0.
"""

from collections.abc import Callable

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, Pattern, build, constant_value, dtype_of, ops, producer, spec_of
from baton.ir.dialect.types import is_float
from baton.ir.extents import broadcast_to, extents_of, has_formulas
from baton.passes.graph.matching import BROADCASTS, is_pointwise, same_extents, with_type
from baton.passes.graph.rearranging import (
    cancel_across_reshapes,
    merge_permutations,
    merge_reshapes,
    reshape_as,
)
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_FILLS = {"zeros": 0, "zeros_like": 0, "ones": 1, "ones_like": 1}

# For each op: the operand that leaves the other as it is, and the positions that it may have.
_NEUTRAL = {
    "add": (-0.0, (1, 0)),
    "subtract": (0.0, (1,)),
    "multiply": (1.0, (1, 0)),
    "divide": (1.0, (1,)),
    "left_shift": (0.0, (1,)),
    "right_shift": (0.0, (1,)),
}


def _keeps_every_value(source: np.dtype, target: np.dtype) -> bool:
    if is_float(source) != is_float(target):
        return False  # Floats saturate where integers wrap.
    return target.itemsize > source.itemsize if is_float(source) else np.can_cast(source, target)


def _merge_casts(node: Node) -> ir.Value | None:
    if node.name != "cast":
        return None
    (data,) = node.operands
    if data.type == node.result.type:
        return data
    inner = producer(data, "cast")
    if inner and _keeps_every_value(dtype_of(inner.operands[0]), inner.spec.dtype):
        return ops.cast(inner.operands[0], dtype=node.attrs.dtype)
    return None


def _merge_clips(node: Node) -> ir.Value | None:
    if node.name != "clip" or not (inner := producer(node.operands[0], "clip")):
        return None
    low, high = max(inner.attrs.a_min, node.attrs.a_min), min(inner.attrs.a_max, node.attrs.a_max)
    if np.isnan([*vars(inner.attrs).values(), *vars(node.attrs).values()]).any() or low > high:
        return None
    return ops.clip(inner.operands[0], a_min=low, a_max=high)


def _state_likeness(node: Node) -> ir.Value | None:
    if node.name == "cast_like":
        return ops.cast(node.operands[0], dtype=node.spec.dtype.name)
    if not node.name.endswith("_like") or not has_formulas(node.result):
        return None
    if not node.spec.is_static:
        return _state_open_likeness(node)
    shape, dtype = node.spec.shape, node.spec.dtype.name
    match node.name:
        case "zeros_like" | "ones_like":
            return build(node.name.removesuffix("_like"), shape=shape, dtype=dtype)
        case "full_like":
            return ops.full(node.operands[1], shape=shape, dtype=dtype)
        case "reshape_like":
            return reshape_as(node.operands[0], node)
        case "collapse_sum_like":
            return ops.collapse_sum_to(node.operands[0], shape=shape)
        case "broadcast_to_like":
            return ops.broadcast_to(node.operands[0], shape=shape)
    return None


def _state_open_likeness(node: Node) -> ir.Value | None:
    shape = extents_of(node.result)
    match node.name:
        case "zeros_like" | "ones_like":
            return broadcast_to(ops.constant(_FILLS[node.name], node.spec.dtype), shape)
        case "full_like":
            return broadcast_to(ops.cast(node.operands[1], dtype=node.spec.dtype.name), shape)
        case "reshape_like":
            return reshape_as(node.operands[0], node)
        case "broadcast_to_like":
            return broadcast_to(node.operands[0], shape)
    return None


def _drop_same_shape(node: Node) -> ir.Value | None:
    """Gradients sum each contribution to its operand's shape, which it mostly has already."""
    if node.name not in ("collapse_sum_to", *BROADCASTS):
        return None
    return node.operands[0] if same_extents(node.operands[0], node.result) else None


def _is_all(value: ir.Value, number: float, heed_sign: bool) -> bool:
    while repeated := producer(value, "sized.broadcast_to"):
        value = repeated.operands[0]
    fill = producer(value, *_FILLS)
    data = np.array(_FILLS[fill.name], dtype_of(value)) if fill else constant_value(value)
    if data is None or not (data.flat[:1] == number).all() or not (data == number).all():
        return False
    has_sign = heed_sign and is_float(data.dtype)
    return not has_sign or bool((np.signbit(data) == np.signbit(number)).all())


def _drop_neutral(node: Node, heed_sign: bool) -> ir.Value | None:
    number, positions = _NEUTRAL.get(node.name, (0, ()))
    for position in positions:
        other = node.operands[1 - position]
        if _is_all(node.operands[position], number, heed_sign):
            if _decides_shape(other, node):
                return other
            if node.spec.is_static:
                return ops.broadcast_to(other, shape=node.spec.shape)
            if has_formulas(node.result):
                return broadcast_to(other, extents_of(node.result))
    return None


def _decides_shape(operand: ir.Value, node: Node) -> bool:
    """Whether the result has `operand`'s shape, whatever the unknown extents turn out to be."""
    if has_formulas(node.result):
        return same_extents(operand, node.result) and all(map(has_formulas, node.operands))
    others = [spec_of(each) for each in node.operands if each != operand]
    return spec_of(operand).shape == node.spec.shape and all(x.is_static for x in others)


def _fill_as_scalar(node: Node) -> ir.Value | None:
    """`x * full(c)` is `x * c`, where `x` alone gives the shape."""
    if node.schema.pattern != Pattern.BROADCAST or len(node.operands) != 2:
        return None
    for position, operand in enumerate(operands := node.operands):
        fill = producer(operand, "zeros", "ones", "full", "sized.broadcast_to")
        if not fill or not is_pointwise(node) or not _decides_shape(operands[1 - position], node):
            continue
        if fill.name in _FILLS:
            operands[position] = ops.constant(_FILLS[fill.name], fill.spec.dtype)
        elif fill.name == "sized.broadcast_to" or dtype_of(fill.operands[0]) == fill.spec.dtype:
            operands[position] = fill.operands[0]
        else:
            continue
        return build(node.name, *operands, **vars(node.attrs))
    return None


@register_pass("relay-simplify-expr")
def simplify_expr(rewriter: Rewriter, *, ignore_zero_sign: bool = False) -> None:
    """Shorten chains of reshapes, transposes and casts, and remove identities.

    With `ignore-zero-sign`, `x + 0.0` counts as `x`, as it does in Relay.
    """
    rules: list[Callable[[Node], ir.Value | None]] = [
        merge_reshapes,
        merge_permutations,
        cancel_across_reshapes,
        _merge_casts,
        _merge_clips,
        _state_likeness,
        _drop_same_shape,
        lambda node: _drop_neutral(node, heed_sign=not ignore_zero_sign),
        _fill_as_scalar,
    ]

    def simplify(node: Node) -> Node | None:
        """Apply the first rule that fits. The op that comes of it may be simplified in turn."""
        with rewriter.at(node):
            found = (rule(node) for rule in rules)
            if (value := next((each for each in found if each is not None), None)) is None:
                return None
            rewriter.replace(node, with_type(value, node.result.type))
        return producer(value)

    for node in rewriter.nodes():
        pending: Node | None = node
        while pending and rewriter.is_live(pending):
            pending = simplify(pending)
