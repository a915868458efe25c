"""TVM's functions for making arrays and devices. `ctx` is the older name of `device`."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import OptionError
from baton.runtime.ndarray import Device, NDArray

__all__ = ["Device", "NDArray", "array", "context", "cpu", "cuda", "device", "empty", "gpu"]

_DEVICE_TYPES = {"cpu": 1, "llvm": 1, "c": 1, "cuda": 2, "gpu": 2, "nvptx": 2}


class ShapeTuple(tuple[int, ...]):
    """A shape as a value of a running program."""

    __slots__ = ()

    def __new__(cls, shape: Iterable[SupportsIndex] = ()) -> "ShapeTuple":
        return super().__new__(cls, map(operator.index, shape))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        return f"ShapeTuple({list(self)})"


def device(dev_type: Any, dev_id: int = 0) -> Device:
    """The device for a name such as "cpu", a target, or a DLPack number."""
    if isinstance(dev_type, Device):
        return dev_type
    kind = str(dev_type).strip().partition(" ")[0]
    number = dev_type if isinstance(dev_type, int) else _DEVICE_TYPES.get(kind)
    if number not in (1, 2):
        raise OptionError(f"unknown device {dev_type!r}: Baton has cpu and cuda")
    return Device(number, dev_id)


def cpu(dev_id: int = 0) -> Device:
    return device("cpu", dev_id)


def cuda(dev_id: int = 0) -> Device:
    return device("cuda", dev_id)


context, gpu = device, cuda  # their older names


def array(arr: Any, device: Device | None = None, *, ctx: Device | None = None) -> NDArray:
    return NDArray.copy_of(arr, device or ctx)


def empty(
    shape: Sequence[int],
    dtype: DTypeLike = "float32",
    device: Device | None = None,
    *,
    ctx: Device | None = None,
) -> NDArray:
    return NDArray(np.zeros(shape, dtype), device or ctx)
