"""The extents of tensors as formulas of their function's sizes, where their types have only `?`."""

import baton.ir.extents.rules  # noqa: F401
from baton.ir.extents.analysis import (
    Analysis,
    analysing,
    analysis_of,
    are_equal,
    extents_of,
    has_formulas,
    sizes_of,
)
from baton.ir.extents.builders import broadcast_to, reshape, take_slice

__all__ = [
    "Analysis",
    "analysing",
    "analysis_of",
    "are_equal",
    "broadcast_to",
    "extents_of",
    "has_formulas",
    "reshape",
    "sizes_of",
    "take_slice",
]
