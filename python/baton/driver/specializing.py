"""A model that has its compiler at hand, for the runs that its first plans cannot serve."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baton.driver.open_axes import OBSTACLES, asking_for_shapes, has_open_axes
from baton.driver.options import Options
from baton.driver.plans import general_plan_for, open_plan_for, plan_for, spare_plan_for
from baton.driver.sources import Source
from baton.errors import BatonError, InputError, ModelError, UnsupportedError
from baton.frontend.shapes import Shapes, fix_axes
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
        self, source: Source, options: Options, threads: int | None, variants: Sequence[Shapes]
    ) -> None:
        self._source, self._options, self._store = source.snapshot(), options, WeightStore()
        self._choosing, self._compiling = ProcessLock(), ProcessLock()
        self._variants = [(shapes, fix_axes(source.inputs, shapes)) for shapes in variants]
        self._first: list[Plan] = []  # these are never dropped
        self._usable: dict[tuple[int, frozenset[str]], Plan | None] = {}
        self._general: dict[int, Plan] = {}
        self._obstacles: dict[int, BatonError] = {}
        for number, shapes in enumerate(() if source.shape_inputs else variants):
            if has_open_axes(source, shapes):
                self._open_plan(number, ())
            else:
                self._first.append(self._compile(shapes, {}))
        super().__init__(self._first, threads)
        self._sources = source.paths
        self._inputs = _join_inputs([inputs for _, inputs in self._variants])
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
                for number, obstacle in self._obstacles.items():
                    raise asking_for_shapes(self._source, self._variants[number][0], obstacle)
            for number, (shapes, _) in enumerate(self._variants):
                if (
                    first := self._usable.get((number, frozenset()))
                ) and number not in self._general:
                    spare = spare_plan_for(self._source, shapes, self._options, self._store, first)
                    self._keep_general(number, spare)
            kept = {_Recipe.of(plan): plan for plan in self._plans}
            later = [kept.get(each) or self._compile(*each.arguments()) for each in self._served]
            return [*self._first, *later]

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        if plan := self._find(arrays):
            return plan
        failed_guard = None
        for number in self._variants_for(arrays):
            if plan := self._usable_plan(number, arrays):
                try:
                    return self._guarded([plan], arrays)
                except GuardError as error:
                    failed_guard = str(error).partition("; if ")[0]
                if general := self._general_plan(number, arrays):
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

    def _variants_for(self, arrays: Mapping[str, np.ndarray]) -> list[int]:
        numbers = [
            number
            for number, (_, inputs) in enumerate(self._variants)
            if all(info.accepts(arrays[info.name].shape) for info in inputs)
        ]
        if not numbers:
            given = show_shapes([replace(x, shape=arrays[x.name].shape) for x in self._inputs])
            known = " or ".join(show_shapes(inputs) for _, inputs in self._variants)
            raise InputError(f"the model is not compiled for {given}, but for {known}")
        return numbers

    def _usable_plan(self, number: int, names: Collection[str]) -> Plan | None:
        """The variant's open plan for a run with these names, some of which may be defaults'."""
        fed = frozenset(info.name for info in self._defaults if info.name in names)
        if (number, fed) not in self._usable and self._usable.get((number, frozenset())):
            with self._compiling:
                if (number, fed) not in self._usable and (plan := self._open_plan(number, fed)):
                    with self._choosing:
                        self._plans = [*self._plans, plan]
        return self._usable.get((number, fed))

    def _open_plan(self, number: int, fed: Collection[str]) -> Plan | None:
        source, plan = self._source.feeding(fed), None
        try:
            plan = open_plan_for(source, self._variants[number][0], self._options, self._store)
            self._first.append(plan)
        except OBSTACLES as error:
            if not fed:
                # Its traceback would keep the whole module alive.
                self._obstacles[number] = UnsupportedError(str(error))
        self._usable[number, frozenset(fed)] = plan
        return plan

    def _general_plan(self, number: int, arrays: Mapping[str, np.ndarray]) -> Plan | None:
        """It is compiled for the first run that it would serve. It has no place for a default."""
        if len(arrays) > len(self._source.inputs):
            return None

        def serves(sizes: Sizes) -> bool:
            return bool(sizes.bind([arrays[info.name].shape for info in self._source.inputs]))

        if number not in self._general:
            with self._compiling:
                if number not in self._general:
                    arguments = self._source, self._variants[number][0], self._options, self._store
                    self._keep_general(number, general_plan_for(*arguments, serves))
        return self._general.get(number)

    def _keep_general(self, number: int, plan: Plan | None) -> None:
        if plan:
            self._first.append(plan)
            with self._choosing:
                self._plans = [*self._plans, plan]
            self._general[number] = plan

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
        with self._choosing:
            recent = [plan, *(each for each in self._plans if each not in self._first)]
            self._plans = [*recent[:MOST_PLANS], *self._first]
            self._runners = {
                p: runner for p, runner in [*self._runners.items()] if p in self._plans
            }
        return plan


def _join_inputs(variants: Sequence[Sequence[TensorInfo]]) -> tuple[TensorInfo, ...]:
    """`join_tensors`, for inputs whose ranks may be unknown."""
    return tuple(
        replace(joined, shape=None) if any(info.shape is None for info in infos) else joined
        for joined, *infos in zip(join_tensors(variants), *variants, strict=True)
    )
