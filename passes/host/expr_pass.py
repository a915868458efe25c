"""Registers a function on `IRModule`s as a pass, for work that is best done on expressions."""

import functools
from collections.abc import Callable
from typing import Any

from mlir import ir

from baton.errors import CompileError
from baton.expr.module import IRModule
from baton.expr.origins import OUTPUT_NAMES, Origins
from baton.ir.module import functions
from baton.ir.native import forget_ops
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

REGISTERED_AS: dict[Callable[..., IRModule], str] = {}
"""The name of each function's pass."""


def register_expr_pass[F: Callable[..., IRModule]](name: str) -> Callable[[F], F]:
    """Register `f(module, *, option=default, ...)`, which returns the new module."""

    def register(transform: F) -> F:
        @functools.wraps(transform)
        def run(rewriter: Rewriter, **options: Any) -> None:
            rewrite_as_exprs(rewriter, functools.partial(transform, **options))

        register_pass(name, dialects=["func"])(run)
        REGISTERED_AS[transform] = name
        return transform

    return register


def rewrite_as_exprs(rewriter: Rewriter, transform: Callable[[IRModule], IRModule]) -> None:
    """Replaces the IR by what `transform` makes of it as an `IRModule`.

    In a pass that is nested on one function, `transform` sees the whole module, but changes only
    that function.
    """
    root = rewriter.root
    is_nested = root.name == "func.func"
    origins = Origins(marks_ops=False)
    before = IRModule.from_mlir(root.parent if is_nested else root, origins)
    names = {key: each.attrs.get(OUTPUT_NAMES) for key, each in before.functions.items()}
    changed = transform(before)
    # A pass that builds a new function seldom copies the attributes, yet means the same results.
    for key, function in changed.functions.items():
        if names.get(key) is not None and OUTPUT_NAMES not in function.attrs:
            changed[key] = function.with_attr(OUTPUT_NAMES, names[key])
    after = changed.to_mlir(root.context, origins)
    try:
        if is_nested:
            _replace_body(rewriter, after)
        else:
            _keep_visibility(root, after)
            _replace_ops(rewriter, root.regions[0].blocks[0], after.body)
    finally:
        forget_ops(after)


def public_functions(root: ir.Operation) -> list[str]:
    return [each.name.value for each in functions(root) if "sym_visibility" not in each.attributes]


def _keep_visibility(before: ir.Operation, after: ir.Module) -> None:
    """Marks private all but the functions that were public. Expressions have no visibility."""
    public = public_functions(before)
    if any(each.name.value in public for each in functions(after)):
        for function in (each for each in functions(after) if each.name.value not in public):
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")


def _replace_body(rewriter: Rewriter, after: ir.Module) -> None:
    old = rewriter.root.opview
    new = next((each for each in functions(after) if each.name.value == old.name.value), None)
    if new is None or new.type != old.type:
        raise CompileError(f"a pass nested on @{old.name.value} cannot change its signature")
    for parameter, kept in zip(new.arguments, old.arguments, strict=True):
        parameter.replace_all_uses_with(kept)
    _replace_ops(rewriter, old.entry_block, new.entry_block)


def _replace_ops(rewriter: Rewriter, block: ir.Block, source: ir.Block) -> None:
    for op in reversed([each.operation for each in block]):
        if rewriter.is_live(op):
            rewriter.erase(op)
    for op in [each.operation for each in source]:
        block.append(op)
