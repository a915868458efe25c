"""ONNX Runtime's options and providers, and what they mean to Baton."""

import contextlib
import importlib.util
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from baton.errors import InputError, OptionError, UnsupportedError
from baton.nd import cuda
from baton.runtime.inference_probes import (
    FreeAxis,
    is_theirs,
    probe_run_options,
    probe_session_options,
)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

Provider = str | tuple[str, Mapping[str, Any]]

# These ask for a file, which a script may go on to read.
_UNMET = {
    "enable_profiling": "`baton profile` times each kernel",
    "optimized_model_filepath": "`baton compile` writes the compiled model",
}

# Config entries that change the result unless they are empty or "0". The others tune the engine.
_REFUSED_ENTRIES = (
    "session.model_external_initializers_file_folder_path",
    "session.set_denormal_as_zero",
)

_FEED_INSTEAD = "change it in the model, or list it among the model's inputs and feed it"


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class SessionOptions:
    """The number of threads and fixed axes are honoured, and a session refuses what else would
    change the result. Any other of ONNX Runtime's attributes may be set: they steer an engine that
    Baton does not have."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _by_name: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _by_denotation: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _refusals: list[str] = field(default_factory=list, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        """The session reports this extent in place of the name, and accepts no other."""
        self._by_name[name] = extent

    def add_free_dimension_override_by_denotation(self, denotation: str, extent: int) -> None:
        self._by_denotation[denotation.lower()] = extent

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_initializer(self, name: str, value: Any) -> None:
        self._refusals.append(_replacing(name))

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any]) -> None:
        self._refusals += map(_replacing, names)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        self._refusals += (f"read {name!r} from memory; put it beside the model" for name in names)

    def register_custom_ops_library(self, path: str) -> None:
        self._refusals.append(f"load the custom ops of {path}")


@dataclass(eq=False)
class RunOptions:
    """Any attribute may be set. None has an effect, but that a run refuses `terminate`."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: Any) -> None:
        raise UnsupportedError("Baton has no adapters; feed their tensors to `run` as inputs")


def _entry(entries: Mapping[str, str], key: str) -> str:
    if key not in entries:
        raise OptionError(f"the options have no entry {key!r}")
    return entries[key]


def set_default_logger_severity(level: int) -> None:
    """Has no effect: Baton keeps no log."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect: Baton keeps no log."""


def disable_telemetry_events() -> None:
    """Has no effect: Baton reports nothing to anyone."""


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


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


def _replacing(name: str) -> str:
    return f"replace the initializer {name!r} through the session's options; {_FEED_INSTEAD}"


def read_session_options(
    options: Any, constants: Sequence[str], axes: Sequence[FreeAxis]
) -> dict[FreeAxis, int]:
    """The axes that the options fix. Whatever else would change this model's result is refused."""
    for key in _REFUSED_ENTRIES:
        value = ""
        # Both kinds of options raise a RuntimeError for an entry that they lack.
        with contextlib.suppress(AttributeError, RuntimeError):
            value = options.get_session_config_entry(key)
        if value not in ("", "0"):
            raise UnsupportedError(f"Baton cannot honour the session option {key}")
    refusals: list[str] = []
    extents: dict[FreeAxis, int] = {}
    if is_theirs(options, "SessionOptions"):
        replaced, extents = probe_session_options(options, constants, axes)
        refusals = list(map(_replacing, replaced))
    elif isinstance(options, SessionOptions):
        refusals = options._refusals
        for axis in axes:
            denoted = options._by_denotation.get(axis.denotation.lower())
            if (extent := options._by_name.get(axis.name, denoted)) is not None:
                if denoted not in (None, extent):
                    raise OptionError(f"the options fix {axis.name!r} at {extent} and {denoted}")
                extents[axis] = extent
    if refusals:
        raise UnsupportedError(f"Baton cannot {refusals[0]}")
    return extents


def check_run_options(options: Any) -> None:
    if getattr(options, "terminate", False):
        raise InputError("the run's options have `terminate` set")
    if is_theirs(options, "RunOptions"):
        probe_run_options(options)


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
