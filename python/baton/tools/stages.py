"""The compiler in two parts: graph passes, one at a time, and then all the rest."""

import re
from dataclasses import replace

from mlir import ir
from mlir.passmanager import PassManager

from baton.driver.build import build_plan, passes_for
from baton.driver.offloading import check_backend
from baton.driver.options import Options
from baton.errors import OptionError
from baton.ir.module import clone_module
from baton.ir.native import native
from baton.passes import format_pass, run_pipeline
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

IMPORTED, COMPILED = "imported", "compiled"

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|.""", re.DOTALL)


def graph_passes(options: Options) -> list[str]:
    """The passes whose results are still relay IR that can be run."""
    passes_for(options)
    check_backend(options)
    common = {"opt_level": options.opt_level, "mixed_precision": options.mixed_precision}
    # An offloaded region keeps its body until `compile_graph`.
    first = ["relay-to-first-order", "inline{default-pipeline=}"]
    if options.offload:
        first = [format_pass("relay-offload", backend=options.offload, **common)]
    optimize = format_pass("relay-optimize", target=options.target, **common)
    return split_pipeline(",".join([*first, optimize]))


def split_pipeline(text: str) -> list[str]:
    """Its passes, with each named pipeline replaced by those that it stands for."""
    manager = PassManager("builtin.module", ir.Context())
    anchored = re.fullmatch(r"\s*builtin\.module\((.*)\)\s*", text, re.DOTALL)
    try:
        manager.add(anchored[1] if anchored else text)
    except ValueError as error:
        raise OptionError(str(error).strip()) from None
    passes, depth = [""], 0
    for token in _TOKEN.findall(str(manager).removeprefix("builtin.module(")[:-1]):
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if token == "," and not depth:
            passes.append("")
        else:
            passes[-1] += token
    return [each for each in passes if each]


def pass_name(text: str) -> str:
    return re.sub(r"\{.*?\}", "", text)


def run_pass(module: ir.Module, text: str) -> bool:
    """Gives whether the pass changed anything."""
    before, resources = _without_weights(module), native.find_resources(module.operation)
    run_pipeline(module, text)
    native.free_resources(resources, module.operation)
    return _without_weights(module) != before


def _without_weights(module: ir.Module) -> str:
    """Each weight has a name of its own, so this tells apart all that differs."""
    return module.operation.get_asm(use_local_scope=True, assume_verified=True)


def compile_graph(module: ir.Module, options: Options) -> Plan:
    """Generates code for `module` as it stands."""
    plain = replace(options, opt_level=0, offload=None, mixed_precision=False)
    return build_plan(clone_module(module), {}, plain, WeightStore())
