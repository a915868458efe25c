"""Partitioning for oneDNN."""

from collections.abc import Mapping
from typing import Any

from baton.expr.module import IRModule
from baton.ir.target import HOST
from baton.offload import find_backend
from baton.passes import pipelines
from baton.passes.partition.offload import partition_for, prune_regions
from baton.passes.settings import Settings
from baton.relay.build_module import with_params
from baton.transform import Sequential


def pattern_table() -> list[tuple[Any, ...]]:
    return list(find_backend("dnnl").patterns())


def partition_for_dnnl(
    mod: IRModule,
    params: Mapping[str, Any] | None = None,
    alter_layout: bool = True,
    prune_subgraphs: bool = True,
) -> IRModule:
    """Bind `params`, fold batch norms, and give oneDNN all that it can run.

    `alter_layout` changes nothing: oneDNN chooses its layouts when the model is loaded.
    """
    simplified = Sequential(",".join(pipelines.simplify(Settings(HOST))))(with_params(mod, params))
    return partition_for(simplified, find_backend("dnnl"), prune_subgraphs)


def prune_dnnl_subgraphs(mod: IRModule) -> IRModule:
    """Take back the regions that have only elementwise work or a softmax."""
    return prune_regions(mod, find_backend("dnnl")).typed()
