"""ONNX Runtime's options and providers, and what they mean to Baton."""

import importlib.util
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from baton.errors import OptionError
from baton.runtime.ndarray import cuda

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

type Provider = str | tuple[str, Mapping[str, Any]]

# These ask for a file, which a script may go on to read.
_UNMET = {
    "enable_profiling": "`baton profile` times each kernel",
    "optimized_model_filepath": "`baton compile` writes the compiled model",
}


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Only the number of threads changes how a model runs. Any other of ONNX Runtime's
    attributes may be set: they steer an engine that Baton does not have."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    _extents: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        """The session reports this extent in place of the name."""
        self._extents[name] = extent

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


class RunOptions:
    """Any attribute may be set, and none has an effect."""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


def set_default_logger_severity(level: int) -> None:
    """Has no effect: Baton keeps no log."""


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if _has_gpu() else [CPU]


def get_device() -> str:
    return "GPU" if _has_gpu() else "CPU"


def _has_gpu() -> bool:
    return importlib.util.find_spec("cuda") is not None and cuda().exist


def note_unmet_options(options: Any) -> None:
    for name, remedy in _UNMET.items():
        if getattr(options, name, None):
            warnings.warn(f"Baton ignores the option {name}; {remedy}", stacklevel=3)


def choose_provider(
    providers: Sequence[Provider] | None, options: Sequence[Mapping[str, Any]] | None
) -> str:
    """The first that is here, or else the CPU. As in ONNX Runtime, a missing one is a warning."""
    if isinstance(providers, str):
        raise OptionError(f"providers must be a list, such as [{providers!r}]")
    if options and len(options) != len(providers or ()):
        raise OptionError("provider_options must have one entry for each of the providers")
    for position, provider in enumerate(providers or ()):
        name, settings = (provider, {}) if isinstance(provider, str) else provider
        if name == CPU:
            break
        if name == CUDA and _has_gpu():
            if str((options[position] if options else settings).get("device_id", 0)) != "0":
                raise OptionError("models run on GPU 0; choose that one with CUDA_VISIBLE_DEVICES")
            return CUDA
        available = ", ".join(get_available_providers())
        warnings.warn(f"the provider {name} is not available; there is {available}", stacklevel=3)
    return CPU
