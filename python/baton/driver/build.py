"""Compiles one module, with fixed shapes, into a plan."""

import json
from collections.abc import Mapping

import numpy as np
from mlir import ir

from baton.driver.linking import ENTRY, build_library, translate
from baton.driver.offloading import offload
from baton.driver.options import Options
from baton.errors import UnsupportedError
from baton.ir.dialect import read_elements
from baton.ir.module import entry_function, functions
from baton.ir.native import native
from baton.passes import pipelines, run_pipeline
from baton.passes.kernels.plan import PLAN, WEIGHTS
from baton.runtime.machine import FEATURE_FLAGS
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore


def passes_for(options: Options) -> list[str]:
    if options.target.kind != "llvm":
        raise UnsupportedError(f"there is no back end for the target {options.target}")
    return [
        *pipelines.as_one_function(),
        *pipelines.optimize(opt_level=options.opt_level, target=options.target),
        *pipelines.to_llvm(target=options.target, strict_math=options.strict_math),
    ]


def build_plan(
    module: ir.Module, values: Mapping[str, np.ndarray], options: Options, store: WeightStore
) -> Plan:
    """Uses `module` up. `values` are those of the inputs that it was specialised on."""
    passes = passes_for(options)
    offload(module, options)
    _keep_only_entry(module)
    for done, name in enumerate(passes):
        options.progress(name.partition("{")[0], done, len(passes))
        # A context keeps every blob that it has seen, and a pass may replace all the weights.
        before = native.find_resources(module.operation)
        run_pipeline(module, name)
        native.free_resources(before, module.operation)

    attributes = ir.SymbolTable(module.operation)[ENTRY].attributes
    manifest = json.loads(attributes[PLAN].value) | {
        "device": "cpu",
        "target": str(options.target),
        "architecture": options.target.architecture,
        "features": sorted(options.target.features & FEATURE_FLAGS.keys()),
        "values": {name: value.tobytes().hex() for name, value in values.items()},
    }
    weights = store.add([read_elements(elements) for elements in attributes[WEIGHTS]])
    del attributes[WEIGHTS]
    code = build_library(translate(module), options.target, options.progress)
    options.progress("", len(passes), len(passes))
    return Plan(manifest, code, weights)


def _keep_only_entry(module: ir.Module) -> None:
    """Gives the entry function the name that the runtime calls, and lets the others be dropped."""
    entry = entry_function(module)
    with module.context:
        for function in functions(module):
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")
        del entry.attributes["sym_visibility"]
        ir.SymbolTable.replace_all_symbol_uses(entry.name.value, ENTRY, module.operation)
        ir.SymbolTable.set_symbol_name(entry, ENTRY)
    run_pipeline(module, "symbol-dce")
