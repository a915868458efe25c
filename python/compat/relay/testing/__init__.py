"""Helpers for tests of passes, and some standard networks."""

from collections import Counter
from typing import Any

import numpy as np

from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.ir.module import ENTRY
from baton.relay.analysis import list_op_freqs
from baton.relay.prelude import Prelude
from baton.relay.testing import init, layers, mlp, mobilenet, nat, resnet, synthetic, temp_op_attr
from baton.relay.testing.gradients import check_grad
from baton.relay.testing.init import create_workload
from baton.relay.testing.nat import add_nat_definitions, count, make_nat_expr, make_nat_value
from baton.relay.transform import InferType
from baton.runtime.ndarray import NDArray
from baton.testing import enabled_targets
from baton.transform import Pass

__all__ = [
    "Prelude",
    "add_nat_definitions",
    "check_grad",
    "count",
    "count_ops",
    "create_workload",
    "ctx_list",
    "enabled_targets",
    "init",
    "layers",
    "make_nat_expr",
    "make_nat_value",
    "mlp",
    "mobilenet",
    "nat",
    "rand",
    "resnet",
    "run_infer_type",
    "run_opt_pass",
    "synthetic",
    "temp_op_attr",
]

ctx_list = enabled_targets


def run_opt_pass(expr: Expr, opt_pass: Pass, import_prelude: bool = False) -> Any:
    """Infer types and call the pass. Gives a function for a function, and otherwise its body."""
    mod = IRModule.from_expr(expr)
    if import_prelude:
        Prelude(mod)
    mod = opt_pass(InferType()(mod))
    if isinstance(expr, Function):
        return mod[expr.attrs.get("global_symbol", ENTRY)]
    return mod[ENTRY].body


def run_infer_type(expr: Expr) -> Any:
    return run_opt_pass(expr, InferType())


def rand(dtype: str, *shape: int) -> NDArray:
    """Uniform on [0, 1), from NumPy's global generator."""
    return NDArray(np.asarray(np.random.rand(*shape)).astype(dtype))


def count_ops(expr: Expr) -> Counter[str]:
    return list_op_freqs(expr)
