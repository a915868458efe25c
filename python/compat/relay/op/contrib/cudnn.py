"""Partitioning for cuDNN."""

from collections.abc import Mapping
from typing import Any

from baton.expr.module import IRModule
from baton.ir.module import ENTRY
from baton.offload import find_backend
from baton.passes.partition.offload import partition_for
from baton.relay.build_module import bind_params_by_name

__all__ = ["partition_for_cudnn", "pattern_table"]


def pattern_table() -> list[tuple[Any, ...]]:
    return list(find_backend("cudnn").patterns())


def partition_for_cudnn(mod: IRModule, params: Mapping[str, Any] | None = None) -> IRModule:
    """Bind `params`, and make a function of each convolution, with its bias and its ReLU."""
    if params:
        mod = mod.with_function(ENTRY, bind_params_by_name(mod[ENTRY], params))
    return partition_for(mod, find_backend("cudnn"))
