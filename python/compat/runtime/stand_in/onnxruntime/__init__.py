"""Baton, under ONNX Runtime's name. `baton.runtime.replace_onnxruntime` puts this on the path."""
# ruff: noqa: F401

from typing import NoReturn

from baton.runtime.inference import InferenceSession, NodeArg, set_seed
from baton.runtime.inference_binding import IOBinding
from baton.runtime.inference_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from baton.runtime.inference_values import OrtValue
from baton.runtime.metadata import ModelMetadata

__version__ = "1.32.0"
"""That of the interface, since packages choose what to call by it."""


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"Baton stands in for onnxruntime here, and has no {name!r}")
