"""ONNX Runtime's `InferenceSession`, over a compiled model."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from baton.errors import InputError, ModelError, UnsupportedError
from baton.runtime.artifact import MAGIC
from baton.runtime.inference_description import Description, ModelMetadata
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
from baton.runtime.machine import thread_count
from baton.runtime.model import Model, is_artifact, load, load_bytes
from baton.runtime.signature import TensorInfo

_ONLY_ARRAYS = frozenset([np.ndarray])
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "undefined"}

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
        self._open(choose_provider(providers, provider_options))

    def _open(self, provider: str) -> None:
        threads = thread_count(self._options.intra_op_num_threads or None)
        if model := _load_if_artifact(self._source, threads):
            manifest = model._plans[0].manifest
            read_session_options(self._options, manifest.constants or (), ())
            if manifest.constants is None and is_theirs(self._options, "SessionOptions"):
                warnings.warn(_NO_NAMES, stacklevel=3)
            outputs, metadata = list(model.outputs.values()), ModelMetadata()
            provider = CUDA if manifest.device == "cuda" else CPU
        else:
            model, description = self._open_onnx(threads, on_gpu=provider == CUDA)
            outputs, metadata = list(description.outputs), description.metadata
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
            input_feed = self._with_lists_as_arrays(input_feed)
        outputs = self._model.run(input_feed)
        return [outputs[name] for name in output_names or known]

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

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        if (provider := choose_provider(providers, provider_options)) != self._provider:
            self._open(provider)

    def io_binding(self) -> NoReturn:
        raise UnsupportedError("Baton has no I/O binding; `run` takes DLPack tensors as they are")

    def get_session_options(self) -> Any:
        return self._options

    def _describe(self, info: TensorInfo) -> NodeArg:
        kind = _ONNX_NAMES.get(info.dtype.name, info.dtype.name)
        return NodeArg(info.name, f"tensor({kind})", list(info.shape or ()))

    def _with_lists_as_arrays(self, feed: Mapping[str, Any]) -> Mapping[str, Any]:
        """ONNX Runtime gives a list of numbers its input's dtype."""
        if not isinstance(feed, Mapping):
            return feed
        infos = *self._inputs, *self._defaults
        lists = (info for info in infos if isinstance(feed.get(info.name), list))
        return {**feed, **{info.name: _as_array(feed[info.name], info) for info in lists}}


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
