"""Imports an ONNX model as Relax, by way of the dialect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baton import tir
from baton.errors import InputError
from baton.expr.module import IRModule
from baton.frontend.onnx import OnnxModel
from baton.nd import array
from baton.relax.block_builder import BlockBuilder
from baton.relax.expr import Var
from baton.relax.from_dialect import module_from_dialect
from baton.relax.rewriting import Rewriter
from baton.runtime.random_keys import without_key
from baton.runtime.signature import TensorInfo


def from_onnx(
    model: Any,
    shape_dict: Mapping[str, Sequence[Any]] | None = None,
    dtype_dict: Any = "float32",
    opset: int | None = None,
    keep_params_in_input: bool = False,
    sanitize_input_names: bool = True,
) -> IRModule:
    """A module of a `ModelProto` or a path. Its named open axes become symbols.

    With `keep_params_in_input` the weights are further parameters, and the attribute `params` has
    their values. The opset is always the model's own.
    """
    source = OnnxModel.load(model)
    weights = source.read_parameters() if keep_params_in_input else {}
    dtypes = dtype_dict if isinstance(dtype_dict, Mapping) else {}
    shapes = {name: tuple(map(_axis, shape)) for name, shape in (shape_dict or {}).items()}
    known = {*(each.name for each in source.inputs), *source.constant_names}
    if unknown := shapes.keys() - known:
        raise InputError(f"the model has no input {min(unknown)!r}")
    inputs = [
        TensorInfo(x.name, np.dtype(dtypes.get(x.name, x.dtype)), shapes.get(x.name, x.shape))
        for x in source.inputs
    ]
    source.inputs = *inputs, *(TensorInfo(name, x.dtype, x.shape) for name, x in weights.items())
    main: Any = module_from_dialect(source.to_open_module({}, {}))["main"]
    if sanitize_input_names:
        main = _Renaming(BlockBuilder(), main.params).function(main)
    attrs: dict[str, Any] = {"num_input": len(without_key(inputs))}
    attrs |= {"params": [array(each) for each in weights.values()]} if keep_params_in_input else {}
    return IRModule({"main": main.with_attr(attrs)})


def _axis(extent: Any) -> int | str:
    return str(extent) if isinstance(extent, str | tir.Var) else int(extent)


class _Renaming(Rewriter):
    def __init__(self, builder: BlockBuilder, params: Sequence[Var]) -> None:
        super().__init__(builder)
        self._params = set(params)

    def variable(self, old: Var, info: Any) -> Var:
        name = old.name_hint.replace(".", "_")
        name = name if name[:1].isalpha() or name[:1] == "_" else f"input_{name}"
        if old in self._params and name != old.name_hint:
            self.variables[old] = Var(name, info)
            return self.variables[old]
        return super().variable(old, info)
