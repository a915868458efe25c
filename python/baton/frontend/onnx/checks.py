"""Conditions that an imported model checks as it runs.

The dialect has no assertion, so each is an index that is out of range if the condition fails.
"""

import numpy as np
from mlir import ir

from baton.frontend.onnx.arrays import as_tensor, cast, take, unsqueeze, where
from baton.frontend.onnx.tensor import Tensor
from baton.ir.native import native
from baton.support.limits import MOST_ELEMENTS


def checked(x: Tensor, holds: Tensor, problem: str) -> Tensor:
    """`x`, whose elements cannot be read unless the scalar `holds` is true.

    `problem` follows the node's name in the error.
    """
    with ir.Location.name(", ".join([*native.location_names(ir.Location.current), problem])):
        return take(unsqueeze(x, 0), as_tensor(~holds), 0)


def non_negative(indices: Tensor) -> Tensor:
    """For an op that does not count from the end: a negative index is beyond every extent."""
    indices = cast(indices, np.int64)
    return where(indices < 0, 2 * MOST_ELEMENTS, indices)
