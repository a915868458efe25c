"""The older name of `relay.analysis`, which also inferred types and ran passes on expressions."""

from collections.abc import Callable
from typing import Any

from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.relay import transform
from baton.relay.analysis import *  # noqa: F403
from baton.relay.transform import gradient  # noqa: F401


def infer_type(expr: Expr, mod: IRModule | None = None) -> Any:
    functions = {} if mod is None else mod.functions
    return infer_expression(expr, {key.name_hint: each for key, each in functions.items()})


def _on_expressions(make_pass: Callable[..., transform.Pass]) -> Callable[..., Any]:
    return lambda expr, *args, **kwargs: transform.OptimizeOnExpr(expr, make_pass(*args, **kwargs))


alter_op_layout = _on_expressions(transform.AlterOpLayout)
backward_fold_scale_axis = _on_expressions(transform.BackwardFoldScaleAxis)
canonicalize_ops = _on_expressions(transform.CanonicalizeOps)
combine_parallel_conv2d = _on_expressions(transform.CombineParallelConv2D)
dead_code_elimination = _on_expressions(transform.DeadCodeElimination)
eliminate_common_subexpr = _on_expressions(transform.EliminateCommonSubexpr)
fold_constant = _on_expressions(transform.FoldConstant)
forward_fold_scale_axis = _on_expressions(transform.ForwardFoldScaleAxis)
fuse_ops = _on_expressions(lambda opt_level=1: transform.FuseOps(opt_level))
partial_evaluate = _on_expressions(transform.PartialEvaluate)
simplify_inference = _on_expressions(transform.SimplifyInference)
to_a_normal_form = _on_expressions(transform.ToANormalForm)
to_graph_normal_form = _on_expressions(transform.ToGraphNormalForm)
