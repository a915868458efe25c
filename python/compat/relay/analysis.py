"""Questions about expressions."""

import math
from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import Any

from baton.errors import ModelError
from baton.expr.equality import assert_structural_equal, structural_equal, structural_hash
from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Constant, Expr, GlobalVar, Let, Op, Tuple, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import children_outside_primitives, post_order
from baton.expr.variables import (
    all_type_vars,
    all_vars,
    bound_type_vars,
    bound_vars,
    free_type_vars,
    free_vars,
    well_formed,
)
from baton.ir.layout import Layout
from baton.passes.language.normal_forms import basic_block_normal_form

__all__ = [
    "Feature",
    "all_type_vars",
    "all_vars",
    "alpha_equal",
    "assert_alpha_equal",
    "assert_graph_equal",
    "bound_type_vars",
    "bound_vars",
    "check_basic_block_normal_form",
    "check_constant",
    "detect_feature",
    "free_type_vars",
    "free_vars",
    "get_total_mac_number",
    "graph_equal",
    "list_op_freqs",
    "post_order_visit",
    "structural_hash",
    "well_formed",
]

# The older names of the equalities.
alpha_equal, assert_alpha_equal = structural_equal, assert_structural_equal
graph_equal = partial(structural_equal, map_free_vars=True)
assert_graph_equal = partial(assert_structural_equal, map_free_vars=True)


class Feature(IntEnum):
    """The kinds of node; then sharing without a let, and a let that is recursive."""

    fVar = 0
    fGlobalVar = 1
    fConstant = 2
    fTuple = 3
    fTupleGetItem = 4
    fFunction = 5
    fOp = 6
    fCall = 7
    fLet = 8
    fIf = 9
    fRefCreate = 10
    fRefRead = 11
    fRefWrite = 12
    fConstructor = 13
    fMatch = 14
    fGraph = 15
    fLetRec = 16


def post_order_visit(expr: Expr, fvisit: Callable[[Expr], object]) -> None:
    """Call `fvisit` with each distinct node, children first."""
    for node in post_order(expr):
        fvisit(node)


def check_constant(expr: Expr) -> bool:
    """Whether `expr` is a constant, or nested tuples of them."""
    return all(isinstance(node, Constant | Tuple) for node in post_order(expr))


def check_basic_block_normal_form(expr: Expr) -> bool:
    """Raises unless each value that several scopes use is bound by a let."""
    if not structural_equal(basic_block_normal_form(expr), expr):
        raise ModelError("the expression is not in basic block normal form")
    return True


def detect_feature(a: Expr | IRModule, b: Expr | IRModule | None = None) -> set[Feature]:
    """What an expression, a module or both use. `Primitive` functions are not inspected."""
    given = [each for each in (a, b) if each is not None]
    roots = [x for each in given for x in _functions(each)]
    return {feature for root in roots for feature in _features(root)}


def _functions(program: Expr | IRModule) -> list[Expr]:
    return list(program.functions.values()) if isinstance(program, IRModule) else [program]


def _features(root: Expr) -> set[Feature]:
    order = post_order(root, children_outside_primitives)
    position = {node: index for index, node in enumerate(order)}
    uses = Counter(child for node in order for child in children_outside_primitives(node))
    found = {Feature[f"f{type(node).__name__}"] for node in order}
    if any(n > 1 and not isinstance(x, Var | GlobalVar | Constant | Op) for x, n in uses.items()):
        found.add(Feature.fGraph)
    if any(isinstance(x, Let) and position[x.var] < position[x.value] for x in order):
        found.add(Feature.fLetRec)
    return found


def list_op_freqs(mod: IRModule | Expr) -> Counter[str]:
    """How many calls each operator has."""
    names = (operator_name(node) for root in _functions(mod) for node in post_order(root))
    return Counter(name for name in names if name)


def get_total_mac_number(expr: Expr) -> int:
    """The multiply-accumulates of the convolutions and matrix products."""
    return sum(map(_count_macs, post_order(infer_expression(expr))))


def _count_macs(call: Any) -> int:
    name = operator_name(call) or ""
    if not name.startswith("nn.conv") and name not in ("nn.dense", "nn.matmul", "nn.batch_matmul"):
        return 0
    data, weight = (each.checked_type.concrete_shape for each in call.args)
    outputs = math.prod(call.checked_type.concrete_shape)
    if not name.startswith("nn.conv"):
        return outputs * data[-2 if (call.attrs or {}).get("transpose_a") else -1]
    kernel = Layout.parse(call.attrs.kernel_layout).extents(weight)
    window = math.prod(extent for axis, extent in kernel.items() if axis not in "OI")
    channels = Layout.parse(call.attrs.data_layout).extents(data)["C"]
    return outputs * window * channels // call.attrs.groups
