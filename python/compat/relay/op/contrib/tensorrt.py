"""Partitioning for TensorRT. Baton builds no engines, so what remains offloaded cannot compile."""

from collections.abc import Mapping, Sequence
from typing import Any

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, TupleGetItem, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import rewrite
from baton.passes.offload.tensorrt import TensorRt
from baton.passes.partition.annotations import each_function
from baton.passes.partition.offload import prune_regions
from baton.relay import transform
from baton.relay.build_module import with_params
from baton.target import Target
from baton.transform import PassContext, PassInfo, Sequential
from baton.transform.passes import ExprPass

_CHANNELS_FIRST = {
    "nn.conv1d": ["NCW", "default"],
    "nn.conv2d": ["NCHW", "default"],
    "nn.conv3d": ["NCDHW", "default"],
    "nn.conv2d_transpose": ["NCHW", "default"],
}


def get_tensorrt_target() -> Target:
    """The current target if it is for TensorRT, or else one with the default options."""
    current = Target.current()
    return current if current and current.kind.name == "tensorrt" else Target("tensorrt")


def get_tensorrt_use_implicit_batch_mode() -> bool:
    return bool(get_tensorrt_target().attrs.get("use_implicit_batch", True))


def get_tensorrt_remove_no_mac_subgraphs() -> bool:
    return bool(get_tensorrt_target().attrs.get("remove_no_mac_subgraphs", False))


def _backend() -> TensorRt:
    """The back end with the options of the current target."""
    backend = TensorRt()
    backend.has_implicit_batch = get_tensorrt_use_implicit_batch_mode()
    backend.needs_intensive_work = get_tensorrt_remove_no_mac_subgraphs()
    return backend


def is_valid_subgraph(params: Sequence[Var], body: Expr) -> bool:
    """Whether a region meets the two conditions that the current target may ask for."""
    return _backend().is_valid(params, body)


def pattern_table() -> list[tuple[Any, ...]]:
    return list(_backend().patterns())


def partition_for_tensorrt(
    mod: IRModule, params: Mapping[str, Any] | None = None, target: Any = None
) -> IRModule:
    """Give TensorRT the regions that are valid under the options of a `tensorrt` target."""
    target = get_tensorrt_target() if target is None else Target(target)
    if target.kind.name != "tensorrt":
        raise OptionError(f"expected a tensorrt target, but found {target}")
    with target:
        table = pattern_table()
    passes = [
        transform.InferType(),
        ExprPass(PassInfo(0, "RemoveDropoutPass"), _remove_dropout, ""),
        transform.RemoveUnusedFunctions(),
        transform.ConvertLayout(_CHANNELS_FIRST),
        transform.FoldConstant(),
        transform.MergeComposite(table),
        transform.AnnotateTarget("tensorrt"),
        transform.MergeCompilerRegions(),
        transform.PartitionGraph(),
        transform.InferType(),
    ]
    with target, PassContext(opt_level=3):
        return prune_tensorrt_subgraphs(Sequential(passes)(with_params(mod, params)))


def prune_tensorrt_subgraphs(mod: IRModule) -> IRModule:
    """Inline each function for TensorRT that fails `is_valid_subgraph`."""
    return prune_regions(mod, _backend()).typed()


def _remove_dropout(mod: IRModule) -> IRModule:
    def rule(_: Expr, new: Expr) -> Expr:
        is_first = isinstance(new, TupleGetItem) and new.index == 0
        (whole,) = new.children if is_first else (new,)
        return whole.children[1] if is_first and operator_name(whole) == "nn.dropout" else new

    return each_function(mod, lambda function: rewrite(function, rule))
