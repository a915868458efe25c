"""Relay's arrays and devices. An array always lives on the host; a run copies it to its GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import InputError, OptionError

_DEVICE_TYPES = {"cpu": 1, "llvm": 1, "c": 1, "cuda": 2, "gpu": 2, "nvptx": 2}


@dataclass(frozen=True)
class Device:
    device_type: int  # DLPack's number
    device_id: int = 0

    @property
    def exist(self) -> bool:
        return self.device_type == 1 or self.device_id < _count_gpus()

    def sync(self) -> None:
        """Nothing is ever pending: a run returns when its results are on the host."""

    def __repr__(self) -> str:
        return f"{'cpu' if self.device_type == 1 else 'cuda'}({self.device_id})"


def device(dev_type: Any, dev_id: int = 0) -> Device:
    """The device for a name such as "cpu", a target, or a DLPack number."""
    if isinstance(dev_type, Device):
        return dev_type
    number = dev_type if isinstance(dev_type, int) else _DEVICE_TYPES.get(_kind(dev_type))
    if number not in (1, 2):
        raise OptionError(f"unknown device {dev_type!r}: Baton has cpu and cuda")
    return Device(number, dev_id)


def cpu(dev_id: int = 0) -> Device:
    return device("cpu", dev_id)


def cuda(dev_id: int = 0) -> Device:
    return device("cuda", dev_id)


def _kind(target: object) -> str:
    return str(target).strip().partition(" ")[0]


def _count_gpus() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


class NDArray:
    """Owns the NumPy array that it is given. `array` makes one from a copy."""

    def __init__(self, data: np.ndarray, device: Device | None = None) -> None:
        self._data = data
        self.device = device or cpu()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def dtype(self) -> str:
        return self._data.dtype.name

    def numpy(self) -> np.ndarray:
        return self._data.copy()

    def copyfrom(self, source_array: Any) -> NDArray:
        source = np.asarray(source_array)
        if source.shape != self.shape:
            raise InputError(f"cannot copy the shape {source.shape} into the shape {self.shape}")
        self._data[...] = source
        return self

    def copyto(self, target: NDArray | Device) -> NDArray:
        return target.copyfrom(self) if isinstance(target, NDArray) else array(self, target)

    def same_as(self, other: object) -> bool:
        return self is other

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._data, dtype, copy=copy)

    def __str__(self) -> str:
        return str(self._data)

    def __repr__(self) -> str:
        return f"<baton.nd.NDArray shape={self.shape}, {self.device}>\n{self._data!r}"


def array(arr: Any, device: Device | None = None) -> NDArray:
    data = np.array(arr, order="C")
    if data.dtype.kind in "OSU":
        raise InputError(f"an NDArray holds numbers, not {data.dtype}")
    return NDArray(data, device)


def empty(
    shape: Sequence[int], dtype: DTypeLike = "float32", device: Device | None = None
) -> NDArray:
    return NDArray(np.zeros(shape, dtype), device)
