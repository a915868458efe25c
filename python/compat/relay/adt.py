"""Algebraic data types: their definitions and constructors, and `Match` with its patterns."""

from baton.expr.data_types import TypeData
from baton.expr.match import (
    Clause,
    Match,
    Pattern,
    PatternConstructor,
    PatternTuple,
    PatternVar,
    PatternWildcard,
)
from baton.expr.nodes import Constructor

__all__ = [
    "Clause",
    "Constructor",
    "Match",
    "Pattern",
    "PatternConstructor",
    "PatternTuple",
    "PatternVar",
    "PatternWildcard",
    "TypeData",
]
