"""ONNX Runtime's `OrtValue`, and its names for the types of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from baton.errors import InputError, UnsupportedError
from baton.runtime import dlpack
from baton.runtime.dtypes import dtype_named

# NumPy's name of each type that a model may take or give, by its number in onnx.proto.
_DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    16: "bfloat16",
}
_NUMBERS = {name: number for number, name in _DTYPES.items()}
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "undefined"}


def tensor_type(dtype_name: str) -> str:
    """Such as "tensor(float)" for "float32"."""
    return f"tensor({_ONNX_NAMES.get(dtype_name, dtype_name)})"


def dtype_name_of(type_name: str) -> str:
    """The inverse of `tensor_type`."""
    for name in _NUMBERS:
        if tensor_type(name) == type_name:
            return name
    raise InputError(f"Baton has no tensors of the type {type_name!r}")


def as_dtype(element_type: Any) -> np.dtype:
    """From NumPy's type, or ONNX's number."""
    if isinstance(element_type, int):
        name = _DTYPES.get(element_type)
    else:
        name = None if element_type is None else np.dtype(element_type).name
    if name not in _NUMBERS:
        raise InputError(f"Baton has no tensors of the element type {element_type!r}")
    return dtype_named(name)


def check_device(device_type: str) -> None:
    if device_type != "cpu":
        raise UnsupportedError(
            f"Baton's OrtValue and IOBinding hold only main memory, not that of {device_type!r}; "
            "`run` takes arrays and DLPack tensors, on a GPU too"
        )


def array_at(address: int, shape: Sequence[int], element_type: Any) -> np.ndarray:
    """A row-major view of memory that the caller keeps alive."""
    dtype, extents = as_dtype(element_type), tuple(map(int, shape))
    if min(extents, default=0) < 0:
        raise InputError(f"a buffer cannot have the shape {list(extents)}")
    if not address and 0 not in extents:
        raise InputError(f"a buffer of the shape {list(extents)} cannot be at the address 0")
    return dlpack.view_at(address, extents, dtype, is_writable=True)


class OrtValue:
    """A row-major tensor in main memory. It shares that with the array that it is made from."""

    def __init__(self, array: np.ndarray) -> None:
        if not isinstance(array, np.ndarray):
            raise InputError(f"an OrtValue is made from an array, not a {type(array).__name__}")
        self._array = np.asarray(array, as_dtype(array.dtype), order="C")

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: np.ndarray, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        check_device(device_type)
        return OrtValue(numpy_obj)

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: np.ndarray, onnx_element_type: int) -> OrtValue:
        """Reads the array's bits as that type, which must be as wide as its own."""
        if (dtype := as_dtype(onnx_element_type)).itemsize != data.itemsize:
            raise InputError(f"the bits of {data.dtype.name} cannot be read as {dtype.name}")
        return OrtValue(data.view(dtype))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        check_device(device_type)
        return OrtValue(np.zeros(shape, as_dtype(element_type)))

    @staticmethod
    def from_dlpack(data: Any) -> OrtValue:
        try:
            return OrtValue(dlpack.view(data, is_writable=True))
        except BufferError as error:
            raise InputError(f"an OrtValue cannot share this tensor: {error}") from None

    def numpy(self) -> np.ndarray:
        return self._array

    def update_inplace(self, data: np.ndarray | OrtValue) -> None:
        source, own = np.asarray(data), self._array
        if (source.shape, source.dtype) != (own.shape, own.dtype):
            raise InputError(
                f"a buffer of {own.dtype.name} {list(own.shape)} cannot hold a tensor of "
                f"{source.dtype.name} {list(source.shape)}"
            )
        if not own.flags.writeable:
            raise InputError("the buffer is read-only")
        np.copyto(own, source)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return tensor_type(self._array.dtype.name)

    def element_type(self) -> int:
        return _NUMBERS[self._array.dtype.name]

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> object:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()
