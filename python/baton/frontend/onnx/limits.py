"""The largest models that the importer takes. All are well above real ones."""

import math

from baton.errors import ModelError
from baton.ir.dialect import Shape

MOST_AXES = 32
MOST_ELEMENTS = 2**36
MOST_NODES = 2**20
"""With functions inlined and loops unrolled."""
MOST_NESTING = 48
"""Of subgraphs and functions."""
MOST_FOLDED_ELEMENTS = 2**24
"""A constant that is larger than this, and than its operands, is left to an op."""


def check_shape(shape: Shape) -> None:
    if len(shape) > MOST_AXES:
        raise ModelError(f"a tensor has {len(shape)} axes, and the limit is {MOST_AXES}")
    if math.prod(max(extent, 1) for extent in shape) > MOST_ELEMENTS:
        raise ModelError(
            f"a tensor has the shape {list(shape)}, and the limit is {MOST_ELEMENTS} elements"
        )
