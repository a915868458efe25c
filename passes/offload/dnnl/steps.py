"""Describes a region as steps, each of which will be one primitive. This needs no oneDNN.

A step names its tensors by views: `{"tensor": number, "order": axes, "shape": extents}` is that
tensor, transposed and then reshaped. Layouts are chosen later, on the machine that runs the model.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from baton.errors import UnsupportedError
from baton.offload.backend import CompiledRegion
from baton.offload.region import Operation, Region, Tensor
from baton.passes.offload.dnnl import rules
from baton.passes.offload.dnnl.rules import channels_first

type Step = dict[str, Any]
type Order = Sequence[int] | None


def describe(region: Region) -> CompiledRegion:
    for op in region.operators:
        if reason := rules.objection(op):
            raise UnsupportedError(f"oneDNN cannot run its {op.name}: {reason}")
    return _Describer(region).run()


class _Describer:
    def __init__(self, region: Region) -> None:
        self._region, self._operators = region, region.operators
        self._numbers: dict[Tensor, int] = {}
        self._users: dict[Tensor, list[Operation]] = defaultdict(list)
        self._taken: set[Operation] = set()
        for op in self._operators:
            for operand in op.operands:
                self._users[operand].append(op)

    def run(self) -> CompiledRegion:
        region, steps = self._region, []
        # A step goes where its last operator was, since by then all its operands are there.
        waiting: dict[Tensor, Step] = {}
        for op in self._operators:
            if op not in self._taken:
                step, result = self._step(op)
                waiting[result] = step
                steps += self._copies_of_statistics(op)
            if op.results[0] in waiting:
                steps.append(waiting.pop(op.results[0]))
        constants = [each for each in self._numbers if each.data is not None]
        ports = {"inputs": region.inputs, "constants": constants, "outputs": region.outputs}
        description = {key: list(map(self._number, tensors)) for key, tensors in ports.items()}
        shapes = [list(each.shape or (1,)) for each in self._numbers]
        return CompiledRegion(
            {**description, "shapes": shapes, "steps": steps},
            [each.data for each in constants if each.data is not None],
        )

    def _number(self, tensor: Tensor) -> int:
        return self._numbers.setdefault(tensor, len(self._numbers))

    def _view(self, tensor: Tensor, order: Order = None, shape: Order = None) -> Step:
        extents = tensor.shape or (1,)
        order = list(order or range(len(extents)))
        shape = list(shape or (extents[axis] for axis in order))
        return {"tensor": self._number(tensor), "order": order, "shape": shape}

    def _step(self, op: Operation) -> tuple[Step, Tensor]:
        """The step that starts with `op`, and the tensor that it ends in."""
        if op.name in rules.CONVOLUTIONS:
            return self._convolution(op)
        if op.name in rules.PRODUCTS:
            return self._product(op)
        if op.name == "nn.batch_norm":
            return self._batch_norm(op)
        if op.name == "multiply" and (normalization := self._scale_and_shift(op)):
            return normalization
        source, result = self._view(op.operands[0]), self._view(op.results[0])
        if op.name in rules.POOLS:
            step = self._pool(op)
        elif op.name in rules.ARITHMETIC:
            step = self._arithmetic(op)
        elif op.name == "nn.softmax":
            step = {"kind": "softmax", "axis": op.attrs["axis"] % len(op.results[0].shape)}
        else:
            step = {"kind": "activation", "activation": _activation(op)}
        return {"source": source, "result": result, **step}, op.results[0]

    def _next(self, tensor: Tensor, *names: str) -> Operation | None:
        """The one use of `tensor`, if it can join the step that computes it."""
        users = self._users[tensor]
        if len(users) != 1 or tensor in self._region.outputs or users[0] in self._taken:
            return None
        return (
            users[0]
            if users[0].name in names and users[0].results[0].shape == tensor.shape
            else None
        )

    def _take(self, op: Operation) -> Tensor:
        self._taken.add(op)
        return op.results[0]

    def _epilogue(self, result: Tensor, axis: int) -> tuple[Step, Tensor]:
        """Takes a bias along `axis`, a sum and an activation, or those of them that follow."""
        found: Step = {}
        if (op := self._next(result, "add", "nn.bias_add")) and _axis(op, result) == axis:
            found["bias"], result = _other(op, result), self._take(op)
        if (op := self._next(result, "add")) and _other(op, result).shape == result.shape:
            found["summand"], result = _other(op, result), self._take(op)
        if op := self._next(result, *rules.ACTIVATIONS):
            found["activation"], result = _activation(op), self._take(op)
        return found, result

    def _finish(
        self, step: Step, op: Operation, axis: int, bias: Order, order: Order, shape: Order
    ) -> tuple[Step, Tensor]:
        found, result = self._epilogue(op.results[0], axis)
        if "bias" in found:
            found["bias"] = self._view(found["bias"], shape=bias)
        if "summand" in found:
            found["summand"] = self._view(found["summand"], order, shape)
        return {**step, **found, "result": self._view(result, order, shape)}, result

    def _convolution(self, op: Operation) -> tuple[Step, Tensor]:
        (data, kernel), attrs = op.operands, op.attrs
        kernel_order, groups = channels_first(attrs["kernel_layout"]), attrs["groups"]
        outputs, inputs, *sizes = (kernel.shape[axis] for axis in kernel_order)
        data_order = channels_first(attrs["data_layout"])
        order = channels_first(attrs["out_layout"] or attrs["data_layout"])
        grouped = [groups, outputs // groups, inputs, *sizes] if groups > 1 else None
        step = {
            "kind": "convolution",
            "source": self._view(data, data_order),
            "weights": self._view(kernel, kernel_order, grouped),
            "strides": attrs["strides"],
            "gaps": [each - 1 for each in attrs["dilation"]],
            "before": attrs["padding"][: len(sizes)],
            "after": attrs["padding"][len(sizes) :],
        }
        return self._finish(step, op, order[1], [outputs], order, None)

    def _product(self, op: Operation) -> tuple[Step, Tensor]:
        (a, b), shape = op.operands, op.results[0].shape
        turns = op.attrs.get("transpose_a", False), op.attrs.get("transpose_b", True)
        if len(b.shape) == 2 and not turns[0]:
            shape = (math.prod(shape[:-1]), shape[-1])
            source = self._view(a, shape=(shape[0], a.shape[-1]))
        else:
            source = self._matrices(a, turns[0], len(shape))
        step = {
            "kind": "matmul",
            "source": source,
            "weights": self._matrices(b, turns[1], len(shape)),
        }
        bias = _padded(shape[-1:], len(shape))
        return self._finish(step, op, len(op.results[0].shape) - 1, bias, None, shape)

    def _matrices(self, tensor: Tensor, is_transposed: bool, rank: int) -> Step:
        *batch, row, column = range(len(tensor.shape))
        order = [*batch, column, row] if is_transposed else [*batch, row, column]
        return self._view(tensor, order, _padded([tensor.shape[axis] for axis in order], rank))

    def _pool(self, op: Operation) -> Step:
        attrs, window = op.attrs, rules.pool_window(op)
        average = "average_with_padding" if attrs.get("count_include_pad") else "average"
        layout = attrs.get("layout", "NCHW")
        order = channels_first(attrs.get("out_layout") or layout)
        return {
            "kind": "pool",
            "algorithm": "max" if "max" in op.name else average,
            "source": self._view(op.operands[0], channels_first(layout)),
            "result": self._view(op.results[0], order),
            "strides": [axis.stride for axis in window],
            "sizes": [axis.size for axis in window],
            "gaps": [0] * len(window),
            "before": [axis.before for axis in window],
            "after": [axis.after + axis.overhang for axis in window],
        }

    def _arithmetic(self, op: Operation) -> Step:
        shape = op.results[0].shape
        data, other = op.operands if op.operands[0].shape == shape else op.operands[::-1]
        return {
            "kind": "arithmetic",
            "algorithm": "add" if op.name == "nn.bias_add" else op.name,
            "source": self._view(data),
            "other": self._view(other, shape=_aligned(op, other)),
        }

    def _batch_norm(self, op: Operation) -> tuple[Step, Tensor]:
        (data, scale, shift, mean, variance), attrs = op.operands, op.attrs
        vectors = {"mean": mean, "variance": variance}
        vectors |= {"scale": scale} if attrs["scale"] else {}
        vectors |= {"shift": shift} if attrs["center"] else {}
        axis = attrs["axis"] % len(data.shape)
        return self._normalization(data, op.results[0], axis, vectors, attrs["epsilon"])

    def _scale_and_shift(self, op: Operation) -> tuple[Step, Tensor] | None:
        """A multiplication and an addition along one axis are a batch norm of standard data."""
        scaled = op.results[0]
        data = next(each for each in op.operands if each.shape == scaled.shape)
        axis, addition = _axis(op, data), self._next(scaled, "add", "nn.bias_add")
        if axis is None or len(data.shape) < 2 or not addition or _axis(addition, scaled) != axis:
            return None
        zeros = np.zeros(data.shape[axis], np.float32)
        mean, variance = (Tensor(x.shape, x.dtype, x) for x in (zeros, zeros + 1))
        scale, shift = _other(op, data), _other(addition, scaled)
        vectors = {"mean": mean, "variance": variance, "scale": scale, "shift": shift}
        return self._normalization(data, self._take(addition), axis, vectors, 0.0)

    def _normalization(
        self, data: Tensor, result: Tensor, axis: int, vectors: dict[str, Tensor], epsilon: float
    ) -> tuple[Step, Tensor]:
        order = [each for each in range(len(data.shape)) if each != axis]
        order.insert(1, axis)
        step = {"kind": "batch_norm", "epsilon": epsilon, "source": self._view(data, order)}
        step |= {key: self._view(x, shape=[data.shape[axis]]) for key, x in vectors.items()}
        if relu := self._next(result, "nn.relu"):
            step["activation"], result = _activation(relu), self._take(relu)
        return {**step, "result": self._view(result, order)}, result

    def _copies_of_statistics(self, op: Operation) -> list[Step]:
        """The second and third results of a batch norm are its mean and its variance."""
        return [
            {"kind": "copy", "source": self._view(source), "result": self._view(result)}
            for source, result in zip(op.operands[3:], op.results[1:], strict=False)
            if self._users[result] or result in self._region.outputs
        ]


def _other(op: Operation, operand: Tensor) -> Tensor:
    return op.operands[op.operands[0] is operand]


def _padded(shape: Sequence[int], rank: int) -> list[int]:
    return [*[1] * (rank - len(shape)), *shape]


def _aligned(op: Operation, operand: Tensor) -> list[int]:
    """The shape of the operand that `op` broadcasts, at the rank of the result."""
    rank = len(op.results[0].shape)
    trailing = rank - 1 - op.attrs["axis"] % rank if op.name == "nn.bias_add" else 0
    return _padded([*operand.shape, *[1] * trailing], rank)


def _axis(op: Operation, data: Tensor) -> int | None:
    """The axis of `data` along which the other operand of `op` is a vector, if it is one."""
    if op.name == "nn.bias_add" and op.operands[0] is not data:
        return None
    axes = [axis for axis, n in enumerate(_aligned(op, _other(op, data))) if n != 1]
    return axes[0] if len(axes) == 1 else None


def _activation(op: Operation) -> tuple[str, float, float]:
    """oneDNN's algorithm, and its two parameters."""
    match op.name:
        case "clip":
            low, high = (op.attrs[key] for key in ("a_min", "a_max"))
            return "clip", low, high
        case "nn.gelu":
            return "gelu_tanh" if op.attrs["approximate"] == "tanh" else "gelu_erf", 0, 0
        case "nn.relu" | "nn.leaky_relu":
            return "relu", op.attrs.get("alpha", 0), 0
    return "logistic" if op.name == "sigmoid" else op.name, 0, 0
