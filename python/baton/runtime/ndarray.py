"""The array that a constant expression holds. It lives on the host, whatever its device."""

from __future__ import annotations

import ctypes
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import InputError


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


def _count_gpus() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


class NDArray:
    """Owns the NumPy array that it is given."""

    def __init__(self, data: np.ndarray, device: Device | None = None) -> None:
        self._data = data
        self.device = device or Device(1)

    @staticmethod
    def copy_of(source: Any, device: Device | None = None) -> NDArray:
        data = np.array(source, order="C")
        if data.dtype.kind in "OSU":
            raise InputError(f"an NDArray holds numbers, not {data.dtype}")
        return NDArray(data, device)

    @property
    def ctx(self) -> Device:
        """The older name of `device`."""
        return self.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def dtype(self) -> str:
        return self._data.dtype.name

    def numpy(self) -> np.ndarray:
        return self._data.copy()

    def asnumpy(self) -> np.ndarray:
        warnings.warn("asnumpy is the old name of numpy", DeprecationWarning, stacklevel=2)
        return self.numpy()

    def copyfrom(self, source_array: Any) -> NDArray:
        source = np.asarray(source_array)
        if source.shape != self.shape:
            raise InputError(f"cannot copy the shape {source.shape} into the shape {self.shape}")
        self._data[...] = source
        return self

    def copyto(self, target: NDArray | Device) -> NDArray:
        return target.copyfrom(self) if isinstance(target, NDArray) else self.copy_of(self, target)

    def same_as(self, other: object) -> bool:
        return self is other

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._data, dtype, copy=copy)

    def __str__(self) -> str:
        return str(self._data)

    def __repr__(self) -> str:
        return f"<baton.nd.NDArray shape={self.shape}, {self.device}>\n{self._data!r}"
