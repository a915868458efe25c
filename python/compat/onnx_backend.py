"""Baton as an ONNX `Backend`. The module itself works as one too, as ONNX's test runner expects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

import baton
from baton.errors import InputError, UnsupportedError


class BatonRep(BackendRep):
    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        self._input_names = [each.name for each in model.graph.input]
        self._output_names = [each.name for each in model.graph.output]
        self._model = baton.compile(model, **options)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[np.ndarray, ...]:
        """`inputs` is a mapping by name, a sequence in the model's order, or a single array."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, Sequence) else [inputs]
            inputs = dict(zip(self._names_for(len(values)), values, strict=True))
        results = self._model.run({name: np.asarray(value) for name, value in inputs.items()})
        outputs = namedtupledict("Outputs", self._output_names)
        return outputs(*(results[name] for name in self._output_names))

    def _names_for(self, count: int) -> list[str]:
        """A sequence leaves out all the inputs that have a default, or only the last ones."""
        required, optional = self._model.inputs, self._model.optional_inputs
        if count == len(required):
            return list(required)
        names = [name for name in self._input_names if name in required or name in optional]
        if count > len(names) or not required.keys() <= set(names[:count]):
            more = f" and {len(optional)} with a default" * bool(optional)
            raise InputError(f"the model has {len(required)} inputs{more}, not {count}")
        return names[:count]


class BatonBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BatonRep:
        """The keyword arguments are `baton.compile`'s."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device {device!r} is unsupported; use CPU")
        # ONNX's test runner passes a case's tolerances along with the options.
        return BatonRep(
            model, **{key: x for key, x in kwargs.items() if key not in ("rtol", "atol")}
        )

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[np.ndarray, ...]:
        """One node, at `opset_version` or else the newest opset."""
        helper = onnx.helper
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        graph = helper.make_graph([node], node.op_type, declared, outputs)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid(node.domain, opset)])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = BatonBackend.is_compatible
prepare = BatonBackend.prepare
run_model = BatonBackend.run_model
run_node = BatonBackend.run_node
supports_device = BatonBackend.supports_device
