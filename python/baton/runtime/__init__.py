"""Runs compiled models. It needs only NumPy, and never loads the compiler."""

from baton.runtime.model import Model, load
from baton.runtime.module import Module, load_module, load_param_dict, save_param_dict
from baton.runtime.ndarray import Device, NDArray, cpu, cuda, device
from baton.runtime.signature import TensorInfo

__all__ = [
    "Device",
    "Model",
    "Module",
    "NDArray",
    "TensorInfo",
    "cpu",
    "cuda",
    "device",
    "load",
    "load_module",
    "load_param_dict",
    "save_param_dict",
]
