"""One offloaded convolution: its description in the artifact, and the calls that run it."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from typing import Any

from baton.errors import BackendError
from baton.offload.backend import CompiledRegion
from baton.offload.cudnn.library import ENUMS, Ranking, open_library
from baton.offload.region import Region, Tensor

LOGGER = logging.getLogger(__package__)
"""Is told, at the level INFO, which calls each convolution makes."""

KERNEL_LAYOUTS = {"NHWC": "OHWI", "NCHW": "OIHW"}
DATA_TYPES = {"float32": ENUMS["CUDNN_DATA_FLOAT"], "float16": ENUMS["CUDNN_DATA_HALF"]}

# The arena is planned before cuDNN can be asked, so the algorithm must fit what is set aside.
_WORKSPACE_BYTES = (4 << 20, 256 << 20)

# Some algorithms hand the workspace on to cuBLAS, which wants more than the arena promises.
_WORKSPACE_ALIGNMENT = 256

# The others are Winograd's and the FFT, which are less exact. The first needs no workspace.
_ALGORITHMS = [
    ENUMS[f"CUDNN_CONVOLUTION_FWD_ALGO_{name}"]
    for name in ("IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM", "GEMM")
]
_IMPLICIT, _PRECOMPUTED = _ALGORITHMS[:2]

_FUSED = "the fused call"

# For float16 too, scales are floats.
_ONE, _ZERO = c_float(1), c_float(0)


def spread_padding(padding: Sequence[int]) -> tuple[int, ...]:
    """Top, left, bottom and right."""
    return tuple(padding) * (4 // len(padding))


def describe(region: Region) -> CompiledRegion:
    # The patterns' only casts widen a bias and round the result, both of which cuDNN does itself.
    uncast = {x.results[0]: x.operands[0] for x in region.operators if x.name == "cast"}
    steps = [operation for operation in region.operators if operation.name != "cast"]
    names = [operation.name for operation in steps]
    if not re.fullmatch(r"nn.conv2d( (add|nn.bias_add)( nn.relu)?)?", " ".join(names)):
        raise BackendError(f"a region must be one of its patterns, not {', '.join(names)}")
    convolution, *rest = steps
    (result,), attrs = convolution.results, convolution.attrs
    dtype = convolution.operands[0].dtype
    biases = [operand for each in rest[:1] for operand in each.operands if operand is not result]
    operands = [*convolution.operands, *(uncast.get(each, each) for each in biases)]
    constants = [each for each in dict.fromkeys(operands) if each not in region.inputs]
    layout = attrs["data_layout"]

    def channels_first(tensor: Tensor) -> list[int]:
        """cuDNN takes extents in this order, whatever the layout."""
        return [tensor.shape[layout.index(axis)] for axis in "NCHW"]

    tensors = (*convolution.operands, result)
    size = sum(math.prod(each.shape) for each in tensors) * dtype.itemsize
    workspace = min(max(2 * size, _WORKSPACE_BYTES[0]), _WORKSPACE_BYTES[1])
    description = {
        "layout": layout,
        "dtype": dtype.name,
        "shapes": [channels_first(each) for each in tensors],
        "window": [*spread_padding(attrs["padding"])[:2], *attrs["strides"], *attrs["dilation"]],
        "groups": attrs["groups"],
        "has_relu": names[-1] == "nn.relu",
        "slots": [[*region.inputs, *constants].index(each) for each in operands],
        "workspace_bytes": workspace,
    }
    arrays = [each.data.astype(dtype, copy=False) for each in constants if each.data is not None]
    return CompiledRegion(description, arrays, workspace + _WORKSPACE_ALIGNMENT)


class Convolution:
    """`slots` say where the data, the weights and any bias are among a call's addresses."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self._cudnn = cudnn = open_library()
        self._slots, self._has_relu = description["slots"], description["has_relu"]
        self._room = description["workspace_bytes"]
        layout, dtype = (
            ENUMS[f"CUDNN_TENSOR_{description['layout']}"],
            DATA_TYPES[description["dtype"]],
        )
        data, weights, result = description["shapes"]

        def tensor(shape: Sequence[int]) -> c_void_p:
            descriptor = cudnn.create("Tensor", self)
            cudnn.call("cudnnSetTensor4dDescriptor", descriptor, layout, dtype, *shape)
            return descriptor

        self._data, self._result, self._bias = map(tensor, (data, result, (1, result[1], 1, 1)))
        self._weights = cudnn.create("Filter", self)
        cudnn.call("cudnnSetFilter4dDescriptor", self._weights, dtype, layout, *weights)

        self._window = window = cudnn.create("Convolution", self)
        mode, sums = ENUMS["CUDNN_CROSS_CORRELATION"], DATA_TYPES["float32"]
        cudnn.call("cudnnSetConvolution2dDescriptor", window, *description["window"], mode, sums)
        cudnn.call("cudnnSetConvolutionGroupCount", window, description["groups"])
        # By default, cuDNN would round float32 to tf32.
        arithmetic = ENUMS["CUDNN_FMA_MATH" if dtype == sums else "CUDNN_TENSOR_OP_MATH"]
        cudnn.call("cudnnSetConvolutionMathType", window, arithmetic)

        self._activation = cudnn.create("Activation", self)
        function = ENUMS["CUDNN_ACTIVATION_RELU" if self._has_relu else "CUDNN_ACTIVATION_IDENTITY"]
        # cuDNN may decline to fuse with this, but without it a ReLU turns NaN into zero.
        nans = ENUMS["CUDNN_PROPAGATE_NAN"]
        cudnn.call("cudnnSetActivationDescriptor", self._activation, function, nans, 0.0)

        self._algorithm = self._choose_algorithm()
        self._path, self._reported = _FUSED, ""
        if len(self._slots) < 3:
            self._path = "one plain call"
        elif not self._has_relu and self._algorithm != _PRECOMPUTED:
            self._path = "separate calls, since only one algorithm fuses a bias with no activation"

    def _choose_algorithm(self) -> int:
        """The best that fits, by cuDNN's own estimate."""
        cudnn, count = self._cudnn, c_int()
        problem = cudnn.handle, self._data, self._weights, self._window, self._result
        rankings = (Ranking * (2 * ENUMS["CUDNN_CONVOLUTION_FWD_ALGO_COUNT"]))()
        cudnn.call(
            "cudnnGetConvolutionForwardAlgorithm_v7",
            *problem,
            len(rankings),
            byref(count),
            rankings,
        )

        def fits(algorithm: int) -> bool:
            arguments = *problem, algorithm, byref(size := c_size_t())
            refusal = cudnn.attempt("cudnnGetConvolutionForwardWorkspaceSize", *arguments)
            return not refusal and size.value <= self._room

        ranked = [each.algo for each in rankings[: count.value] if each.status == 0]
        candidates = dict.fromkeys(
            a for a in (*ranked, _PRECOMPUTED, _IMPLICIT) if a in _ALGORITHMS
        )
        if (chosen := next(filter(fits, candidates), None)) is None:
            raise BackendError(f"cuDNN has no algorithm for it within {self._room:,} bytes")
        return chosen

    def run(self, addresses: Sequence[int], stream: int) -> None:
        self._enqueue(addresses, stream)
        if self._reported != self._path:
            LOGGER.info("cuDNN ran %s", self._path)
            self._reported = self._path

    def _enqueue(self, addresses: Sequence[int], stream: int) -> None:
        cudnn, one, zero = self._cudnn, byref(_ONE), byref(_ZERO)
        data, weights, *bias = (addresses[slot] for slot in self._slots)
        address, workspace = addresses[-2:]
        workspace += -workspace % _WORKSPACE_ALIGNMENT
        cudnn.use_stream(stream)
        result = self._result, address
        operands = self._data, data, self._weights, weights, self._window
        convolving = cudnn.handle, one, *operands, self._algorithm, workspace, self._room
        if self._path == _FUSED:
            # The residual input, with its scale of 0, is never read.
            ending = zero, *result, self._bias, *bias, self._activation, *result
            refusal = cudnn.attempt("cudnnConvolutionBiasActivationForward", *convolving, *ending)
            if not refusal:
                return
            self._path = f"separate calls, since the fused one gave {refusal}"
        cudnn.call("cudnnConvolutionForward", *convolving, zero, *result)
        if bias:
            cudnn.call("cudnnAddTensor", cudnn.handle, one, self._bias, *bias, one, *result)
        if self._has_relu:
            in_place = one, *result, zero, *result
            cudnn.call("cudnnActivationForward", cudnn.handle, self._activation, *in_place)
