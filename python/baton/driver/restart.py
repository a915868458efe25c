"""Starts on an unchanged `.onnx` file again without reading it, and without loading the compiler.

A compile leaves a record in the cache, under the file's path, the request, the installation and
the processor. It has the marks of the model's files, and names the entries of the first plans. If
anything differs or is missing, the model is compiled as usual, which finds plans by content.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.driver.cache import cache_path, make_private, read_entry, write_entry
from baton.driver.plan_cache import keep_plan, read_cached_plan
from baton.driver.request import Request
from baton.driver.surroundings import installation_stamp, processor_stamp
from baton.errors import InputError, ModelError
from baton.runtime import Model, TensorInfo
from baton.runtime.locks import ProcessLock
from baton.runtime.model import Runner
from baton.runtime.plan import Plan
from baton.runtime.records import RecordError, read_record, write_record
from baton.runtime.weights import WeightStore
from baton.support.held_file import HeldFile, mark_of

if TYPE_CHECKING:
    from baton.driver.sources import Source
    from baton.frontend.shapes import Shapes


@dataclass(frozen=True)
class _Record:
    marks: dict[str, str]  # by the files' names in the model's folder
    digest: str
    plans: tuple[str, ...]
    inputs: tuple[TensorInfo, ...]
    defaults: tuple[TensorInfo, ...]
    may_compile: bool  # whether some runs need further plans
    note: Any


class Restart:
    """The record for one model and one request, which may not exist yet.

    A caller that needs more of the model than its plans may keep a note of the class `kind` there.
    """

    def __init__(
        self, path: Path, request: Request, variants: Sequence[Shapes], kind: type = NoneType
    ) -> None:
        self._path, self._request, self._variants, self._kind = path, request, variants, kind
        self.note: Any = None
        """The caller's note, once `load` has given a model."""
        self._folder = Path(os.path.realpath(path.parent))
        given = self._folder / path.name, request, variants, kind
        self._entry = cache_path(
            "models", "restart", given, installation_stamp(), processor_stamp()
        )

    def load(self, threads: int | None, **others: Any) -> Model | None:
        """The recorded model, or None. `others` are further options, for any later compile."""
        try:
            record = read_record(_Record, json.loads(read_entry(self._entry) or "null"), "record")
            self.note = read_record(self._kind, record.note, "note")
            held = {name: HeldFile(self._folder / name) for name in record.marks}
        except (OSError, RecordError):
            return None
        if any(mark_of(held[name].status()) != mark for name, mark in record.marks.items()):
            return None
        make_private()
        store, plans = WeightStore(), []
        for name in record.plans:
            if not (plan := read_cached_plan(self._entry.with_name(name), store)):
                return None
            plans.append(plan)
        if record.may_compile:
            compile_fully = partial(self._compile, record.digest, held, threads, store, others)
            model: Model = _RestartedModel(plans, threads, record, compile_fully)
        else:
            model = Model(plans, threads)
        model._sources = [file.path for file in held.values()]
        return model

    def remember(self, source: Source, model: Model, note: Any = None) -> None:
        """Writes the record of `model`, which has just been compiled from `source`."""
        if not (digest := source.digest) or not (marks := source.marks) or not model._plans:
            return
        plans = tuple(keep_plan(plan).name for plan in model._plans)
        may_compile = type(model) is not Model
        inputs = model._inputs, model._defaults
        record = _Record(dict(marks), digest, plans, *inputs, may_compile, note)
        # Protobuf gives text that is not UTF-8 as bytes, which JSON cannot hold.
        with contextlib.suppress(TypeError):
            write_entry(self._entry, json.dumps(write_record(record)).encode())

    def _compile(
        self,
        digest: str,
        held: Mapping[str, HeldFile],
        threads: int | None,
        store: WeightStore,
        others: Mapping[str, Any],
    ) -> Model:
        from baton.driver.compiling import compile_source
        from baton.frontend.onnx import OnnxModel

        source = OnnxModel.load(self._path, held)
        if source.digest != digest:
            raise ModelError(f"{self._path}: it has changed since the model was loaded")
        options = self._request.to_options(**others)
        return compile_source(source, options, self._variants, threads, store)


class _RestartedModel(Model):
    """A model with cached plans. It loads the compiler to save, or for a run that fits none."""

    def __init__(
        self,
        plans: Sequence[Plan],
        threads: int | None,
        record: _Record,
        compile_fully: Callable[[], Model],
    ) -> None:
        super().__init__(plans, threads)
        self._inputs, self._defaults, self._frozen = record.inputs, record.defaults, frozenset()
        self._compile_fully, self._compiling = compile_fully, ProcessLock()
        self._full: Model | None = None

    def _with_compiler(self) -> Model:
        with self._compiling:
            self._full = self._full or self._compile_fully()
            return self._full

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        return self._full.outputs if self._full else super().outputs

    def _plans_to_save(self) -> Sequence[Plan]:
        return self._with_compiler()._plans_to_save()

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        with contextlib.suppress(InputError):
            return super()._plan_for(arrays)
        return self._with_compiler()._plan_for(arrays)

    def _runner(self, plan: Plan, arrays: Sequence[Any] = ()) -> Runner:
        if not self._full or plan in self._plans:
            return super()._runner(plan, arrays)
        self._full.cuda_graph = self.cuda_graph
        return self._full._runner(plan, arrays)
