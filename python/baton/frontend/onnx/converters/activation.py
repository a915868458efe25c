"""Activations. The bodies that ONNX gives for some of these overflow, or lose small values."""

from collections.abc import Callable
from typing import Any

from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing.arrays import along, maximum, where
from baton.ir.composing.tensor import Tensor, apply


def elu(x: Tensor, alpha: float) -> Tensor:
    tail = apply("expm1", x)
    return where(x > 0, x, tail if alpha == 1 else alpha * tail)


def hard_sigmoid(x: Tensor, alpha: float, beta: float) -> Tensor:
    return apply("clip", alpha * x + beta, a_min=0, a_max=1)


def softplus(x: Tensor) -> Tensor:
    return maximum(x, 0) + apply("log1p", apply("exp", -apply("abs", x)))


def softsign(x: Tensor) -> Tensor:
    return x / (1 + apply("abs", x))


@converter("LeakyRelu")
def leaky_relu(call: Call, x: Tensor) -> Tensor:
    return apply("nn.leaky_relu", x, alpha=call.attrs["alpha"])


@converter("PRelu")
def prelu(call: Call, x: Tensor, slope: Tensor) -> Tensor:
    if call.version < 7 and slope.rank == 1 and x.rank > 1:
        slope = along(slope, 1, x.rank)
    return where(x < 0, x * slope, x)


@converter("Gelu", choices={"approximate": ("none", "tanh")})
def gelu(call: Call, x: Tensor) -> Tensor:
    return apply("nn.gelu", x, approximate=call.attrs["approximate"])


@converter("Celu", widen=True)
def celu(call: Call, x: Tensor) -> Tensor:
    alpha = call.attrs["alpha"]
    return where(x > 0, x, alpha * apply("expm1", x / alpha))


_FORMULAS: dict[str, Callable[[Tensor, dict[str, Any]], Tensor]] = {
    "Elu": lambda x, attrs: elu(x, attrs["alpha"]),
    "Selu": lambda x, attrs: attrs["gamma"] * elu(x, attrs["alpha"]),
    "HardSigmoid": lambda x, attrs: hard_sigmoid(x, attrs["alpha"], attrs["beta"]),
    "HardSwish": lambda x, _: x * hard_sigmoid(x, 1 / 6, 0.5),
    "Softplus": lambda x, _: softplus(x),
    "Softsign": lambda x, _: softsign(x),
    "Mish": lambda x, _: x * apply("tanh", softplus(x)),
}


@converter(*_FORMULAS, widen=True)
def by_formula(call: Call, x: Tensor) -> Tensor:
    return _FORMULAS[call.op](x, call.attrs)
