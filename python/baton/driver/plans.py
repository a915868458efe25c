"""Gives a plan for a model's file: from the cache, if this compiler has made it before."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from baton.driver.build import build_plan
from baton.driver.cache import cache_path, make_folder_for, make_private, mark_used, trim
from baton.driver.options import Options
from baton.driver.sources import Source
from baton.driver.stamps import compiler_stamp
from baton.errors import ArtifactError, OutputError
from baton.frontend.shapes import Shapes
from baton.passes import pipelines
from baton.passes.codegen.kernels.configs import Choice, describe_choices
from baton.runtime.artifact import read_artifact, write_artifact
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

# What compiles faster than this is not worth its room on the disk.
_WORTH_KEEPING_SECONDS = 0.5


def plan_for(
    source: Source,
    shapes: Shapes,
    values: Mapping[str, np.ndarray],
    options: Options,
    store: WeightStore,
) -> Plan:
    make_private()
    path = _cache_entry(source, shapes, values, options)
    if path:
        with contextlib.suppress(ArtifactError):
            (plan,) = read_artifact(path)
            plan.weights = store.adopt(plan.weights)
            mark_used(path)
            return plan
    start = time.monotonic()
    kernels: list[Sequence[Choice]] = []
    if report := options.report if options.configs else None:
        options = replace(options, on_kernel=lambda _, choices: kernels.append(choices))
    plan = build_plan(source.to_module(shapes, values), values, options, store)
    if report:
        report(describe_choices(kernels))
    constants, defaults = tuple(source.constant_names), tuple(x.name for x in source.defaults)
    plan.manifest = replace(plan.manifest, constants=constants, defaults=defaults)
    if path and time.monotonic() - start > _WORTH_KEEPING_SECONDS:
        with contextlib.suppress(OSError, OutputError):
            make_folder_for(path)
            write_artifact([plan], path, is_durable=False, is_private=True)
            trim(path.parent)
    return plan


def _cache_entry(
    source: Source, shapes: Shapes, values: Mapping[str, np.ndarray], options: Options
) -> Path | None:
    if not options.is_repeatable or not (digest := source.digest):
        return None
    given = sorted(shapes.items()), sorted((name, x.tobytes()) for name, x in values.items())
    target = options.target
    machine = target, target.cache_bytes(1), target.cache_bytes(2)
    recipe = pipelines.passes(options), options.is_relocatable
    model = digest, source.inputs
    return cache_path("models", compiler_stamp(), model, given, recipe, machine)
