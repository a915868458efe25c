"""Questions about expressions."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial
from typing import Any

from baton.errors import ModelError, OptionError
from baton.expr import completeness
from baton.expr.equality import assert_structural_equal, structural_equal, structural_hash
from baton.expr.inference import infer_expression
from baton.expr.kinds import kind_of
from baton.expr.match import Match, Pattern
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Let,
    Op,
    Tuple,
    TupleGetItem,
    Var,
    is_primitive,
)
from baton.expr.operators import operator_name
from baton.expr.traversal import children_outside_primitives, post_order
from baton.expr.types import TensorType, Type, TypeKind, walk_type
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
from baton.ir.module import ENTRY
from baton.passes.language.normal_forms import basic_block_normal_form
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay.call_graph import CallGraph
from baton.relay.transform import FuseOps, InferType, SimplifyInference

__all__ = [
    "CallGraph",
    "Feature",
    "all_dtypes",
    "all_type_vars",
    "all_vars",
    "alpha_equal",
    "assert_alpha_equal",
    "assert_graph_equal",
    "bound_type_vars",
    "bound_vars",
    "check_basic_block_normal_form",
    "check_constant",
    "check_kind",
    "count_layers",
    "detect_feature",
    "extract_fused_functions",
    "extract_intermdeiate_expr",
    "free_type_vars",
    "free_vars",
    "get_total_mac_number",
    "graph_equal",
    "list_op_freqs",
    "post_order_visit",
    "structural_hash",
    "unmatched_cases",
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


def check_kind(t: Type, mod: IRModule | None = None) -> TypeKind:
    """The kind of a type. Raises if one of its parts has the wrong kind."""
    return kind_of(t, mod.definitions if mod else {})


def unmatched_cases(match: Match, mod: IRModule | None = None) -> list[Pattern]:
    """Patterns for the values that no clause takes."""
    return list(completeness.unmatched_cases(match, mod.definitions if mod else {}))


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
    atoms = Var | GlobalVar | Constant | Op | Constructor
    if any(count > 1 and not isinstance(node, atoms) for node, count in uses.items()):
        found.add(Feature.fGraph)
    if any(isinstance(x, Let) and position[x.var] < position[x.value] for x in order):
        found.add(Feature.fLetRec)
    return found


def list_op_freqs(mod: IRModule | Expr) -> Counter[str]:
    """How many calls each operator has."""
    names = (operator_name(node) for root in _functions(mod) for node in post_order(root))
    return Counter(name for name in names if name)


def all_dtypes(expr: Expr) -> set[str]:
    """The dtypes of the constants, annotations and attributes, and of any inferred types."""
    found = set()
    for node in post_order(expr):
        types = (getattr(node, x, None) for x in ("_checked_type_", "type_annotation", "ret_type"))
        parts = (part for each in types if each for part in walk_type(each))
        found |= {part.dtype for part in parts if isinstance(part, TensorType)}
        if isinstance(node, Constant):
            found.add(node.data.dtype)
        elif isinstance(node, Call) and node.attrs:
            found |= {value for key, value in node.attrs.items() if key.endswith("dtype") and value}
    return found


def count_layers(expr: Expr, valid_ops: Iterable[str]) -> int:
    """The most calls of the named operators that lie on one path through `expr`."""
    names, nodes = set(valid_ops), post_order(expr)
    values: dict[Expr, Expr] = {node.var: node.value for node in nodes if isinstance(node, Let)}
    depths: dict[Expr, int] = {}
    for node in nodes:
        inputs = [values[node]] if node in values else node.children
        below = max((depths.get(each, 0) for each in inputs), default=0)
        depths[node] = below + (operator_name(node) in names)
    return depths[expr]


def extract_fused_functions(mod: IRModule) -> dict[str, Function]:
    """The distinct primitive functions that fusion makes of `main`, by their structural hashes."""
    fused = FuseOps(fuse_opt_level=3)(SimplifyInference()(InferType()(mod)))
    nodes: list[Any] = post_order(fused[ENTRY], children_outside_primitives)
    return {str(structural_hash(node)): node for node in nodes if is_primitive(node)}


def extract_intermdeiate_expr(mod: IRModule, expr_id: int) -> IRModule:
    """A module that computes the call, tuple or item of `main` with that number in post-order."""
    steps = [x for x in post_order(mod[ENTRY]) if isinstance(x, Call | Tuple | TupleGetItem)]
    if not 0 <= expr_id < len(steps):
        raise OptionError(f"expr_id must be from 0 to {len(steps) - 1}, but is {expr_id}")
    main = IRModule.from_expr(steps[expr_id])[ENTRY]
    return remove_unused_functions(mod.with_function(ENTRY, main))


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
