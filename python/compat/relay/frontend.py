"""Imports models as Relay modules."""

from collections.abc import Mapping, Sequence
from typing import Any

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.values import Any as OpenExtent
from baton.frontend.onnx import OnnxModel
from baton.nd import array


def from_onnx(
    model: Any,
    shape: Mapping[str, Sequence[int]] | None = None,
    dtype: Any = "float32",
    opset: int | None = None,
    freeze_params: bool = True,
    convert_config: Mapping[str, Any] | None = None,
) -> tuple[IRModule, dict[str, Any]]:
    """A typed module of a `ModelProto` or a path, and its parameters.

    With `freeze_params` there are none, since the weights become constants. The dtypes and the
    opset are always the model's own, and `convert_config` changes nothing.
    """
    for name, extents in (shape or {}).items():
        if any(isinstance(extent, OpenExtent) for extent in extents):
            advice = "give numbers, or use baton.compile, which compiles for each shape"
            raise UnsupportedError(f"the shape of {name!r} has Any() in it; {advice}")
    shapes = {name: tuple(map(int, extents)) for name, extents in (shape or {}).items()}
    source = OnnxModel.load(model)
    weights = {} if freeze_params else source.read_parameters()
    module = IRModule.from_mlir(source.to_module(shapes, parameters=weights))
    return module, {name: array(each) for name, each in weights.items()}
