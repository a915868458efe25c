"""Helpers for tests of passes, and some standard networks."""

from collections import Counter
from typing import Any

import numpy as np

from baton.errors import UnsupportedError
from baton.expr.module import NO_ALGEBRAIC_TYPES, IRModule
from baton.expr.nodes import Expr, Function
from baton.ir.module import ENTRY
from baton.relay.analysis import list_op_freqs
from baton.relay.testing import init, layers, mlp, mobilenet, resnet, temp_op_attr
from baton.relay.testing.gradients import check_grad
from baton.relay.testing.init import create_workload
from baton.relay.transform import InferType
from baton.runtime.ndarray import NDArray
from baton.testing import enabled_targets
from baton.transform import Pass

__all__ = [
    "check_grad",
    "count_ops",
    "create_workload",
    "ctx_list",
    "enabled_targets",
    "init",
    "layers",
    "mlp",
    "mobilenet",
    "rand",
    "resnet",
    "run_infer_type",
    "run_opt_pass",
    "temp_op_attr",
]

ctx_list = enabled_targets


def run_opt_pass(expr: Expr, opt_pass: Pass, import_prelude: bool = False) -> Any:
    """Infer types and call the pass. Gives a function for a function, and otherwise its body."""
    if import_prelude:
        raise UnsupportedError(f"there is no prelude: {NO_ALGEBRAIC_TYPES}")
    mod = opt_pass(InferType()(IRModule.from_expr(expr)))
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
