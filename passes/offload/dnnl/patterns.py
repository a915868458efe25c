"""What the back end asks for when a graph is partitioned."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from baton.expr.nodes import Call, Expr, Function
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from baton.expr.types import TensorType, TupleType
from baton.ir.dialect.types import flatten
from baton.ir.patterns import DFPattern, is_constant, is_op, is_tuple_get_item, wildcard
from baton.offload.region import Operation, Tensor
from baton.passes.offload.dnnl import rules

_ANCHORS = (*rules.CONVOLUTIONS, *rules.PRODUCTS)
_REAL_WORK = {*_ANCHORS, *rules.POOLS, "nn.batch_norm"} - {"mean"}
_BATCH_NORM = "dnnl.batch_norm"


def is_supported(call: Call) -> bool:
    if call.op.name not in rules.OPERATORS:
        return False
    operands = [tensor for each in call.args for tensor in _tensors(each)]
    return not rules.objection(Operation(call.op.name, operands, _tensors(call), call.attrs or {}))


def _tensors(expr: Expr) -> list[Tensor]:
    type_ = expr.checked_type
    fields = flatten(tuple(type_.fields)) if isinstance(type_, TupleType) else [type_]
    return [Tensor(x.spec.shape, x.spec.dtype) for x in fields if isinstance(x, TensorType)]


def has_real_work(function: Function) -> bool:
    """Elementwise work alone is better fused into Baton's own kernels."""
    return any(
        operator_name(node) in _REAL_WORK
        or (isinstance(node, Function) and node.attrs.get("Composite", "").startswith(_BATCH_NORM))
        for node in post_order(function)
    )


def pattern_table() -> list[tuple[str, DFPattern, Any]]:
    """Longer chains come first. Each is one primitive."""
    chains = [*_anchored_chains(), *_normalizations()]
    return [(name, pattern, lambda _: True) for name, pattern in chains]


def _anchored_chains() -> Iterator[tuple[str, DFPattern]]:
    endings = [
        (True, "nn.relu"),
        (True, None),
        *((False, name) for name in (*rules.ACTIVATIONS, None)),
    ]
    for (has_sum, activation), anchor, has_bias in itertools.product(
        endings, _ANCHORS, (True, False)
    ):
        pattern = _call(anchor, wildcard(), wildcard())
        if has_bias:
            data, bias = pattern.used_once(), wildcard().where(_is_vector)
            pattern = _call("add", data, bias) | _call("nn.bias_add", data, bias)
        if has_sum:
            pattern = _call("add", pattern.used_once(), wildcard()).where(_is_sum)
        if activation:
            pattern = _call(activation, pattern.used_once())
        words = [anchor, has_bias and "bias", has_sum and "sum", activation]
        yield "dnnl." + "_".join(str(each).removeprefix("nn.") for each in words if each), pattern


def _normalizations() -> Iterator[tuple[str, DFPattern]]:
    """A batch norm, whole or as the scale and the shift that SimplifyInference makes of it."""
    whole = is_tuple_get_item(_call("nn.batch_norm", None).used_once(), 0)
    scale, shift = (is_constant().where(_is_channels) for _ in range(2))
    either = whole | _call("add", _call("multiply", wildcard(), scale).used_once(), shift)
    yield f"{_BATCH_NORM}_relu", _call("nn.relu", either.used_once())
    yield _BATCH_NORM, either


def _call(name: str, *operands: DFPattern | None) -> DFPattern:
    return is_op(name)(*operands).where(is_supported)


def _shape(expr: Expr) -> tuple[int, ...]:
    return _tensors(expr)[0].shape


def _is_vector(expr: Expr) -> bool:
    return sum(extent != 1 for extent in _shape(expr)) <= 1


def _is_channels(expr: Expr) -> bool:
    return _is_vector(expr) and math.prod(_shape(expr)) > 1


def _is_sum(call: Call) -> bool:
    """Whether an addition broadcasts nothing, and is not better taken for a bias."""
    left, right = map(_shape, call.args)
    return left == right and not _is_vector(call)
