"""Compiles one module into a plan."""

from collections.abc import Callable, Mapping

import numpy as np
from mlir import ir

from baton.driver.gpu import build_for_gpu
from baton.driver.linking import build_code, describe_machine, generate_code, translate
from baton.driver.options import Options
from baton.errors import UnsupportedError
from baton.ir.dialect import read_elements
from baton.ir.native import native
from baton.passes import pipelines, run_pipeline
from baton.passes.codegen.plan.planner import WEIGHTS, read_plan
from baton.passes.host.registry import pass_name
from baton.passes.partition.offload import describe_placement
from baton.passes.settings import ENTRY
from baton.runtime.manifest import CudaManifest, read_manifest
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore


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
    before = native.find_resources(module.operation)
    run_pipeline(module, text)
    native.free_resources(before, module.operation)


def build_plan(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    """Uses `module` up. `values` are those of the inputs that it was specialised on."""
    run_phases(module, options)
    watcher = options.watcher
    entry = ir.SymbolTable(module.operation)[ENTRY]
    record = read_plan(entry)
    compiled_in = {name: value.tobytes().hex() for name, value in values.items()}
    fields = record | {"target": str(options.target), "values": compiled_in}
    arrays = [read_elements(elements) for elements in entry.attributes[WEIGHTS]]
    weights = store.add(arrays)
    del entry.attributes[WEIGHTS]
    if options.target.kind == "llvm":
        manifest = read_manifest(fields | {"device": "cpu"} | describe_machine(options.target))
        units = translate(module)
        code = build_code(units, options, is_open=bool(manifest.sizes))
        if watcher:
            for name, text in units.items():
                assembly = generate_code(options.target, text, as_assembly=True)
                watcher.assembled(f"{name}.s", assembly)
    else:
        if options.emulate and record["regions"]:
            raise UnsupportedError("the emulator cannot run a region that is offloaded")
        described, code = build_for_gpu(module, options)
        dtypes = [array.dtype.name for array in arrays]
        manifest = read_manifest(fields | described | {"weight_dtypes": dtypes})
        if watcher and isinstance(manifest, CudaManifest):
            for kernels, ptx in zip(manifest.modules, code.split(b"\0"), strict=False):
                watcher.assembled(f"{kernels[0]}.ptx", ptx)
    options.progress("", 0, 0)
    return Plan(manifest, code, weights)
