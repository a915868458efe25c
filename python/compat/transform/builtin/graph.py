"""The dataflow passes that take no Python functions."""

from collections.abc import Mapping
from typing import Any

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function, Var
from baton.ir.module import ENTRY
from baton.passes import format_pass, run_pipeline
from baton.passes.graph.change_batch import with_batch
from baton.passes.graph.dynamic_to_static import dynamic_to_static
from baton.target import Target
from baton.transform.builtin.qnn import canonicalizing_text
from baton.transform.builtin.table import TYPES, built_in, dialect_pass, expr_pass, users_attributes
from baton.transform.context import PassContext
from baton.transform.passes import DialectPass, ExprFunctionPass, Pass, PassInfo
from baton.transform.sequential import Sequential

__all__ = [
    "BackwardFoldScaleAxis",
    "CanonicalizeCast",
    "CanonicalizeOps",
    "ChangeBatch",
    "CombineParallelBatchMatmul",
    "CombineParallelConv2D",
    "CombineParallelDense",
    "DefuseOps",
    "DivToMul",
    "DynamicToStatic",
    "FastMath",
    "FlattenAtrousConv",
    "FoldConstant",
    "FoldConstantExpr",
    "FoldExplicitPadding",
    "FoldScaleAxis",
    "ForwardFoldScaleAxis",
    "FuseOps",
    "SimplifyExpr",
    "SimplifyExprPostAlterOp",
    "SimplifyInference",
    "SplitArgs",
    "ToMixedPrecision",
]


@built_in
def SimplifyInference() -> Pass:
    """Spell norms in arithmetic, and drop dropout."""
    return dialect_pass("SimplifyInference", 0, "relay-simplify-inference")


@built_in
def SimplifyExpr() -> Pass:
    """Shorten chains of reshapes and transposes, and drop identities."""
    return dialect_pass("SimplifyExpr", 0, "relay-simplify-expr", ignore_zero_sign=True)


@built_in
def SimplifyExprPostAlterOp() -> Pass:
    """Cancel the transposes and layout transforms that AlterOpLayout put next to each other."""
    return dialect_pass("SimplifyExprPostAlterOp", 0, "relay-simplify-expr")


def _folding_text(fold_qnn: bool) -> str:
    """QNN's calls fold as their ordinary forms, which depend on the current `requantize_config`."""
    fold = "relay-fold-constant"
    return f"{fold},{canonicalizing_text(constants_only=True)},{fold}" if fold_qnn else fold


@built_in
def FoldConstant(fold_qnn: bool = False) -> Pass:
    """Evaluate the calls whose operands are all constants; QNN's only with `fold_qnn`."""
    return DialectPass(PassInfo(2, "FoldConstant"), lambda _: _folding_text(fold_qnn))


def FoldConstantExpr(expr: Expr, mod: IRModule | None = None, fold_qnn: bool = False) -> Any:
    """FoldConstant on one expression, whose global functions are in `mod`."""
    whole = IRModule.from_expr(expr, mod.functions if mod else None)
    folded = whole.edited_as_mlir(lambda module: run_pipeline(module, _folding_text(fold_qnn)))
    return folded[ENTRY] if isinstance(expr, Function) else folded[ENTRY].body


@built_in
def BackwardFoldScaleAxis() -> Pass:
    """Fold a scale into the weights of the convolution or dense layer before it."""
    return dialect_pass("BackwardFoldScaleAxis", 3, "relay-backward-fold-scale-axis")


@built_in
def ForwardFoldScaleAxis() -> Pass:
    """Fold a scale into the weights of the convolutions or dense layers after it."""
    return dialect_pass("ForwardFoldScaleAxis", 3, "relay-forward-fold-scale-axis")


@built_in
def FoldScaleAxis() -> Pass:
    """Both directions, and then FoldConstant. The first two run from level 3."""
    members = [BackwardFoldScaleAxis(), ForwardFoldScaleAxis(), FoldConstant()]
    return Sequential(members, name="FoldScaleAxis")


@built_in
def CanonicalizeOps() -> Pass:
    """Spell `nn.bias_add` as `add`."""
    return dialect_pass("CanonicalizeOps", 3, "relay-canonicalize-ops")


@built_in
def CanonicalizeCast() -> Pass:
    """Give each elementwise user of a widening cast its own copy."""
    return dialect_pass("CanonicalizeCast", 3, "relay-canonicalize-cast")


@built_in
def FoldExplicitPadding() -> Pass:
    """Merge a constant `nn.pad` into the padding of the convolution or pool after it."""
    return dialect_pass("FoldExplicitPadding", 0, "relay-fold-explicit-padding")


@built_in
def FlattenAtrousConv() -> Pass:
    """Turn a convolution between `space_to_batch_nd` and `batch_to_space_nd` into a dilated one."""
    return dialect_pass("FlattenAtrousConv", 0, "relay-flatten-atrous-conv")


@built_in
def DivToMul() -> Pass:
    """Multiply by a float constant's reciprocal, in place of dividing by it."""
    return dialect_pass("DivToMul", 0, "relay-div-to-mul")


def SplitArgs(max_function_args: int) -> Pass:
    """Cut a `concatenate` of too many tensors into a chain. 0 means no limit."""
    return dialect_pass(
        "SplitArgs", 1, "relay-split-args", max_function_args=int(max_function_args)
    )


def ChangeBatch(data: Mapping[Var, int], batch_size: int = 16) -> Pass:
    """Give another extent to the batch axis of each parameter in `data`."""
    # Inference makes new variables, which keep their `vid`.
    axes = {param.vid: axis for param, axis in data.items()}
    named = tuple(f"{param.name_hint}:{axis}" for param, axis in data.items())
    return ExprFunctionPass(
        PassInfo(1, "ChangeBatch"),
        lambda mod: with_batch(mod, lambda param: axes.get(param.vid), batch_size),
        format_pass("relay-change-batch", data=named, batch_size=batch_size),
    )


@built_in
def CombineParallelConv2D(min_num_branches: int = 3) -> Pass:
    """Merge convolutions of the same data."""
    registered = "relay-combine-parallel-conv2d"
    return dialect_pass("CombineParallelConv2d", 4, registered, min_num_branches=min_num_branches)


@built_in
def CombineParallelDense(min_num_branches: int = 3, to_batch: bool = True) -> Pass:
    """Merge dense layers of the same data, into a batch or into one wide layer."""
    options = {"min_num_branches": min_num_branches, "to_batch": bool(to_batch)}
    return dialect_pass("CombineParallelDense", 4, "relay-combine-parallel-dense", **options)


@built_in
def CombineParallelBatchMatmul(min_num_branches: int = 3) -> Pass:
    """Merge batched products that have the same first operand."""
    name, registered = "CombineParallelBatchMatmul", "relay-combine-parallel-batch-matmul"
    return dialect_pass(name, 4, registered, min_num_branches=min_num_branches)


@built_in
def ToMixedPrecision(mixed_precision_type: str = "float16", missing_op_mode: int = 1) -> Pass:
    """Run products, convolutions and the ops between them on half floats. Sums stay float32.

    `missing_op_mode` changes nothing: an op with no rule of its own keeps float32.
    """
    if missing_op_mode not in (0, 1, 2):
        raise OptionError(f"missing_op_mode must be 0, 1 or 2, not {missing_op_mode!r}")

    def text(ctx: PassContext) -> str:
        keeps = bool(ctx.config.get("relay.ToMixedPrecision.keep_orig_output_dtype", False))
        options = {"dtype": str(mixed_precision_type), "keep_outputs": keeps}
        return format_pass("relay-to-mixed-precision", **options)

    return DialectPass(PassInfo(0, "ToMixedPrecision", TYPES), text)


@built_in
def FastMath() -> Pass:
    """Changes nothing: Baton's `exp`, `erf` and `tanh` are polynomials at every level."""
    return DialectPass(PassInfo(4, "FastMath", TYPES), lambda _: "")


@built_in
def DynamicToStatic() -> Pass:
    """Replace each `dyn.` call by the plain one, if what decides its shape is known."""
    return expr_pass(PassInfo(2, "DynamicToStatic"), dynamic_to_static, ExprFunctionPass)


def fusion_options(ctx: PassContext, target: Target | None) -> dict[str, Any]:
    """The options of `relay-fuse` that the context, the target and users' `TOpPattern`s set."""
    options: dict[str, Any] = {}
    for name, convert in (("max_depth", int), ("link_params", bool)):
        if (key := f"relay.FuseOps.{name}") in ctx.config:
            options[name] = convert(ctx.config[key])
    if target and target.max_function_args > 0:
        options["max_function_args"] = target.max_function_args
    if patterns := users_attributes("TOpPattern"):
        options["patterns"] = tuple(f"{name}:{int(kind)}" for name, kind in patterns.items())
    return options


@built_in
def FuseOps(fuse_opt_level: int = -1) -> Pass:
    """Group calls into `Primitive` functions. The level -1 stands for the context's."""

    def text(ctx: PassContext) -> str:
        level = ctx.opt_level if fuse_opt_level == -1 else fuse_opt_level
        options = fusion_options(ctx, Target.current())
        return format_pass("relay-fuse", fuse_opt_level=level, **options)

    return DialectPass(PassInfo(0, "FuseOps", TYPES), text)


@built_in
def DefuseOps() -> Pass:
    """Undo FuseOps."""
    return dialect_pass("DefuseOps", 3, "relay-defuse-ops")
