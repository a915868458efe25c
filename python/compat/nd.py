"""Relay's arrays and devices, under TVM's name."""

from baton.runtime.ndarray import Device, NDArray, array, cpu, cuda, device, empty

__all__ = ["Device", "NDArray", "array", "cpu", "cuda", "device", "empty"]
