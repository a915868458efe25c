"""The part of cuDNN 9's C API that the back end calls. It is loaded on first use."""

import ctypes
import functools
import weakref
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from baton.errors import BackendError
from baton.support.installation import packaged_file

ENUMS = {
    "CUDNN_TENSOR_NCHW": 0,
    "CUDNN_TENSOR_NHWC": 1,
    "CUDNN_DATA_FLOAT": 0,
    "CUDNN_DATA_HALF": 2,
    "CUDNN_CROSS_CORRELATION": 1,
    "CUDNN_TENSOR_OP_MATH": 1,
    "CUDNN_FMA_MATH": 3,
    "CUDNN_ACTIVATION_RELU": 1,
    "CUDNN_ACTIVATION_IDENTITY": 5,
    "CUDNN_PROPAGATE_NAN": 1,
    "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM": 0,
    "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM": 1,
    "CUDNN_CONVOLUTION_FWD_ALGO_GEMM": 2,
    "CUDNN_CONVOLUTION_FWD_ALGO_COUNT": 8,
    "CUDNN_STATUS_BAD_PARAM": 2000,
    "CUDNN_STATUS_NOT_SUPPORTED": 3000,
}


class Ranking(ctypes.Structure):
    """`cudnnConvolutionFwdAlgoPerf_t`."""

    _fields_ = (
        ("algo", c_int),
        ("status", c_int),
        ("time", c_float),
        ("memory", c_size_t),
        ("determinism", c_int),
        ("mathType", c_int),
        ("reserved", c_int * 3),
    )


_P = c_void_p
_KINDS = ("Tensor", "Filter", "Convolution", "Activation")
_CONVOLVING = (*[_P] * 7, c_int, _P, c_size_t)

PARAMETERS: dict[str, tuple[Any, ...]] = {
    "cudnnCreate": (POINTER(_P),),
    "cudnnSetStream": (_P, _P),
    **{f"cudnnCreate{kind}Descriptor": (POINTER(_P),) for kind in _KINDS},
    **{f"cudnnDestroy{kind}Descriptor": (_P,) for kind in _KINDS},
    "cudnnSetTensor4dDescriptor": (_P, *[c_int] * 6),
    "cudnnSetFilter4dDescriptor": (_P, *[c_int] * 6),
    "cudnnSetConvolution2dDescriptor": (_P, *[c_int] * 8),
    "cudnnSetConvolutionGroupCount": (_P, c_int),
    "cudnnSetConvolutionMathType": (_P, c_int),
    "cudnnSetActivationDescriptor": (_P, c_int, c_int, c_double),
    "cudnnGetConvolutionForwardAlgorithm_v7": (*[_P] * 5, c_int, POINTER(c_int), POINTER(Ranking)),
    "cudnnGetConvolutionForwardWorkspaceSize": (*[_P] * 5, c_int, POINTER(c_size_t)),
    "cudnnConvolutionForward": (*_CONVOLVING, *[_P] * 3),
    "cudnnConvolutionBiasActivationForward": (*_CONVOLVING, *[_P] * 8),
    "cudnnAddTensor": (_P,) * 7,
    "cudnnActivationForward": (_P,) * 8,
}
"""Each of these functions gives a status."""

_FILE = "libcudnn.so.9"

# Each wheel of cuDNN, with the wheels and files of cuBLASLt and NVRTC for the same CUDA.
_WHEELS = {
    "nvidia-cudnn-cu13": {
        "nvidia-cublas": "libcublasLt.so.13",
        "nvidia-cuda-nvrtc": "libnvrtc.so.13",
    },
    "nvidia-cudnn-cu12": {
        "nvidia-cublas-cu12": "libcublasLt.so.12",
        "nvidia-cuda-nvrtc-cu12": "libnvrtc.so.12",
    },
}


def find_library() -> str:
    """The path in NVIDIA's wheel, or else the name for the system's loader."""
    return next((str(found) for each in _WHEELS if (found := packaged_file(each, _FILE))), _FILE)


def _find_dependencies() -> Iterator[Path]:
    """The libraries that cuDNN's wheel opens by name, where other wheels have installed them."""
    wheels = next((needs for wheel, needs in _WHEELS.items() if packaged_file(wheel, _FILE)), {})
    for wheel, name in wheels.items():
        if found := packaged_file(wheel, name):
            # NVRTC opens its builtins by name in turn.
            yield from sorted(found.parent.glob(f"{name.partition('.')[0]}-builtins.so.*"))
            yield found


def load_library() -> ctypes.CDLL:
    # The system's loader does not look in wheels, but it does find what is already loaded.
    for path in _find_dependencies():
        try:
            ctypes.CDLL(str(path))
        except OSError as error:
            raise BackendError(
                f"cuDNN needs {path.name}, which cannot be loaded ({error})"
            ) from None
    try:
        return ctypes.CDLL(find_library())
    except OSError as error:
        wheel = next(iter(_WHEELS))
        raise BackendError(f"cuDNN 9 is missing; install {wheel} ({error})") from None


class Library:
    """cuDNN, and its handle for the CUDA context that is current."""

    def __init__(self) -> None:
        self._library = load_library()
        for name, parameters in PARAMETERS.items():
            getattr(self._library, name).argtypes = parameters
        self._library.cudnnGetErrorString.restype = c_char_p
        self.handle, self._stream = _P(), 0
        self.call("cudnnCreate", byref(self.handle))

    def call(self, name: str, *arguments: Any) -> None:
        self._check(name, getattr(self._library, name)(*arguments))

    def attempt(self, name: str, *arguments: Any) -> str | None:
        """Gives the status's name if cuDNN has no way to do this, and None if it has done it."""
        status = getattr(self._library, name)(*arguments)
        refusals = ENUMS["CUDNN_STATUS_BAD_PARAM"], ENUMS["CUDNN_STATUS_NOT_SUPPORTED"]
        # A status's thousands say what kind it is.
        if status // 1000 * 1000 in refusals:
            return self._name_of(status)
        self._check(name, status)
        return None

    def _check(self, name: str, status: int) -> None:
        if status:
            raise BackendError(f"{name} gave {self._name_of(status)}")

    def _name_of(self, status: int) -> str:
        return str(self._library.cudnnGetErrorString(status).decode())

    def use_stream(self, stream: int) -> None:
        if stream != self._stream:
            self.call("cudnnSetStream", self.handle, stream)
            self._stream = stream

    def create(self, kind: str, owner: object) -> c_void_p:
        """A descriptor, which lasts as long as `owner`."""
        self.call(f"cudnnCreate{kind}Descriptor", byref(descriptor := _P()))
        weakref.finalize(
            owner, self.call, f"cudnnDestroy{kind}Descriptor", descriptor
        ).atexit = False
        return descriptor


@functools.cache
def open_library() -> Library:
    return Library()
