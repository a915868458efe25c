"""The vocabulary of the op benchmark's cases, and the ONNX model of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

type Shape = tuple[int, ...]

_OPSET = 26
_OTHER_DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1}

# Shorter axes mostly hold coordinates or a batch of one, which exporters leave fixed.
_SHORTEST_OPEN_AXIS = 8


@dataclass(frozen=True)
class Drawn:
    """A random operand, which is drawn only when its case runs."""

    shape: Shape
    dtype: DTypeLike
    draw: Callable[[np.random.Generator], np.ndarray]
    is_weight: bool = False

    def __str__(self) -> str:
        dtype = np.dtype(self.dtype)
        return "x".join(map(str, self.shape)) + ("" if dtype == np.float32 else f":{dtype}")

    def then(self, function: Callable[..., np.ndarray], *arguments: Any) -> "Drawn":
        return replace(self, draw=lambda rng: function(self.draw(rng), *arguments))


def normal(*shape: int, dtype: DTypeLike = "f4") -> Drawn:
    return Drawn(shape, dtype, lambda rng: rng.standard_normal(shape, np.float32))


def uniform(low: float, high: float, *shape: int, dtype: DTypeLike = "f4") -> Drawn:
    return Drawn(shape, dtype, lambda rng: low + (high - low) * rng.random(shape, np.float32))


def integers(stop: int, *shape: int, dtype: DTypeLike = "i8", start: int = 0) -> Drawn:
    return Drawn(shape, dtype, lambda rng: rng.integers(start, stop, shape))


def flags(*shape: int) -> Drawn:
    return integers(2, *shape, dtype=bool)


def distinct(stop: int, *shape: int) -> Drawn:
    """Indices that do not repeat along the first axis, so that a scatter has one right result."""

    def draw(rng: np.random.Generator) -> np.ndarray:
        return rng.random((stop, *shape[1:])).argsort(0)[: shape[0]]

    return Drawn(shape, "i8", draw)


def boxes(*shape: int, within: float, side: float) -> Drawn:
    def draw(rng: np.random.Generator) -> np.ndarray:
        corners = rng.random((*shape, 2)) * within
        return np.concatenate([corners, corners + side * rng.uniform(0.5, 1.5, corners.shape)], -1)

    return Drawn((*shape, 4), "f4", draw)


def fixed(operand: Drawn) -> Drawn:
    """The operand as an initializer of the model."""
    return replace(operand, is_weight=True)


def weight(*shape: int) -> Drawn:
    return fixed(normal(*shape).then(lambda x: x / 20))


@dataclass(frozen=True)
class Case:
    """One op, or the nodes in `body`. An operand that is not `Drawn` is a constant, or None."""

    op: str
    operands: Sequence[Any]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = _OPSET
    body: str = ""
    """Nodes in ONNX's text format, from `x0`, `x1` and so on to `y0`."""
    tolerance: float = 1e-4
    """The largest error, as a fraction of the result's largest magnitude."""
    is_random: bool = False
    """Whether engines draw different numbers, so that only the mean and deviation can agree."""

    def __str__(self) -> str:
        shown = [x for x in self.operands if isinstance(x, Drawn | int | list)]
        attrs = (f"{name}={value}" for name, value in self.attrs.items())
        return " ".join([self.op, *(str(x).replace(" ", "") for x in (*shown, *attrs))])

    def build(self, *, is_open: bool = False) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
        """The model and its inputs. With `is_open`, the inputs' long axes are symbolic."""
        rng = np.random.default_rng(0)
        inputs, weights = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for name, operand in zip(self._names, self.operands, strict=True):
            if isinstance(operand, Drawn):
                array = np.asarray(operand.draw(rng), operand.dtype)
                (weights if operand.is_weight else inputs)[name] = array
            elif name:
                array = np.asarray(operand)
                weights[name] = array.astype("f4") if array.dtype == float else array
        results = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            self._nodes(results),
            self.op,
            [_declare(name, array, is_open) for name, array in inputs.items()],
            list(map(helper.make_empty_tensor_value_info, results)),
            [numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        versions = {"": self.opset, **_OTHER_DOMAINS}
        opsets = [helper.make_opsetid(*each) for each in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11), inputs

    @property
    def _names(self) -> list[str]:
        return ["" if x is None else f"x{i}" for i, x in enumerate(self.operands)]

    def _nodes(self, results: Sequence[str]) -> Sequence[onnx.NodeProto]:
        if self.body:
            return onnx.parser.parse_graph(f"body () => () {{ {self.body} }}").node
        domain, _, op = self.op.rpartition(".")
        return [helper.make_node(op, self._names, results, domain=domain, **self.attrs)]


def _declare(name: str, array: np.ndarray, is_open: bool) -> onnx.ValueInfoProto:
    shape = [f"n{n}" if is_open and n >= _SHORTEST_OPEN_AXIS else n for n in array.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
