"""Dataflow patterns for Relax. They run on the matcher that serves Relay and the dialect."""
# ruff: noqa: F401

from baton.relax.dpl.pattern import (
    AndPattern,
    CallPattern,
    ConstantPattern,
    DFPattern,
    ExprPattern,
    NotPattern,
    OrPattern,
    TupleGetItemPattern,
    TuplePattern,
    VarPattern,
    WildcardPattern,
    has_attr,
    has_dtype,
    is_const,
    is_expr,
    is_op,
    is_tuple,
    is_tuple_get_item,
    is_var,
    make_fused_bias_activation_pattern,
    wildcard,
)
from baton.relax.dpl.rewrite import rewrite_call
