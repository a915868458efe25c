"""Partitioning for TensorRT. Baton builds no engines, so what remains offloaded cannot compile."""

from collections.abc import Mapping
from typing import Any

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, TupleGetItem
from baton.expr.operators import operator_name
from baton.expr.traversal import rewrite
from baton.ir.module import ENTRY
from baton.offload import find_backend
from baton.offload.tensorrt import (
    get_tensorrt_remove_no_mac_subgraphs,
    get_tensorrt_target,
    get_tensorrt_use_implicit_batch_mode,
    is_valid_subgraph,
)
from baton.passes.partition.annotations import each_function
from baton.passes.partition.offload import prune_regions
from baton.relay import transform
from baton.relay.build_module import bind_params_by_name
from baton.target import Target
from baton.transform import PassContext, PassInfo, Sequential
from baton.transform.passes import ExprPass

__all__ = [
    "get_tensorrt_remove_no_mac_subgraphs",
    "get_tensorrt_target",
    "get_tensorrt_use_implicit_batch_mode",
    "is_valid_subgraph",
    "partition_for_tensorrt",
    "pattern_table",
    "prune_tensorrt_subgraphs",
]

_CHANNELS_FIRST = {
    "nn.conv1d": ["NCW", "default"],
    "nn.conv2d": ["NCHW", "default"],
    "nn.conv3d": ["NCDHW", "default"],
    "nn.conv2d_transpose": ["NCHW", "default"],
}


def pattern_table() -> list[tuple[Any, ...]]:
    return list(find_backend("tensorrt").patterns())


def partition_for_tensorrt(
    mod: IRModule, params: Mapping[str, Any] | None = None, target: Any = None
) -> IRModule:
    """Give TensorRT the regions that are valid under the options of a `tensorrt` target."""
    target = get_tensorrt_target() if target is None else Target(target)
    if target.kind.name != "tensorrt":
        raise OptionError(f"expected a tensorrt target, but found {target}")
    if params:
        mod = mod.with_function(ENTRY, bind_params_by_name(mod[ENTRY], params))
    passes = [
        transform.InferType(),
        ExprPass(PassInfo(0, "RemoveDropoutPass"), _remove_dropout, ""),
        transform.RemoveUnusedFunctions(),
        transform.ConvertLayout(_CHANNELS_FIRST),
        transform.FoldConstant(),
        transform.MergeComposite(pattern_table()),
        transform.AnnotateTarget("tensorrt"),
        transform.MergeCompilerRegions(),
        transform.PartitionGraph(),
        transform.InferType(),
    ]
    with target, PassContext(opt_level=3):
        return prune_tensorrt_subgraphs(Sequential(passes)(mod))


def prune_tensorrt_subgraphs(mod: IRModule) -> IRModule:
    """Inline each function for TensorRT that fails `is_valid_subgraph`."""
    return prune_regions(mod, find_backend("tensorrt")).typed()


def _remove_dropout(mod: IRModule) -> IRModule:
    def rule(_: Expr, new: Expr) -> Expr:
        is_first = isinstance(new, TupleGetItem) and new.index == 0
        (whole,) = new.children if is_first else (new,)
        return whole.children[1] if is_first and operator_name(whole) == "nn.dropout" else new

    return each_function(mod, lambda function: rewrite(function, rule))
