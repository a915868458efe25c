"""Dataflow patterns. One matcher serves values of the dialect and Relay's expressions.

This module has what a pass on the dialect needs, and loads none of the code for expressions:

    x = wildcard()
    if found := match(x * is_op("sigmoid")(x), node.result):
        data = found[x]
"""
# ruff: noqa: F401

from baton.ir.patterns.language import (
    DFPattern,
    dominates,
    is_constant,
    is_op,
    is_tuple,
    is_tuple_get_item,
    wildcard,
)
from baton.ir.patterns.values import match
