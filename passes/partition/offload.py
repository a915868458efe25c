"""All the steps of partitioning, for one back end."""

from collections import Counter, defaultdict

from mlir import ir

from baton.expr.module import IRModule
from baton.ir.dialect import Node
from baton.ir.dialect.node import PREFIX
from baton.ir.module import functions
from baton.ir.native import native
from baton.offload import Backend, find_backend
from baton.passes.graph.matching import is_call
from baton.passes.host.expr_pass import public_functions, rewrite_as_exprs
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.partition.annotate_target import annotate_target
from baton.passes.partition.compile_regions import COMPILER
from baton.passes.partition.inline_compiler_functions import inline_compiler_functions
from baton.passes.partition.merge_compiler_regions import merge_compiler_regions
from baton.passes.partition.merge_composite import merge_composite
from baton.passes.partition.partition_graph import partition_graph


def partition_for(module: IRModule, backend: Backend, prunes: bool = True) -> IRModule:
    """A typed module in which the back end has all that it can run, and cares to keep."""
    module = merge_composite(module, tables=(backend.name,))
    module = annotate_target(module, targets=(backend.name,))
    if backend.merges_regions:
        module = merge_compiler_regions(module)
    module = partition_graph(module).typed()
    return prune_regions(module, backend).typed() if prunes else module


def prune_regions(module: IRModule, backend: Backend) -> IRModule:
    """Take back the regions that the back end does not keep."""
    unwanted = (
        key.name_hint
        for key, function in module.typed().functions.items()
        if function.attrs.get("Compiler") == backend.name and not backend.keeps(function)
    )
    return inline_compiler_functions(module, global_vars=tuple(unwanted))


@register_pass("relay-partition-for", dialects=["func"])
def partition_for_backend(rewriter: Rewriter, *, backend: str = "dnnl") -> None:
    """Merge composites, annotate, merge regions, partition and prune, as a back end asks."""
    found = find_backend(backend)
    public = public_functions(rewriter.root)
    rewrite_as_exprs(rewriter, lambda module: partition_for(module, found))
    for function in functions(rewriter.root):
        if function.name.value not in public:
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")


def describe_placement(root: ir.Module, backend: str) -> str:
    """Which operators each back end has, and which Baton has kept."""
    counts: dict[str, Counter[str]] = defaultdict(Counter, {backend: Counter()})
    regions: Counter[str] = Counter()
    for function in functions(root):
        owner = function.attributes[COMPILER].value if COMPILER in function.attributes else ""
        nodes = map(Node, native.find_ops(function.operation, PREFIX, []))
        counts[owner].update(node.name for node in nodes if is_call(node))
        regions[owner] += 1
    own = counts.pop("", Counter())
    lines = [
        f"{name}: {_amount(found.total(), 'operator')} in {_amount(regions[name], 'region')}"
        + _listed(found)
        for name, found in counts.items()
    ]
    return "\n".join([*lines, f"baton: {_amount(own.total(), 'operator')}{_listed(own)}"])


def _amount(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _listed(counts: Counter[str]) -> str:
    return "".join(f"\n{count:>6} {name}" for name, count in counts.most_common())
