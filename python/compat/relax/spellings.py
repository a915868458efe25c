"""The dialect's ops in Relax's operators. One with no exact spelling stays the dialect's own."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from baton.ir.dialect import Node, shape_of
from baton.relax import op
from baton.relax.expr import Call, ShapeExpr
from baton.relax.op.elementwise import AS_IN_RELAY
from baton.relax.op.manipulation import reshape_exactly
from baton.relax.operators import DIALECT_OPERATORS

_REDUCTIONS = ("sum", "mean", "max", "min", "prod")

# These builders take the op's attributes as they are.
_ALIKE: dict[str, Callable[..., Call]] = {
    **AS_IN_RELAY,
    **{f"nn.{name}": getattr(op.nn, name) for name in op.nn.__all__ if "conv" in name},
    **{f"nn.{name}": getattr(op.nn, name) for name in op.nn.__all__ if "pool" in name},
    **{f"nn.{name}": getattr(op.nn, name) for name in ("relu", "softmax", "log_softmax")},
    "nn.leaky_relu": op.nn.leakyrelu,
    "cast": op.astype,
    "concatenate": op.concat,
    "repeat": op.repeat,
    "reverse": op.flip,
    "transpose": op.permute_dims,
    "where": op.where,
}

# Inference checks these against the weights, and nothing else reads them.
_REDUNDANT = ("channels", "kernel_size")


def spell(node: Node, args: Sequence[Any], extents: Callable[[Any], list[Any]]) -> Any:
    """`extents` turns an attribute's numbers and formulas into Relax's extents."""
    name, attrs = node.name, vars(node.attrs)
    if name in _ALIKE:
        return _ALIKE[name](*args, **{key: x for key, x in attrs.items() if key not in _REDUNDANT})
    if name.startswith("sized."):
        return _sized(node, args, extents)
    return _respelled(node, *args) or Call(DIALECT_OPERATORS[name], args, attrs)


def _respelled(node: Node, x: Any = None, *others: Any) -> Any:
    attrs = node.attrs
    match node.name:
        case "reshape" | "nn.batch_flatten" if node.spec.is_static:
            return reshape_exactly(x, node.spec.shape)
        case "broadcast_to":
            return op.broadcast_to(x, attrs.shape)
        case "expand_dims" if attrs.num_newaxis == 1:
            return op.expand_dims(x, attrs.axis)
        case "squeeze" if attrs.axis is not None:
            return op.squeeze(x, attrs.axis)
        case "clip":
            return op.clip(x, attrs.a_min, attrs.a_max)
        case "nn.gelu":
            return (op.nn.gelu_tanh if attrs.approximate == "tanh" else op.nn.gelu)(x)
        case "nn.layer_norm":
            return op.nn.layer_norm(
                x, *others, attrs.axis, attrs.epsilon, attrs.center, attrs.scale
            )
        case "nn.rms_norm":
            return op.nn.rms_norm(x, *others, attrs.axis, attrs.epsilon)
        case "nn.global_avg_pool2d":
            return op.nn.adaptive_avg_pool2d(x, 1, attrs.layout, attrs.out_layout)
        case "nn.bias_add":
            after = node.spec.rank - attrs.axis % node.spec.rank
            return x + (op.expand_dims(others[0], range(1, after)) if after > 1 else others[0])
        case "nn.dense" | "nn.matmul" | "nn.batch_matmul":
            turned = getattr(attrs, "transpose_a", False), getattr(attrs, "transpose_b", True)
            ranks = (len(shape_of(each)) for each in node.operands)
            return op.matmul(*map(_matrices, (x, *others), turned, ranks), attrs.out_dtype)
        case "strided_slice" if attrs.slice_mode == "end" and attrs.axes is not None:
            bounds = attrs.axes, attrs.begin, attrs.end, attrs.strides
            return op.strided_slice(x, *bounds) if len(set(map(len, bounds))) == 1 else None
        case "take" if attrs.mode == "error" and attrs.axis is not None and not attrs.batch_dims:
            return op.take(x, *others, attrs.axis)
        case name if name in _REDUCTIONS and not attrs.exclude and attrs.axis != []:
            return getattr(op, name)(x, attrs.axis, attrs.keepdims)
    return None


def _matrices(x: Any, is_transposed: bool, rank: int) -> Any:
    is_turned = is_transposed and rank > 1
    return op.permute_dims(x, [*range(rank - 2), rank - 1, rank - 2]) if is_turned else x


def _sized(node: Node, args: Sequence[Any], extents: Callable[[Any], list[Any]]) -> Any:
    shape = extents(node.attrs.shape)
    match node.name:
        case "sized.reshape":
            return reshape_exactly(*args, shape)
        case "sized.broadcast_to":
            return op.broadcast_to(*args, shape)
        case "sized.range":
            return reshape_exactly(op.arange(math.prod(shape)), shape)
        case "sized.values":
            return reshape_exactly(op.shape_to_tensor(ShapeExpr(extents(node.attrs.values))), shape)
    # A falling slice may end at -1, which counts from the other end, so it rises and is flipped.
    steps = node.attrs.strides
    spans = [(length - 1) * step for length, step in zip(shape, steps, strict=True)]
    starts = zip(extents(node.attrs.begin), spans, steps, strict=True)
    begin = [start + span if step < 0 else start for start, span, step in starts]
    end = [start + n * abs(step) for start, n, step in zip(begin, shape, steps, strict=True)]
    axes = range(len(shape))
    result = op.strided_slice(*args, axes, begin, end, [*map(abs, steps)], assume_inbound=True)
    for axis in (axis for axis in axes if steps[axis] < 0):
        result = op.flip(result, axis)
    return result
