"""Binds the scale and the bounds of each `simulated_quantize` to constants.

With a threshold `T` and `R = 2^(bits - 1)`, the scale is `T / R` and the bounds are `±(R - 1)`.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from baton.errors import ModelError, OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, Tuple, Var, const
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order, rewrite
from baton.expr.variables import bind
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.quantize.simulated.config import SIMULATED, QAnnotateKind, QConfig
from baton.passes.quantize.simulated.forward import each_entry


def _simulated(function: Function) -> list[Any]:
    calls: list[Any] = [x for x in post_order(function.body) if operator_name(x) == SIMULATED]
    return [call for call in calls if call.attrs.kind != QAnnotateKind.IDENTITY]


def measured_calls(function: Function) -> list[Call]:
    """The calls of `simulated_quantize` whose thresholds depend on data, in post-order."""
    return [call for call in _simulated(function) if call.attrs.kind != QAnnotateKind.WEIGHT]


def collect_stats(graph: Function) -> Function:
    """The function without quantization, giving a tuple of all that needs a threshold from data."""
    if isinstance(graph, IRModule):
        graph = graph["main"]

    def unrounded(_: Expr, new: Any) -> Expr:
        return new.args[0] if operator_name(new) == SIMULATED else new

    scalars = {arg for call in _simulated(graph) for arg in call.args[1:]}
    body = rewrite(Tuple(measured_calls(graph)), unrounded)
    return Function([each for each in graph.params if each not in scalars], body)


def _weight_threshold(call: Call, method: str) -> float:
    if not isinstance(weight := call.args[0], Constant):
        raise ModelError("a weight must be a constant to be quantized; bind the parameters first")
    largest = float(np.abs(weight.data.numpy()).max(initial=0))
    if not math.isfinite(largest):
        raise ModelError("a weight that holds NaN or an infinity cannot be quantized")
    if largest == 0:
        return 1.0
    return largest if method == "max" else 2.0 ** math.ceil(math.log2(largest))


def bind_scales(
    function: Function, config: QConfig, thresholds: Sequence[float] | None = None
) -> Any:
    """`thresholds` are those of `measured_calls`. By default, each is the global scale."""
    measured = measured_calls(function)
    thresholds = [config.global_scale] * len(measured) if thresholds is None else thresholds
    if len(thresholds) != len(measured):
        raise OptionError(f"{len(measured)} scales are needed, but there are {len(thresholds)}")
    if not all(0 <= each < math.inf for each in thresholds):
        raise OptionError("every scale must be finite, and none negative")
    given, values = dict(zip(measured, thresholds, strict=True)), {}
    for call in _simulated(function):
        # A tensor that was all zeros is served by any scale.
        limit = (
            given[call] or 1.0 if call in given else _weight_threshold(call, config.weight_scale)
        )
        steps = 2.0 ** (config.get_nbit_by_kind(call.attrs.kind) - call.attrs.sign)
        for scalar, value in zip(call.args[1:], (limit / steps, 1 - steps, steps - 1), strict=True):
            if isinstance(scalar, Var):
                values[scalar] = const(value, "float32")
    return bind(function, values)


@register_expr_pass("relay-quantize-calibrate")
def calibrate(
    module: IRModule,
    *,
    global_scale: float = 8.0,
    weight_scale: str = "power2",
    nbit_input: int = 8,
    nbit_weight: int = 8,
    nbit_activation: int = 32,
) -> IRModule:
    """Bind the scales of `simulated_quantize`: a weight's from its data, any other globally."""
    bits = nbit_input, nbit_weight, nbit_activation
    config = QConfig(*bits, global_scale=global_scale, weight_scale=weight_scale)
    return each_entry(module, lambda function: bind_scales(function, config))
