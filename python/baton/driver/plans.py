"""Gives a plan for a model's file: from the cache, if this compiler has made it before."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from mlir import ir

from baton.driver.build import build_plan
from baton.driver.cache import cache_path, make_private
from baton.driver.open_axes import (
    OBSTACLES,
    asking_for_shapes,
    has_open_axes,
    import_branches,
    import_open,
    switch_values,
)
from baton.driver.options import Options, no_progress
from baton.driver.plan_cache import ENTRIES, read_cached_plan, write_cached_plan
from baton.driver.sources import Source
from baton.driver.stamps import compiler_stamp
from baton.errors import UnsupportedError
from baton.frontend.shapes import Shapes
from baton.ir.module import entry_function
from baton.ir.sizes import Sizes
from baton.passes import pipelines
from baton.passes.codegen.kernels.configs import Choice, describe_choices
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore
from baton.support.progress import LateProgress

# What compiles faster than this is not worth its room on the disk.
_WORTH_KEEPING_SECONDS = 0.5

# For a larger model, a second plan would double the wait for what few runs need.
_MOST_STEPS_WITH_A_SPARE = 8


def plan_for(
    source: Source,
    shapes: Shapes,
    values: Mapping[str, np.ndarray],
    options: Options,
    store: WeightStore,
) -> Plan:
    """A fixed plan for these shapes, and for these values of the inputs that decide a shape."""
    given = sorted(shapes.items()), sorted((name, x.tobytes()) for name, x in values.items())
    import_model = partial(source.to_module, shapes, values)
    return _find_or_build(source, import_model, given, values, options, store)


def open_plans_for(
    source: Source, shapes: Shapes, options: Options, store: WeightStore
) -> list[Plan]:
    """A plan for all values of the axes that `shapes` leaves open, or else one of `OBSTACLES`.

    A model with a switch gets a plan for each branch, so that both have guards and an arena.
    """
    branches, paired = switch_values(source), dict[int, ir.Module]()

    def import_model(number: int) -> ir.Module:
        if not options.needs_cache:
            return import_open(source, shapes, options, branches[number])
        if number not in paired:
            paired.update(enumerate(import_branches(source, shapes, options)))
        return paired.pop(number)

    given = "open", sorted(shapes.items()), sorted(options.hints.items())
    try:
        return [
            _find_or_build(source, partial(import_model, n), (*given, n), values, options, store)
            for n, values in enumerate(branches)
        ]
    except OBSTACLES:
        if not source.switch or options.needs_cache:
            raise
    # In one plan, a branch that does not fit these shapes fails only the runs that take it.
    import_whole = partial(import_open, source, shapes, options)
    return [_find_or_build(source, import_whole, given, {}, options, store)]


class GeneralPlan:
    """An open plan in which either side of any broadcast may be 1, for runs that fail a guard.

    It is compiled on demand. A refusal is remembered, so that the model is not imported again.
    """

    def __init__(
        self, source: Source, shapes: Shapes, options: Options, store: WeightStore
    ) -> None:
        self._source, self._shapes, self._store = source, shapes, store
        self._options = replace(options, watcher=None, report=None)
        self.plan: Plan | None = None
        self._is_possible = not source.switch
        self._unwanted: Sizes | None = None

    def compile_if(self, is_wanted: Callable[[Sizes], bool]) -> Plan | None:
        """The plan, which is compiled now if `is_wanted` accepts its sizes and their guards."""
        if self.plan or not self._is_possible or (self._unwanted and not is_wanted(self._unwanted)):
            return self.plan
        self._unwanted = None
        source, options = self._source, self._options

        def import_model() -> ir.Module:
            module = source.to_open_module(self._shapes, options.hints, True)
            if not (sizes := Sizes.of(entry_function(module))) or not is_wanted(sizes):
                self._unwanted = sizes
                raise UnsupportedError("a general plan would serve no more runs")
            return module

        given = "general", sorted(self._shapes.items()), sorted(options.hints.items())
        try:
            self.plan = _find_or_build(source, import_model, given, {}, options, self._store)
        except OBSTACLES:
            self._is_possible = self._unwanted is not None
        return self.plan

    def compile_as_spare(self, first: Plan) -> Plan | None:
        """The plan to store after the open plan `first`. It is compiled only for a small model."""
        guards = set(first.manifest.guards or ())
        if not guards or len(first.manifest.steps) > _MOST_STEPS_WITH_A_SPARE:
            return self.plan
        return self.compile_if(lambda sizes: {each.condition for each in sizes.guards} != guards)


def plans_ahead(
    source: Source, variants: Sequence[Shapes], options: Options, store: WeightStore
) -> list[Plan]:
    """All the plans of a model that will compile no more, with the fixed ones first."""
    plans = []
    for shapes in variants or [{}]:
        if not has_open_axes(source, shapes):
            plans.append(plan_for(source, shapes, {}, options, store))
            continue
        try:
            plans += open_plans_for(source, shapes, options, store)
        except OBSTACLES as error:
            if options.needs_cache:
                raise
            raise asking_for_shapes(source, shapes, error) from None
        if spare := GeneralPlan(source, shapes, options, store).compile_as_spare(plans[-1]):
            plans.append(spare)
    return sorted(plans, key=lambda plan: plan.is_open)


def _find_or_build(
    source: Source,
    import_model: Callable[[], ir.Module],
    given: object,
    values: Mapping[str, np.ndarray],
    options: Options,
    store: WeightStore,
) -> Plan:
    make_private()
    path = _cache_entry(source, given, options)
    if path and (plan := read_cached_plan(path, store)):
        ENTRIES[plan] = path
        return plan
    start = time.monotonic()
    kernels: list[Sequence[Choice]] = []
    if report := options.report if options.configs else None:
        options = replace(options, on_kernel=lambda _, choices: kernels.append(choices))
    if options.progress is no_progress:
        options = replace(options, progress=LateProgress())
    try:
        options.progress("importing", 0, 1)
        plan = build_plan(import_model(), values, options, store)
    finally:
        options.progress("", 0, 0)
    if report:
        report(describe_choices(kernels))
    plan.manifest = replace(
        plan.manifest,
        constants=tuple(source.constant_names),
        metadata=source.metadata,
        defaults=tuple(x.name for x in source.defaults),
        axis_names=_axis_names(source, plan) or None,
    )
    if path:
        ENTRIES[plan] = path
        # An entry that exists could not be read above, so it is replaced.
        if time.monotonic() - start > _WORTH_KEEPING_SECONDS or os.path.exists(path):
            options.write_cache(partial(write_cached_plan, plan, path))
    return plan


def _axis_names(source: Source, plan: Plan) -> dict[str, str | None]:
    """What the model calls each of the plan's sizes."""
    declared = {info.name: info.shape for info in source.inputs}
    declared |= {x.input: tuple(x.stored(declared[x.input] or ())) for x in plan.carried}
    return {
        size: name if isinstance(name, str) else None
        for info in plan.inputs
        for size, name in zip(info.shape or (), declared.get(info.name) or (), strict=False)
        if isinstance(size, str)
    }


def _cache_entry(source: Source, given: object, options: Options) -> Path | None:
    if not options.is_repeatable or not (digest := source.digest):
        return None
    target = options.target
    machine = target, target.cache_bytes(1), target.cache_bytes(2)
    recipe = pipelines.passes(options), options.is_relocatable
    model = digest, source.inputs
    return cache_path("models", compiler_stamp(), model, given, recipe, machine)
