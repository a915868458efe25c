"""Runs compiled models. It needs only NumPy, and never loads the compiler."""

from baton import __version__
from baton.runtime.inference import InferenceSession, NodeArg
from baton.runtime.inference_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from baton.runtime.model import Model, load
from baton.runtime.module import Module, load_module, load_param_dict, save_param_dict
from baton.runtime.ndarray import Device, NDArray, cpu, cuda, device
from baton.runtime.signature import TensorInfo

__all__ = [
    "Device",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Model",
    "Module",
    "NDArray",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "TensorInfo",
    "__version__",
    "cpu",
    "cuda",
    "device",
    "get_available_providers",
    "get_device",
    "load",
    "load_module",
    "load_param_dict",
    "save_param_dict",
    "set_default_logger_severity",
]
