"""A model that has its compiler at hand, for the runs that its first plans cannot serve."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baton.driver.open_axes import asking_for_shapes
from baton.driver.options import Options
from baton.driver.plans import plan_for
from baton.driver.sources import Source
from baton.driver.variant import Variant
from baton.errors import InputError, ModelError
from baton.frontend.shapes import Shapes
from baton.ir.sizes import Sizes
from baton.runtime import Model, TensorInfo
from baton.runtime.locks import ProcessLock
from baton.runtime.measuring import GuardError
from baton.runtime.plan import Plan, join_tensors, show_shapes
from baton.runtime.weights import WeightStore

MOST_PLANS = 16


class _IllegalShapeError(InputError, ModelError):
    """The inputs fail a guard, and the model cannot be compiled for their shapes either."""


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
    """Compiles a plan for each of `variants` at once: an open one where it leaves axes open.

    Only inputs that fit a variant are accepted. Those that fail a guard get the variant's general
    plan if that takes them. Any others get a fixed plan of their own. Of these it keeps the most
    recently used, and the recipes of all the others.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        threads: int | None,
        variants: Sequence[Shapes],
        store: WeightStore,
    ) -> None:
        self._source, self._options, self._store = source.snapshot(), options, store
        self._choosing, self._compiling = ProcessLock(), ProcessLock()
        self._variants = [Variant(self._source, x, options, self._store) for x in variants]
        super().__init__(self._lasting_plans(), threads)
        self._sources = source.paths
        self._inputs = join_tensors([variant.inputs for variant in self._variants])
        self._defaults, self._frozen = tuple(source.defaults), frozenset()
        self._served: dict[_Recipe, None] = {}

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """Until there is a plan, only the names are known, and each dtype is `object`."""
        names = self._source.output_names
        return super().outputs or {name: TensorInfo(name, np.dtype(object), None) for name in names}

    def _plans_to_save(self) -> Sequence[Plan]:
        """Every plan that has been compiled. If a variant has none, the error says why."""
        with self._compiling:
            if not self._served:
                if names := ", ".join(map(repr, self._source.shape_inputs)):
                    raise InputError(
                        f"the value of {names} decides a shape; make it a constant, "
                        "or else use `baton.compile`, run the model, and then save it"
                    )
                for variant in self._variants:
                    if variant.obstacle:
                        raise asking_for_shapes(self._source, variant.shapes, variant.obstacle)
            for variant in self._variants:
                if first := variant.first_open:
                    variant.general.compile_as_spare(first)
            self._list_plans()
            kept = {_Recipe.of(plan): plan for plan in self._plans}
            later = [kept.get(each) or self._compile(*each.arguments()) for each in self._served]
            return [*self._lasting_plans(), *later]

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        if plan := self._find(arrays):
            return plan
        failed_guard = None
        for variant in self._variants_for(arrays):
            if plans := self._open_plans(variant, arrays):
                try:
                    return self._guarded(plans, arrays)
                except GuardError as error:
                    failed_guard = error.broken
                if general := self._general_plan(variant, arrays):
                    with contextlib.suppress(GuardError):
                        return self._guarded([general], arrays)
        with self._compiling:
            shapes = {name: array.shape for name, array in arrays.items()}
            try:
                return self._find(arrays) or self._keep(self._compile(shapes, arrays))
            except ModelError as error:
                if failed_guard:
                    raise _IllegalShapeError(f"{failed_guard}; {error}") from None
                raise

    def _variants_for(self, arrays: Mapping[str, np.ndarray]) -> list[Variant]:
        variants = [
            variant
            for variant in self._variants
            if all(info.accepts(arrays[info.name].shape) for info in variant.inputs)
        ]
        if not variants:
            given = show_shapes([replace(x, shape=arrays[x.name].shape) for x in self._inputs])
            known = " or ".join(show_shapes(variant.inputs) for variant in self._variants)
            raise InputError(f"the model is not compiled for {given}, but for {known}")
        return variants

    def _open_plans(self, variant: Variant, arrays: Mapping[str, np.ndarray]) -> list[Plan]:
        """The variant's open plans that fit these arrays, some of which may replace defaults."""
        fed = frozenset(info.name for info in self._defaults if info.name in arrays)
        if fed not in variant.compiled and variant.first_open:
            with self._compiling:
                if fed not in variant.compiled:
                    variant.compile_open(fed)
                    self._list_plans()
        return [x for x in variant.compiled.get(fed, ()) if x.is_open and x.fits(arrays)]

    def _general_plan(self, variant: Variant, arrays: Mapping[str, np.ndarray]) -> Plan | None:
        """The general plan, compiled for the first run that it serves. None if a default is fed."""
        if len(arrays) > len(self._source.inputs):
            return None

        def serves(sizes: Sizes) -> bool:
            with contextlib.suppress(InputError):
                return bool(sizes.bind([arrays[info.name].shape for info in self._source.inputs]))
            return False

        if not variant.general.plan:
            with self._compiling:
                if variant.general.compile_if(serves):
                    self._list_plans()
        return variant.general.plan

    def _find(self, arrays: Mapping[str, np.ndarray]) -> Plan | None:
        """A fixed plan that is in memory."""
        with self._choosing:
            plan = next((x for x in self._plans if not x.is_open and x.fits(arrays)), None)
            if plan and plan is not self._plans[0]:
                self._plans = [plan, *(other for other in self._plans if other is not plan)]
            return plan

    def _compile(self, shapes: Shapes, arrays: Mapping[str, np.ndarray]) -> Plan:
        source = self._source.feeding(shapes)
        values = {name: arrays[name] for name in source.shape_inputs if name in arrays}
        return plan_for(source, shapes, values, self._options, self._store)

    def _keep(self, plan: Plan) -> Plan:
        self._served[_Recipe.of(plan)] = None
        self._list_plans(plan)
        return plan

    def _lasting_plans(self) -> list[Plan]:
        return [plan for variant in self._variants for plan in variant.plans]

    def _list_plans(self, *newest: Plan) -> None:
        """Lists the variants' plans, behind the most recently used of the others."""
        lasting = self._lasting_plans()
        with self._choosing:
            recent = [*newest, *(each for each in self._plans if each not in lasting)]
            self._plans = [*recent[:MOST_PLANS], *lasting]
            self._runners = {
                p: runner for p, runner in [*self._runners.items()] if p in self._plans
            }
