"""Relax's passes.

Those that TVM needs on its way to TIR change nothing here: `relax.build` lowers and fuses
whatever it is given.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.relax.backend.codegen import run_codegen
from baton.relax.rewriting import map_functions
from baton.relax.transform.dead_code import eliminate_dead_code
from baton.relax.transform.fuse_by_pattern import (
    FusionPattern,
    PatternCheckContext,
    as_entries,
    fuse_ops_by_pattern,
)
from baton.relax.transform.values import bind_params, decompose_for_inference, fold_constants
from baton.relax.transform.wrappers import merge_composite_functions
from baton.transform.passes import ExprPass, Pass, PassInfo

__all__ = [
    "AnnotateTIROpPattern",
    "BindParams",
    "DeadCodeElimination",
    "DecomposeOpsForInference",
    "FoldConstant",
    "FuseOps",
    "FuseOpsByPattern",
    "FuseTIR",
    "FusionPattern",
    "LegalizeOps",
    "MergeCompositeFunctions",
    "Normalize",
    "PatternCheckContext",
    "RunCodegen",
]

type Names = Sequence[str] | None


def _pass(name: str, transform: Callable[..., IRModule], level: int = 0, **options: Any) -> Pass:
    return ExprPass(PassInfo(level, name), partial(transform, **options), None)


def _unchanged(name: str) -> Pass:
    return _pass(name, lambda mod: mod)


def Normalize() -> Pass:
    """Gives nested calls bindings of their own, and every expression its struct info."""
    return _pass("Normalize", map_functions, change=lambda _builder, _name, function: function)


def BindParams(func_name: str, params: Mapping[Any, Any]) -> Pass:
    """Replaces parameters, given by name or as Vars, by constants, and any symbols they fix."""
    return _pass("BindParams", bind_params, func_name=func_name, params=dict(params))


def FoldConstant() -> Pass:
    """In dataflow blocks, evaluates the calls that give one tensor from constants."""
    return _pass("FoldConstant", fold_constants)


def DecomposeOpsForInference(func_name: str | None = None) -> Pass:
    """Spells each batch norm in arithmetic on its moving statistics."""
    return _pass("DecomposeOpsForInference", decompose_for_inference, func_name=func_name)


def DeadCodeElimination(entry_functions: Names = None) -> Pass:
    """Drops unused bindings, and private functions that no public or entry function reaches."""
    entries = entry_functions or ()
    return _pass("DeadCodeElimination", eliminate_dead_code, 1, entry_functions=entries)


def FuseOpsByPattern(
    patterns: Iterable[Any],
    bind_constants: bool = True,
    annotate_codegen: bool = False,
    entry_functions: Names = None,
) -> Pass:
    """Makes a composite function of each match in a dataflow block. Earlier patterns win.

    With `annotate_codegen`, each is wrapped for the back end that its pattern's name starts with.
    """
    return _pass(
        "FuseOpsByPattern",
        fuse_ops_by_pattern,
        entries=as_entries(patterns),
        bind_constants=bind_constants,
        annotate_codegen=annotate_codegen,
        entry_functions=entry_functions or (),
    )


def MergeCompositeFunctions() -> Pass:
    """In `main`, wraps each run of composites that have one back end in one function for it."""
    return _pass("MergeCompositeFunctions", merge_composite_functions)


def RunCodegen(
    target_options: Mapping[str, Any] | None = None, entry_functions: Names = None
) -> Pass:
    """Hands each wrapper to `relax.ext.<backend>`, and calls what that gives in its place.

    It changes the calls in every function, whatever `entry_functions` says.
    """
    return _pass("RunCodegen", run_codegen, target_options=target_options or {})


def LegalizeOps(customize_legalize_map: Any = None, enable_warning: bool = False) -> Pass:
    if customize_legalize_map:
        raise UnsupportedError("a legalize map gives TIR, which Baton lacks; use dpl.rewrite_call")
    return _unchanged("LegalizeOps")


def AnnotateTIROpPattern() -> Pass:
    return _unchanged("AnnotateTIROpPattern")


def FuseOps(fuse_opt_level: int = -1) -> Pass:
    return _unchanged("FuseOps")


def FuseTIR() -> Pass:
    return _unchanged("FuseTIR")
