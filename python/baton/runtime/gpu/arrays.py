"""Arrays on the GPU, which pass to and from other libraries by DLPack, with no copy."""

import math
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.runtime.dlpack import tensor_in
from baton.runtime.gpu.device import Memory
from baton.runtime.gpu.driver import DEFAULT_STREAM, ORDINAL, open_gpu

# DLPack's numbers.
_CUDA = 2
_BFLOAT = 4


@dataclass(frozen=True, eq=False)
class DeviceArray:
    """A row-major array in the GPU's memory. `torch.from_dlpack` and its kin take it as it is.

    `streams` are those on which other libraries may have queued work that uses it.
    """

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    _owner: object
    streams: set[int] = field(default_factory=set, repr=False)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def numpy(self) -> np.ndarray:
        """A copy in main memory."""
        array, device = np.empty(self.shape, self.dtype), open_gpu()
        with device.use():
            device.follow(self.streams)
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
        """A run has finished when it returns, so `stream` has nothing to wait for. It is noted,
        since whatever next uses the memory must come after that stream's work."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this array is only given where it lies; numpy() makes a copy")
        self.streams.add(DEFAULT_STREAM if stream is None else stream)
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
        tensor = tensor_in(capsule)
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
        capsule, streams = _export(value)
        tensor = tensor_in(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the input {name!r} cannot be read by DLPack: {error}") from None
    if tensor.device_id != ORDINAL:
        raise InputError(
            f"the input {name!r} is on GPU {tensor.device_id}, but models run on GPU {ORDINAL}; "
            "choose that one with CUDA_VISIBLE_DEVICES"
        )
    if (found := tensor.dtype_name) != dtype.name:
        raise InputError(f"the input {name!r} must be {dtype.name}, but is {found}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if tensor.strides and 0 not in shape:
        for axis, extent in enumerate(shape):
            if extent > 1 and tensor.strides[axis] != math.prod(shape[axis + 1 :]):
                raise InputError(f"the input {name!r} is on the GPU, so it must be contiguous")
    # A capsule that keeps its name still owns the tensor, and releases it when it goes.
    return DeviceArray(tensor.address, shape, dtype, capsule, streams)


def _export(value: Any) -> tuple[object, set[int]]:
    """The capsule, and the streams after whose work its array is ready."""
    stream = open_gpu().input_stream
    try:
        capsule = value.__dlpack__(stream=stream)
    except TypeError:
        # With no stream, DLPack means the default one.
        return value.__dlpack__(), {DEFAULT_STREAM}
    return capsule, value.streams if isinstance(value, DeviceArray) else {stream}
