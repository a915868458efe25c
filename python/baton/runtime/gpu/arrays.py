"""Arrays on the GPU, which pass to and from other libraries by DLPack, with no copy."""

from __future__ import annotations

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.runtime.gpu.device import Memory
from baton.runtime.gpu.driver import ORDINAL, open_gpu

# DLPack's numbers.
_CUDA = 2
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
_BFLOAT = 4


class _Tensor(ctypes.Structure):
    """DLPack's `DLTensor`, with which a `DLManagedTensor` starts."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: object) -> _Tensor:
    return _Tensor.from_address(_open_capsule(capsule, b"dltensor"))


@dataclass(frozen=True, eq=False)
class DeviceArray:
    """A row-major array in the GPU's memory. `torch.from_dlpack` and its kin take it as it is."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    _owner: object

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def numpy(self) -> np.ndarray:
        """A copy in main memory."""
        array, device = np.empty(self.shape, self.dtype), open_gpu()
        with device.use():
            device.wait(for_all_streams=True)
            device.download(array, self.address)
        return array

    def tobytes(self) -> bytes:
        return self.numpy().tobytes()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("an array on the GPU cannot become NumPy's without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, ORDINAL

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: Any = None,
    ) -> object:
        """A run has finished when it returns, so no stream has anything to wait for."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this array is only given where it lies; numpy() makes a copy")
        # NumPy builds the capsule, never touching the data, and holds `self` until its user is
        # done. Only the device, and a dtype that NumPy lacks, are left to put right.
        is_bfloat = self.dtype.name == "bfloat16"
        interface = {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "typestr": "<u2" if is_bfloat else self.dtype.str,
        }
        capsule = np.asarray(
            SimpleNamespace(__array_interface__=interface, owner=self)
        ).__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        if is_bfloat:
            tensor.code = _BFLOAT
        return capsule


def to_gpu(array: np.ndarray) -> DeviceArray:
    """A copy on the GPU."""
    array, device = np.asarray(array, order="C"), open_gpu()
    with device.use():
        memory = Memory(device, array.nbytes)
        device.upload(memory.address, array)
        device.wait()
    return DeviceArray(memory.address, array.shape, array.dtype, memory)


def adopt(value: Any, name: str, dtype: np.dtype) -> DeviceArray:
    """A view of another library's array on the GPU, which must have this dtype."""
    try:
        tensor = _tensor_in(capsule := value.__dlpack__())
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the input {name!r} cannot be read by DLPack: {error}") from None
    if tensor.device_id != ORDINAL:
        raise InputError(
            f"the input {name!r} is on GPU {tensor.device_id}, but models run on GPU {ORDINAL}; "
            "choose that one with CUDA_VISIBLE_DEVICES"
        )
    kind = _KINDS.get(tensor.code, "unknown")
    found = kind if kind == "bool" else f"{kind}{tensor.bits}"
    if found != dtype.name or tensor.lanes != 1:
        raise InputError(f"the input {name!r} must be {dtype.name}, but is {found}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if tensor.strides and 0 not in shape:
        for axis, extent in enumerate(shape):
            if extent > 1 and tensor.strides[axis] != math.prod(shape[axis + 1 :]):
                raise InputError(f"the input {name!r} is on the GPU, so it must be contiguous")
    # A capsule that keeps its name still owns the tensor, and releases it when it goes.
    return DeviceArray((tensor.data or 0) + tensor.byte_offset, shape, dtype, capsule)
