"""Random parameters for a network."""

import math
from collections.abc import Callable

import numpy as np

from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.ir.module import ENTRY
from baton.runtime.ndarray import NDArray


class Initializer:
    """Fills an array in place, by the end of its name. Subclasses say how to fill a weight."""

    def __call__(self, desc: str, arr: np.ndarray) -> None:
        if desc.endswith("weight"):
            self._init_weight(desc, arr)
        elif desc.endswith(("gamma", "var")):
            arr[...] = 1
        elif desc.endswith(("bias", "beta", "mean")):
            arr[...] = 0
        else:
            endings = "weight, gamma, var, bias, beta or mean"
            raise ValueError(f"cannot initialise {desc!r}: its name must end in {endings}")

    def _init_weight(self, name: str, arr: np.ndarray) -> None:
        raise NotImplementedError


class Xavier(Initializer):
    """Weights within ±sqrt(magnitude / fan), where the fan is "in", "out" or their mean."""

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        if rnd_type not in ("uniform", "gaussian") or factor_type not in ("avg", "in", "out"):
            raise ValueError("Xavier takes uniform or gaussian, and then avg, in or out")
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, magnitude

    def _init_weight(self, name: str, arr: np.ndarray) -> None:
        if arr.ndim < 2:
            raise ValueError(f"Xavier needs two axes or more, but {name!r} has {arr.ndim}")
        fan_out, fan_in = (extent * math.prod(arr.shape[2:]) for extent in arr.shape[:2])
        fan = {"avg": (fan_in + fan_out) / 2, "in": fan_in, "out": fan_out}[self.factor_type]
        scale = math.sqrt(self.magnitude / fan)
        if self.rnd_type == "uniform":
            arr[...] = np.random.uniform(-scale, scale, arr.shape)
        else:
            arr[...] = np.random.normal(0, scale, arr.shape)


class Constant(Initializer):
    """Weights that are all `value`."""

    def __init__(self, value: float = 0) -> None:
        self.value = value

    def _init_weight(self, name: str, arr: np.ndarray) -> None:
        arr[...] = self.value


def create_workload(
    net: Expr, initializer: Callable[[str, np.ndarray], object] | None = None, seed: int = 0
) -> tuple[IRModule, dict[str, NDArray]]:
    """The typed module of `net`, and a value for each parameter that is not called `data`."""
    mod = IRModule.from_expr(net).typed()
    initializer = initializer or Xavier()
    np.random.seed(seed)
    params = {}
    for param in mod[ENTRY].params:
        if param.name_hint != "data":
            array = np.zeros(param.checked_type.concrete_shape, param.checked_type.dtype)
            initializer(param.name_hint, array)
            params[param.name_hint] = NDArray(array)
    return mod, params
