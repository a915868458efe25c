"""The passes that partition a graph among back ends."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from baton.contrib import ccompiler  # noqa: F401 (PartitionGraph's users count on this generator)
from baton.expr.nodes import GlobalVar
from baton.passes import format_pass
from baton.passes.partition import partition_graph as steps
from baton.passes.partition.annotate_target import annotate_target
from baton.passes.partition.inline_compiler_functions import inline_compiler_functions
from baton.passes.partition.merge_compiler_regions import merge_compiler_regions
from baton.passes.partition.merge_composite import as_entries, merge_composite, merge_composites
from baton.transform.builtin.table import TYPES, built_in, expr_pass
from baton.transform.passes import ExprFunctionPass, ExprPass, InferType, Pass, PassInfo
from baton.transform.sequential import Sequential

__all__ = [
    "AnnotateTarget",
    "InlineCompilerFunctionsBoundTo",
    "MergeCompilerRegions",
    "MergeComposite",
    "PartitionGraph",
]


def MergeComposite(pattern_table: str | Iterable[Sequence[Any]]) -> Pass:
    """Make a function of each match of `(name, pattern[, check])`, or of a registered table."""
    info = PassInfo(0, "MergeComposite")
    if isinstance(pattern_table, str):
        return expr_pass(info, merge_composite, ExprFunctionPass, tables=(pattern_table,))
    entries = as_entries(pattern_table)
    return ExprFunctionPass(info, partial(merge_composites, entries=entries), None)


def AnnotateTarget(targets: str | Iterable[str], include_non_call_ops: bool = True) -> Pass:
    """Annotate each call for the first of `targets` that accepts it."""
    options: dict[str, Any] = {
        "targets": (targets,) if isinstance(targets, str) else tuple(map(str, targets)),
        "include_non_call_ops": bool(include_non_call_ops),
    }
    info = PassInfo(0, "AnnotateTargetFunc", TYPES)
    annotate = expr_pass(info, annotate_target, ExprFunctionPass, **options)
    return Sequential([annotate, InferType()], name="AnnotateTarget")


@built_in
def MergeCompilerRegions() -> Pass:
    """Join neighbouring regions of one target, unless that would make a cycle."""
    info = PassInfo(0, "MergeCompilerRegions")
    return Sequential([expr_pass(info, merge_compiler_regions, ExprFunctionPass), InferType()])


@built_in
def PartitionGraph(mod_name: str = "default", bind_constants: bool = True) -> Pass:
    """Move each annotated region into a global function for its compiler."""
    options: dict[str, Any] = {"mod_name": mod_name, "bind_constants": bool(bind_constants)}
    text = format_pass("relay-partition-graph", **options)
    # The registered pass takes all four steps.
    members = [
        ExprPass(PassInfo(0, "FlattenNestedTuples"), steps.flatten_nested_tuples, ""),
        ExprPass(PassInfo(0, "RemoveDefaultAnnotations"), steps.remove_default_annotations, ""),
        ExprPass(PassInfo(0, "PartitionGraph"), partial(steps.outline_regions, **options), text),
        ExprPass(PassInfo(0, "NameMangleExtFuncs"), steps.mangle_names, ""),
    ]
    return Sequential([*members, InferType()])


def InlineCompilerFunctionsBoundTo(global_vars: Iterable[GlobalVar | str]) -> Pass:
    """Inline these `Compiler` functions, and the composites in them."""
    names = tuple(each if isinstance(each, str) else each.name_hint for each in global_vars)
    info = PassInfo(0, "InlineCompilerFunctionsBoundTo")
    return expr_pass(info, inline_compiler_functions, global_vars=names)
