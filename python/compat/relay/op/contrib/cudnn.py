"""Partitioning for cuDNN."""

from collections.abc import Mapping
from typing import Any

from baton.expr.module import IRModule
from baton.offload import find_backend
from baton.passes.partition.offload import partition_for
from baton.relay.build_module import with_params


def pattern_table() -> list[tuple[Any, ...]]:
    return list(find_backend("cudnn").patterns())


def partition_for_cudnn(mod: IRModule, params: Mapping[str, Any] | None = None) -> IRModule:
    """Bind `params`, and make a function of each convolution, with its bias and its ReLU."""
    return partition_for(with_params(mod, params), find_backend("cudnn"))
