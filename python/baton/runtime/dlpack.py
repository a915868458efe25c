"""Reads other libraries' tensors by DLPack. NumPy's reader takes no bfloat16 or bare capsule."""

import ctypes
from collections.abc import Sequence
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.runtime.dtypes import dtype_named

# DLPack's numbers.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
_MAIN_MEMORY = (1, 3, 11)  # plain, and pinned by CUDA or ROCm
_MAJOR_VERSION = 1
_READ_ONLY = 1  # among the flags


class DLTensor(ctypes.Structure):
    """`DLTensor`, with which a `DLManagedTensor` starts."""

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

    @property
    def address(self) -> int:
        return (self.data or 0) + self.byte_offset

    @property
    def dtype_name(self) -> str:
        """By NumPy's scheme, though NumPy may not have it."""
        kind = _KINDS.get(self.code, "unknown")
        name = "bool" if (self.code, self.bits) == (_BOOL, 8) else f"{kind}{self.bits}"
        return name if self.lanes == 1 else f"{name}x{self.lanes}"


class _Versioned(ctypes.Structure):
    """`DLManagedTensorVersioned`."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    )


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, c_char_p)((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_open = _capsule_function("PyCapsule_GetPointer", c_void_p)


def is_tensor(value: object) -> bool:
    return hasattr(value, "__dlpack__") or type(value).__name__ == "PyCapsule"


def tensor_in(capsule: object) -> DLTensor:
    """The capsule keeps its name, and so still owns the tensor, which it releases when it goes."""
    if _is_named(capsule, b"dltensor"):
        return DLTensor.from_address(_open(capsule, b"dltensor"))
    if not _is_named(capsule, b"dltensor_versioned"):
        raise BufferError("it is not a DLPack capsule, or has been used up")
    managed = _Versioned.from_address(_open(capsule, b"dltensor_versioned"))
    if managed.major != _MAJOR_VERSION:
        raise BufferError(f"it has version {managed.major} of DLPack, not {_MAJOR_VERSION}")
    return managed.tensor


def view(value: Any, *, is_writable: bool = False) -> np.ndarray:
    """A view of a tensor in main memory, or of its capsule.

    It is read-only, unless `is_writable` is given and the tensor's owner allows it.
    """
    tensor = tensor_in(capsule := _export(value) if hasattr(value, "__dlpack__") else value)
    if tensor.device_type not in _MAIN_MEMORY:
        raise BufferError(f"it is on a device of DLPack's type {tensor.device_type}")
    try:
        dtype = dtype_named(tensor.dtype_name)
    except TypeError:
        raise BufferError(f"its dtype is {tensor.dtype_name}") from None
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = [n * dtype.itemsize for n in tensor.strides[: tensor.ndim]] if tensor.strides else []
    is_writable = is_writable and not _is_read_only(capsule)
    return view_at(tensor.address, shape, dtype, capsule, strides=strides, is_writable=is_writable)


def view_at(
    address: int,
    shape: Sequence[int],
    dtype: np.dtype,
    owner: object = None,
    *,
    strides: Sequence[int] = (),
    is_writable: bool,
) -> np.ndarray:
    """An array on this memory, which keeps `owner` alive. Without strides, it is row-major."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (address, not is_writable),
        "shape": tuple(shape),
        "strides": tuple(strides) or None,
        "typestr": f"|V{dtype.itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)


def _is_read_only(capsule: object) -> bool:
    if not _is_named(capsule, b"dltensor_versioned"):
        return False
    return bool(_Versioned.from_address(_open(capsule, b"dltensor_versioned")).flags & _READ_ONLY)


def _export(value: Any) -> object:
    # Only the versioned form can hold a read-only tensor, but older libraries do not know of it.
    try:
        return value.__dlpack__(max_version=(_MAJOR_VERSION, 0))
    except TypeError:
        return value.__dlpack__()
