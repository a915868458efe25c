"""A region as an ONNX model whose inputs and outputs fit PyTorch's values without a copy.

Each tensor crosses with its axes in the order of its memory, and the model transposes it. An
integer that is an extent of a tensor is read off that tensor, so Baton knows that they are equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
import torch
from onnx.helper import make_node, make_tensor_value_info
from torch import fx
from torch.export import ExportedProgram, ModuleCallEntry, ModuleCallSignature
from torch.export import graph_signature as signature
from torch.fx.experimental.symbolic_shapes import guard_or_false, optimization_hint
from torch.utils._pytree import tree_structure

from baton.frontend.onnx import OnnxModel
from baton.frontend.pytorch.exporting import export
from baton.frontend.pytorch.tensors import check_tensor, to_array, to_tensor


@dataclass(frozen=True)
class TensorPort:
    name: str
    dtype: torch.dtype
    order: tuple[int, ...] | None
    """The axes from the outermost in memory to the innermost, unless they are in order."""

    def stored(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.permute(self.order) if self.order else tensor

    def to_array(self, tensor: torch.Tensor) -> np.ndarray:
        return to_array(self.stored(tensor))

    def from_array(self, array: np.ndarray) -> torch.Tensor:
        tensor = to_tensor(array, self.dtype)
        return tensor.permute(_inverse(self.order)) if self.order else tensor


@dataclass(frozen=True)
class NumberPort:
    name: str
    dtype: np.dtype
    is_extent: bool = False
    """Whether it crosses as the length of an empty array, which one plan serves at any value."""

    def to_array(self, number: Any) -> np.ndarray:
        return np.empty((number, 0), self.dtype) if self.is_extent else np.array(number, self.dtype)

    def from_array(self, array: np.ndarray) -> Any:
        return array.item()


type Port = TensorPort | NumberPort


class Interface:
    """A region's ONNX model and its ports. `inputs` has, by position, the operands it needs."""

    def __init__(self, body: fx.GraphModule) -> None:
        self.model, _ = export(_as_program(body))
        operands = [each.meta["val"] for each in body.graph.find_nodes(op="placeholder")]
        results = [each.meta["val"] for each in body.graph.output_node().args[0]]
        graph = self.model.graph
        self.inputs = dict(enumerate(map(_port, graph.input, operands)))
        self.outputs = list(map(_port, graph.output, results))
        self._pass_as_extents(operands)
        self._transpose_tensors()

    def _pass_as_extents(self, operands: Sequence[Any]) -> None:
        graph = self.model.graph
        infos = list(graph.input)
        axes = {
            extent.node.expr: (info.name, axis)
            for info, operand in zip(infos, operands, strict=True)
            for axis, extent in enumerate(getattr(operand, "shape", ()))
            if isinstance(extent, torch.SymInt)
        }
        deciding = OnnxModel.load(self.model).shape_inputs
        for position, (info, operand) in enumerate(zip(infos, operands, strict=True)):
            if not isinstance(operand, torch.SymInt):
                continue
            name, port = info.name, self.inputs[position]
            if source := axes.get(operand.node.expr):
                graph.input.remove(info)
                del self.inputs[position]
            # The comparison becomes one of Dynamo's guards.
            elif name in deciding and isinstance(port, NumberPort) and guard_or_false(operand >= 0):
                source = f"{name}.extent", 0
                info.CopyFrom(make_tensor_value_info(source[0], onnx.TensorProto.INT64, [name, 0]))
                self.inputs[position] = replace(port, name=source[0], is_extent=True)
            else:
                continue
            tensor, axis = source
            graph.node.insert(0, make_node("Squeeze", [vector := f"{name}.vector"], [name]))
            graph.node.insert(0, make_node("Shape", [tensor], [vector], start=axis, end=axis + 1))

    def _transpose_tensors(self) -> None:
        graph = self.model.graph
        for info, (position, port) in zip(graph.input, list(self.inputs.items()), strict=True):
            if isinstance(port, TensorPort) and port.order:
                order = _store_in_order(info, port.order)
                node = make_node("Transpose", [info.name], [port.name], perm=_inverse(order))
                graph.node.insert(0, node)
                self.inputs[position] = replace(port, name=info.name)
        for position, (info, port) in enumerate(zip(graph.output, self.outputs, strict=True)):
            if isinstance(port, TensorPort) and port.order:
                order = _store_in_order(info, port.order)
                graph.node.append(make_node("Transpose", [port.name], [info.name], perm=order))
                self.outputs[position] = replace(port, name=info.name)


def _as_program(body: fx.GraphModule) -> ExportedProgram:
    """`torch.export` would trace the body again, and might assume more than Dynamo checks."""

    def argument(node: fx.Node) -> Any:
        kinds = {
            torch.SymInt: signature.SymIntArgument,
            torch.SymFloat: signature.SymFloatArgument,
            torch.SymBool: signature.SymBoolArgument,
        }
        return kinds.get(type(node.meta["val"]), signature.TensorArgument)(node.name)

    inputs = [
        signature.InputSpec(signature.InputKind.USER_INPUT, argument(each), None)
        for each in body.graph.find_nodes(op="placeholder")
    ]
    outputs = [
        signature.OutputSpec(signature.OutputKind.USER_OUTPUT, argument(each), None)
        for each in body.graph.output_node().args[0]
    ]
    ports = signature.ExportGraphSignature(inputs, outputs)
    takes, gives = tree_structure(((0,) * len(inputs), {})), tree_structure((0,) * len(outputs))
    call = ModuleCallEntry("", ModuleCallSignature([], [], takes, gives))
    return ExportedProgram(body, body.graph, ports, {}, {}, [call])


def _port(info: onnx.ValueInfoProto, value: Any) -> Port:
    if not isinstance(value, torch.Tensor):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        return NumberPort(info.name, dtype)
    check_tensor(value)
    strides = [optimization_hint(each) for each in value.stride()]
    # An axis that has one element, or repeats one, may lie anywhere.
    moving = [i for i, n in enumerate(value.shape) if optimization_hint(n) != 1 and strides[i]]
    by_stride = iter(sorted(moving, key=lambda axis: -strides[axis]))
    order = [next(by_stride) if axis in moving else axis for axis in range(value.dim())]
    return TensorPort(info.name, value.dtype, None if order == sorted(order) else tuple(order))


def _store_in_order(info: onnx.ValueInfoProto, order: Sequence[int]) -> list[int]:
    """Renames and transposes a declaration. Gives the order, with the axis of complex parts."""
    tensor = info.type.tensor_type
    shape = [each.dim_param or each.dim_value for each in tensor.shape.dim]
    order = [*order, *range(len(order), len(shape))]
    stored = [shape[axis] for axis in order]
    info.CopyFrom(make_tensor_value_info(f"{info.name}.stored", tensor.elem_type, stored))
    return order


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
