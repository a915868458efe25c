"""A model that compiles a plan for each new shape, or newly replaced default, as it meets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.driver.options import Options
from baton.driver.plans import plan_for
from baton.driver.sources import Source
from baton.errors import InputError
from baton.frontend.shapes import Shapes
from baton.runtime import Model, TensorInfo
from baton.runtime.locks import ProcessLock
from baton.runtime.model import misfit
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

MOST_PLANS = 16


@dataclass(frozen=True)
class _Recipe:
    """What it takes to compile a plan again: its inputs, and the bytes of those compiled in."""

    inputs: tuple[TensorInfo, ...]
    values: tuple[tuple[str, str], ...]

    @staticmethod
    def of(plan: Plan) -> "_Recipe":
        return _Recipe(plan.inputs, tuple(sorted(plan.manifest.values.items())))

    def arguments(self) -> tuple[Shapes, dict[str, np.ndarray]]:
        shapes: dict[str, Any] = {info.name: info.shape for info in self.inputs}
        dtypes = {info.name: info.dtype for info in self.inputs}
        return shapes, {
            name: np.frombuffer(bytes.fromhex(text), dtypes[name]).reshape(shapes[name])
            for name, text in self.values
        }


class SpecializingModel(Model):
    """Keeps the plans that it used most recently, which share their weights, and the recipes of
    all the others.

    `fixed` has the shapes to compile at once. If there are any, no others are accepted.
    """

    def __init__(
        self, source: Source, options: Options, threads: int | None, fixed: Sequence[Shapes] = ()
    ) -> None:
        self._source, self._options, self._store = source.snapshot(), options, WeightStore()
        self._fixed = [self._compile(shapes, {}) for shapes in fixed]
        super().__init__(self._fixed, threads)
        self._sources = source.paths
        if not fixed:
            self._inputs = tuple(source.inputs)
        self._defaults, self._frozen = tuple(source.defaults), frozenset()
        self._served = dict.fromkeys(map(_Recipe.of, self._fixed))
        self._choosing, self._compiling = ProcessLock(), ProcessLock()

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """Until the first run, only the names are known, and each dtype is `object`."""
        names = self._source.output_names
        return super().outputs or {name: TensorInfo(name, np.dtype(object), None) for name in names}

    def _plans_to_save(self) -> Sequence[Plan]:
        """Every plan that has been compiled. With none, the error says what one would need."""
        with self._compiling:
            if not self._served:
                if names := ", ".join(map(repr, self._source.shape_inputs)):
                    raise InputError(
                        f"the value of {names} decides a shape; make it a constant, "
                        "or else use `baton.compile`, run the model, and then save it"
                    )
                self._keep(self._compile({}, {}))
            kept = {_Recipe.of(plan): plan for plan in self._plans}
            return [kept.get(each) or self._compile(*each.arguments()) for each in self._served]

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        if plan := self._find(arrays):
            return plan
        required = {info.name: arrays[info.name] for info in self._inputs}
        if self._fixed and not any(plan.fits(required) for plan in self._fixed):
            raise misfit(required, self._fixed)
        with self._compiling:
            shapes = {name: array.shape for name, array in arrays.items()}
            return self._find(arrays) or self._keep(self._compile(shapes, arrays))

    def _find(self, arrays: Mapping[str, np.ndarray]) -> Plan | None:
        with self._choosing:
            plan = next((plan for plan in self._plans if plan.fits(arrays)), None)
            if plan and plan is not self._plans[0]:
                self._plans = [plan, *(other for other in self._plans if other is not plan)]
            return plan

    def _compile(self, shapes: Shapes, arrays: Mapping[str, np.ndarray]) -> Plan:
        source = self._source.feeding(shapes)
        values = {name: arrays[name] for name in source.shape_inputs if name in arrays}
        return plan_for(source, shapes, values, self._options, self._store)

    def _keep(self, plan: Plan) -> Plan:
        self._served[_Recipe.of(plan)] = None
        with self._choosing:
            recent = [plan, *(each for each in self._plans if each not in self._fixed)]
            self._plans = [*recent[:MOST_PLANS], *self._fixed]
            self._runners = {
                p: runner for p, runner in [*self._runners.items()] if p in self._plans
            }
        return plan
