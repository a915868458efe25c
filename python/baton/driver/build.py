"""Compiles one module, with fixed shapes, into a plan."""

import json
from collections.abc import Mapping

import numpy as np
from mlir import ir

from baton.driver.gpu import build_for_gpu
from baton.driver.linking import ENTRY, build_code, describe_machine, generate_code, translate
from baton.driver.offloading import offload
from baton.driver.options import Options
from baton.errors import UnsupportedError
from baton.ir.dialect import read_elements
from baton.ir.module import entry_function, functions, rename_function
from baton.ir.native import native
from baton.passes import pipelines, run_pipeline
from baton.passes.codegen.gpu.machine import capability_of
from baton.passes.codegen.plan.planner import PLAN, WEIGHTS
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore


def passes_for(options: Options) -> list[str]:
    target = options.target
    if target.kind == "llvm":
        lowering = [*pipelines.to_llvm(target=target, strict_math=options.strict_math)]
    else:
        capability_of(target)
        lowering = [*pipelines.to_nvvm(target=target, tf32=options.tf32)]
        lowering += ["relay-emulate-gpu"] * options.emulate
    return [
        *pipelines.as_one_function(),
        *pipelines.optimize(
            opt_level=options.opt_level, target=target, mixed_precision=options.mixed_precision
        ),
        *lowering,
    ]


def build_plan(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    """Uses `module` up. `values` are those of the inputs that it was specialised on."""
    passes = passes_for(options)
    if watcher := options.watcher:
        watcher.start(module)
    offload(module, options)
    _keep_only_entry(module)
    for done, name in enumerate(passes):
        options.progress(name.partition("{")[0], done, len(passes))
        # A context keeps every blob that it has seen, and a pass may replace all the weights.
        before = native.find_resources(module.operation)
        run_pipeline(module, name)
        native.free_resources(before, module.operation)
        if watcher:
            watcher.after_pass(name.partition("{")[0], module)

    attributes = ir.SymbolTable(module.operation)[ENTRY].attributes
    manifest = json.loads(attributes[PLAN].value) | {
        "target": str(options.target),
        "values": {name: value.tobytes().hex() for name, value in values.items()},
    }
    arrays = [read_elements(elements) for elements in attributes[WEIGHTS]]
    weights = store.add(arrays)
    del attributes[WEIGHTS]
    if options.target.kind == "llvm":
        manifest |= {"device": "cpu"} | describe_machine(options.target)
        units = translate(module)
        code = build_code(units, options)
        if watcher:
            for name, text in units.items():
                assembly = generate_code(options.target, text, as_assembly=True)
                watcher.assembled(f"{name}.s", assembly)
    else:
        if options.emulate and manifest["regions"]:
            raise UnsupportedError("the emulator cannot run a region that is offloaded")
        described, code = build_for_gpu(module, options)
        manifest |= described | {"weight_dtypes": [array.dtype.name for array in arrays]}
        if watcher and not options.emulate:
            for kernels, ptx in zip(manifest["modules"], code.split(b"\0"), strict=False):
                watcher.assembled(f"{kernels[0]}.ptx", ptx)
    options.progress("", len(passes), len(passes))
    return Plan(manifest, code, weights)


def _keep_only_entry(module: ir.Module) -> None:
    """Gives the entry function the name that the runtime calls, and lets the others be dropped."""
    entry = entry_function(module)
    with module.context:
        for function in functions(module):
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")
        del entry.attributes["sym_visibility"]
    # The error for recursion should name the function as its author did.
    run_pipeline(module, "symbol-dce,relay-to-first-order")
    with module.context:
        rename_function(module.operation, entry_function(module), ENTRY)
