"""The compiler in two parts: graph passes, one at a time, and then all the rest."""

from dataclasses import replace

from mlir import ir

from baton.driver.build import build_plan, run_pass
from baton.driver.options import Options
from baton.ir.module import clone_module
from baton.passes import pipelines
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore

IMPORTED, COMPILED = "imported", "compiled"


def graph_passes(options: Options) -> list[str]:
    """The passes whose results are still relay IR that can be run."""
    return pipelines.passes(options, last=pipelines.LAST_GRAPH_PHASE)


def try_pass(module: ir.Module, text: str) -> bool:
    """Runs one pass, and gives whether it changed anything."""
    before = _without_weights(module)
    run_pass(module, text)
    return _without_weights(module) != before


def _without_weights(module: ir.Module) -> str:
    """The module's text without the weights' data. A changed weight shows by its new name."""
    return module.operation.get_asm(use_local_scope=True, assume_verified=True)


def compile_graph(module: ir.Module, options: Options) -> Plan:
    """Generates code for `module` as it stands."""
    plain = replace(options, opt_level=0, offload=None, mixed_precision=False)
    return build_plan(clone_module(module), {}, plain, WeightStore())
