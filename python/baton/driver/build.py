"""Compiles one module into a plan."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from mlir import ir

from baton.driver.gpu import build_for_gpu
from baton.driver.linking import describe_machine, link_plan
from baton.driver.objects import Objects, generate_code, translate
from baton.driver.options import Options
from baton.errors import UnsupportedError
from baton.ir.dialect import read_elements
from baton.ir.dialect.constants import lasting_bytes
from baton.passes import pipelines, run_pipeline
from baton.passes.codegen.plan.planner import WEIGHTS, read_plan
from baton.passes.host.registry import pass_name
from baton.passes.host.weights import change_sole_owner
from baton.passes.partition.offload import describe_placement
from baton.passes.settings import RUN_SYMBOL
from baton.runtime.manifest import CudaManifest, read_manifest
from baton.runtime.plan import Plan
from baton.runtime.weights import Weight, WeightStore


def run_phases(module: ir.Module, options: Options, last: str = "llvm") -> None:
    """Takes `module` through the pipeline, in place, up to and including the phase `last`."""
    count, done = len(pipelines.passes(options, last=last)), 0
    if options.watcher:
        options.watcher.start(module)
    for phase in pipelines.phases(last=last):
        run = _pass_runner(phase, options)
        for text in pipelines.PHASES[phase](options):
            options.progress(pass_name(text), done, count)
            run(module, text)
            done += 1
            if options.watcher:
                options.watcher.after_pass(pass_name(text), module)
        if phase == "offload" and options.offload and options.report:
            options.report(describe_placement(module, options.offload))


def _pass_runner(phase: str, options: Options) -> Callable[[ir.Module, str], None]:
    if phase in pipelines.OPTIONAL_PHASES and options.run_optimization:
        return options.run_optimization
    has_weights = phase in pipelines.phases(last=pipelines.LAST_PHASE_WITH_WEIGHTS)
    return run_pass if has_weights else run_pipeline


def run_pass(module: ir.Module, text: str) -> None:
    """Runs one pass, and frees the weights that it replaced, which the context would keep."""
    change_sole_owner(module.operation, lambda: run_pipeline(module, text))


def build_plan(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    """Compiles `module`, which is lowered in place. `values` has the inputs compiled into it."""
    build = _build_for_cpu if options.target.kind == "llvm" else _build_for_gpu
    plan = build(module, values, options, store)
    options.progress("", 0, 0)
    return plan


def _build_for_cpu(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    watcher = options.watcher
    with Objects(options.target) as objects:
        # A watcher is to see the kernels in the later phases too.
        run_phases(module, replace(options, take_kernel=None if watcher else objects.take_kernel))
        fields, arrays = _take_plan(module, values, options)
        units = translate(module)
        # The longest go first, so that no thread is left with one at the end.
        for name in sorted(units, key=lambda name: -len(units[name])):
            objects.add(name, units[name])
        weights = _store_weights(arrays, options, store)
        manifest = read_manifest(fields | {"device": "cpu"} | describe_machine(options.target))
        code = link_plan(objects.finish(options.progress), options, is_open=bool(manifest.sizes))
    if watcher:
        for name, text in units.items():
            watcher.assembled(f"{name}.s", generate_code(options.target, text, as_assembly=True))
    return Plan(manifest, code, weights)


def _build_for_gpu(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    run_phases(module, options)
    fields, arrays = _take_plan(module, values, options)
    if options.emulate and fields["regions"]:
        raise UnsupportedError("the emulator cannot run a region that is offloaded")
    described, code = build_for_gpu(module, options)
    dtypes = [array.dtype.name for array in arrays]
    manifest = read_manifest(fields | described | {"weight_dtypes": dtypes})
    if options.watcher and isinstance(manifest, CudaManifest):
        for kernels, ptx in zip(manifest.modules, code.split(b"\0"), strict=False):
            options.watcher.assembled(f"{kernels[0]}.ptx", ptx)
    return Plan(manifest, code, _store_weights(arrays, options, store))


def _take_plan(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options
) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The fields that a manifest has on any device, and the weights, which leave the IR."""
    entry = ir.SymbolTable(module.operation)[RUN_SYMBOL]
    compiled_in = {name: value.tobytes().hex() for name, value in values.items()}
    fields = read_plan(entry) | {"target": str(options.target), "values": compiled_in}
    arrays = [read_elements(elements) for elements in entry.attributes[WEIGHTS]]
    del entry.attributes[WEIGHTS]
    return fields, arrays


def _store_weights(arrays: list[np.ndarray], options: Options, store: WeightStore) -> list[Weight]:
    return store.add(arrays) if options.will_run else store.borrow([*map(lasting_bytes, arrays)])
