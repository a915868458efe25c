"""A model with open axes, which compiles a plan for each new shape as it meets it."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from baton.driver.options import Options
from baton.driver.plans import plan_for
from baton.driver.sources import Shapes, Source
from baton.errors import InputError
from baton.runtime import Model, TensorInfo
from baton.runtime.locks import ProcessLock
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

MOST_PLANS = 16


class SpecializingModel(Model):
    """Keeps the plans that it used most recently. They share their weights."""

    def __init__(self, source: Source, options: Options, threads: int | None) -> None:
        super().__init__([], threads)
        self._source, self._options, self._store = source, options, WeightStore()
        self._inputs = tuple(
            TensorInfo(each.name, each.dtype, each.shape) for each in source.inputs
        )
        self._choosing, self._compiling = ProcessLock(), ProcessLock()

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """Until the first run, only the names are known, and each dtype is `object`."""
        names = self._source.output_names
        return super().outputs or {name: TensorInfo(name, np.dtype(object), None) for name in names}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the plans compiled so far. With none, the error says what one would need."""
        if not self._plans:
            if names := ", ".join(map(repr, self._source.shape_inputs)):
                raise InputError(
                    f"the value of {names} decides a shape; make it a constant, "
                    "or else use `baton.compile`, run the model, and then save it"
                )
            self._compile({}, {})
        super().save(path)

    def _plan_for(self, arrays: Sequence[np.ndarray]) -> Plan:
        if plan := self._find(arrays):
            return plan
        with self._compiling:
            given = {info.name: array for info, array in zip(self._inputs, arrays, strict=True)}
            shapes = {name: array.shape for name, array in given.items()}
            values = {name: given[name] for name in self._source.shape_inputs}
            return self._find(arrays) or self._compile(shapes, values)

    def _find(self, arrays: Sequence[np.ndarray]) -> Plan | None:
        with self._choosing:
            plan = next((plan for plan in self._plans if plan.fits(arrays)), None)
            if plan and plan is not self._plans[0]:
                self._plans = [plan, *(other for other in self._plans if other is not plan)]
            return plan

    def _compile(self, shapes: Shapes, values: Mapping[str, np.ndarray]) -> Plan:
        plan = plan_for(self._source, shapes, values, self._options, self._store)
        with self._choosing:
            self._plans = [plan, *self._plans][:MOST_PLANS]
            self._runners = {
                p: runner for p, runner in [*self._runners.items()] if p in self._plans
            }
        return plan
