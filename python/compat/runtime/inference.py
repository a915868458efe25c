"""ONNX Runtime's `InferenceSession`, over a compiled model."""

import copy
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from baton.errors import InputError, ModelError, UnsupportedError
from baton.runtime.artifact import MAGIC, is_artifact
from baton.runtime.inference_binding import IOBinding
from baton.runtime.inference_description import Description
from baton.runtime.inference_options import (
    CPU,
    CUDA,
    Provider,
    SessionOptions,
    check_run_options,
    choose_provider,
    note_unmet_options,
    read_session_options,
)
from baton.runtime.inference_probes import FreeAxis, is_theirs
from baton.runtime.inference_values import OrtValue, tensor_type
from baton.runtime.machine import thread_count
from baton.runtime.metadata import ModelMetadata
from baton.runtime.model import Model, load, load_bytes
from baton.runtime.signature import TensorInfo

_ONLY_ARRAYS = frozenset([np.ndarray])

_NO_NAMES = (
    "this artifact does not name its constants, so Baton cannot tell whether ONNX Runtime's "
    "options replace one; compile it again, or use baton.runtime.SessionOptions"
)


@dataclass
class NodeArg:
    """An input or an output. An open extent is its name, or None; an unknown rank gives []."""

    name: str
    type: str  # such as "tensor(float)"
    shape: list[int | str | None]


_seed: int | None = None


def set_seed(seed: int) -> None:
    """Seeds the random ops of each session that is made from now on."""
    global _seed
    _seed = seed


class InferenceSession:
    """Takes an artifact or, where the compiler is installed, an ONNX model: a path, or the bytes.

    `sess_options` may be ONNX Runtime's own. Further keywords are accepted, and have no effect.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self._options = sess_options or SessionOptions()
        note_unmet_options(self._options)
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise ModelError(f"a model is a path or bytes, not a {type(path_or_bytes).__name__}")
        self._source = path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes)
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: a fork has no threads
        self._open(choose_provider(providers, provider_options))

    # Packages read these private attributes of ONNX Runtime's session.

    @property
    def _model_path(self) -> str | None:
        return str(self._source) if isinstance(self._source, Path) else None

    @property
    def _model_bytes(self) -> bytes | None:
        return self._source if isinstance(self._source, bytes) else None

    @property
    def _providers(self) -> list[str]:
        return self.get_providers()

    @property
    def _provider_options(self) -> dict[str, dict[str, str]]:
        return self.get_provider_options()

    def _open(self, provider: str) -> None:
        threads = thread_count(self._options.intra_op_num_threads or None)
        if model := _load_if_artifact(self._source, threads):
            manifest = model._plans[0].manifest
            read_session_options(self._options, manifest.constants or (), ())
            if manifest.constants is None and is_theirs(self._options, "SessionOptions"):
                warnings.warn(_NO_NAMES, stacklevel=3)
            outputs, metadata = list(model.outputs.values()), manifest.metadata or ModelMetadata()
            provider = CUDA if manifest.device == "cuda" else CPU
        else:
            model, description = self._open_onnx(threads, on_gpu=provider == CUDA)
            outputs, metadata = list(description.outputs), description.metadata
        if _seed is not None:
            model.seed(_seed)
        self._model, self._metadata, self._provider = model, metadata, provider
        self._inputs, self._outputs = list(model.inputs.values()), outputs
        self._output_names = [info.name for info in outputs]
        self._defaults = list(model.optional_inputs.values())

    def _open_onnx(self, threads: int, *, on_gpu: bool) -> tuple[Model, Description]:
        from baton.driver.request import Request
        from baton.driver.restart import Restart

        restart = None
        if isinstance(self._source, Path) and not on_gpu:
            restart = Restart(self._source, Request(), [], Description)
            if model := restart.load(threads):
                axes = [FreeAxis(*each) for each in restart.note.free_axes]
                constants = model._plans[0].manifest.constants or ()
                if not read_session_options(self._options, constants, axes):
                    return model, restart.note

        from baton.runtime.inference_compiler import compile_onnx

        return compile_onnx(self._source, self._options, threads, restart, on_gpu=on_gpu)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[np.ndarray]:
        """The outputs with these names, or else all of them, in order. Any thread may call this."""
        known = self._output_names
        if isinstance(output_names, str):
            raise InputError(f"output_names must be a list, such as [{output_names!r}], or None")
        for name in output_names or ():
            if name not in known:
                raise InputError(f"the model has no output {name!r}; its outputs are {known}")
        if run_options is not None:
            check_run_options(run_options)
        if type(input_feed) is not dict or not _ONLY_ARRAYS.issuperset(
            map(type, input_feed.values())
        ):
            input_feed = self._as_inputs(input_feed)
        outputs = self._model.run(input_feed)
        return [outputs[name] for name in output_names or known]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: Any = None,
    ) -> list[OrtValue]:
        results = self.run(output_names, input_dict_ort_values, run_options)
        return [OrtValue(np.asarray(each)) for each in results]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: Any = None) -> None:
        iobinding._run(self, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[np.ndarray], Any, str], object],
        user_data: Any,
        run_options: Any = None,
    ) -> None:
        """Returns at once. Another thread runs the model, and then calls `callback` with the
        results, `user_data` and "", or else with no results and the error's message."""
        # The caller may reuse its containers for the next request.
        names, feed = copy.copy(output_names), self._as_inputs(input_feed)

        def serve() -> None:
            try:
                results, message = self.run(names, feed, run_options), ""
            except Exception as error:
                results, message = [], str(error) or type(error).__name__
            try:
                callback(results, user_data, message)
            except Exception:
                sys.excepthook(*sys.exc_info())  # The pool would keep it to itself.

        self._pool().submit(serve)

    def _pool(self) -> ThreadPoolExecutor:
        if pool := self._pools.get(os.getpid()):
            return pool
        # Runs that overlap each take the model's threads, so only so many fit the machine.
        most_runs = max(thread_count(None) // self._model.threads, 1)
        return self._pools.setdefault(os.getpid(), ThreadPoolExecutor(most_runs))

    def get_inputs(self) -> list[NodeArg]:
        return list(map(self._describe, self._inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(self._describe, self._outputs))

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(map(self._describe, self._defaults))

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_providers(self) -> list[str]:
        return list(dict.fromkeys([self._provider, CPU]))

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {"device_id": "0"} if name == CUDA else {} for name in self.get_providers()}

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        if (provider := choose_provider(providers, provider_options)) != self._provider:
            self._open(provider)

    def disable_fallback(self) -> None:
        """Has no effect: a run that fails is never tried again on another provider."""

    def end_profiling(self) -> NoReturn:
        raise UnsupportedError("a session keeps no profile; `baton profile` times each kernel")

    def get_session_options(self) -> Any:
        return self._options

    def _describe(self, info: TensorInfo) -> NodeArg:
        return NodeArg(info.name, tensor_type(info.dtype.name), list(info.shape or ()))

    def _as_inputs(self, feed: Mapping[str, Any]) -> Mapping[str, Any]:
        """As in ONNX Runtime, None is no value, and a list of numbers gets its input's dtype."""
        if not isinstance(feed, Mapping):
            return feed
        inputs = {name: value for name, value in feed.items() if value is not None}
        for info in (*self._inputs, *self._defaults):
            value = inputs.get(info.name)
            if isinstance(value, list):
                inputs[info.name] = _as_array(value, info)
            elif isinstance(value, OrtValue) or is_theirs(value, "OrtValue"):
                inputs[info.name] = inputs[info.name].numpy()
        return inputs


def _as_array(values: list[Any], info: TensorInfo) -> np.ndarray:
    try:
        return np.array(values, info.dtype)
    except (OverflowError, TypeError, ValueError) as error:
        problem = f"the input {info.name!r} is not an array of {info.dtype.name}"
        raise InputError(f"{problem}: {error}") from None


def _load_if_artifact(source: bytes | Path, threads: int) -> Model | None:
    if isinstance(source, bytes):
        return load_bytes(source, threads) if source.startswith(MAGIC) else None
    return load(source, threads) if is_artifact(source) else None
