"""The largest programs that Baton takes, from any front end. All are well above real ones."""

import math
from collections.abc import Sequence

from baton.errors import ModelError

MOST_AXES = 32
MOST_ELEMENTS = 2**36
MOST_NODES = 2**20
"""The nodes of a model, with functions inlined and loops unrolled."""
MOST_NESTING = 128
"""The depth of branches, loops, functions, types and attributes."""
MOST_ITEMS = 2**14
"""The items of a tuple at all depths, those of a sequence, and an unrolled loop's iterations."""
MOST_FOLDED_ELEMENTS = 2**24
"""An op is not folded if its result has this many more elements than its operands."""
MOST_GROWN_ELEMENTS = 2**27
"""Nor is it if its result is larger than this and than each operand, since small steps add up."""
MOST_TABLE_ELEMENTS = 2**26
"""The elements of a constant that no op can stand for, such as the positions that a pool reads."""


def check_shape(shape: Sequence[int], what: str = "a tensor") -> None:
    if len(shape) > MOST_AXES:
        raise ModelError(f"{what} has {len(shape)} axes, and the limit is {MOST_AXES}")
    # An empty tensor has strides too, and they must not overflow.
    if math.prod(max(extent, 1) for extent in shape) > MOST_ELEMENTS:
        raise ModelError(
            f"{what} has the shape {list(shape)}, and the limit is {MOST_ELEMENTS} elements"
        )


def check_table(shape: Sequence[int]) -> None:
    if math.prod(max(extent, 1) for extent in shape) > MOST_TABLE_ELEMENTS:
        raise ModelError(
            f"it needs a table of the shape {list(shape)}, "
            f"and the limit is {MOST_TABLE_ELEMENTS} elements"
        )


def check_nodes(count: int) -> None:
    if count > MOST_NODES:
        raise ModelError(f"the model expands to more than {MOST_NODES} nodes, which is the limit")


def check_nesting(depth: int, what: str) -> None:
    if depth > MOST_NESTING:
        raise ModelError(f"{what} nest more than {MOST_NESTING} deep, which is the limit")


def check_items(count: int, what: str) -> None:
    if count > MOST_ITEMS:
        raise ModelError(f"there are more than {MOST_ITEMS} {what}, which is the limit")
