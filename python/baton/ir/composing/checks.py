"""Conditions that a program checks as it runs.

The dialect has no assertion, so each is an index that is out of range if the condition fails.
"""

from collections.abc import Sequence

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.composing.arrays import (
    as_tensor,
    cast,
    equal,
    reduce,
    take,
    to_extents,
    unsqueeze,
    where,
)
from baton.ir.composing.liveness import must_run
from baton.ir.composing.tensor import Extent, Tensor, are_same, current_sizes, to_formulas
from baton.ir.native import native
from baton.support.limits import MOST_ELEMENTS

_UNEQUAL = "whose extents must be equal"


def checked(x: Tensor, holds: Tensor, problem: str) -> Tensor:
    """`x`, whose elements cannot be read unless the scalar `holds` is true.

    `problem` follows the node's name in the error.
    """
    with ir.Location.name(", ".join([*native.location_names(ir.Location.current), problem])):
        return take(unsqueeze(x, 0), as_tensor(~holds), 0)


def _equal_at_run_time(a: Extent, b: Extent) -> Tensor | None:
    """Whether two extents that must be equal are so. None if a guard can see to that."""
    if isinstance(a, int) and isinstance(b, int):
        if a != b:
            raise ModelError(f"the extents {a} and {b} must be equal")
    elif not (pair := to_formulas(a, b)) or not current_sizes().require_equal(*pair):
        return equal(as_tensor(a), as_tensor(b))
    return None


def checked_same(a: Extent, b: Extent, x: Tensor) -> Tensor:
    """`x`, checked by a guard or by the run for two extents being equal."""
    fits = _equal_at_run_time(a, b)
    return x if fits is None else checked(x, fits, _UNEQUAL)


def checked_shape(x: Tensor, extents: Sequence[Extent | None]) -> Tensor:
    """`x`, checked for having these extents. None stands for any."""
    for found, wanted in zip(x.extents, extents, strict=True):
        if wanted is not None:
            x = checked_same(found, wanted, x)
    return x


def require_same(a: Extent, b: Extent) -> None:
    """For what a node needs of two extents. If a guard cannot say it, the run checks it."""
    if (fits := _equal_at_run_time(a, b)) is not None:
        must_run(checked(fits, fits, _UNEQUAL))


def assume_same(a: Extent, b: Extent) -> bool:
    """Whether two extents that are usually equal are known to be so.

    A guard says so wherever it would for a broadcast. The general plan serves runs that fail it.
    """
    if pair := to_formulas(a, b):
        current_sizes().broadcast(*pair)
    return are_same(a, b)


def non_negative(indices: Tensor) -> Tensor:
    """For an op that does not count from the end: a negative index is beyond every extent."""
    indices = cast(indices, np.int64)
    return where(indices < 0, 2 * MOST_ELEMENTS, indices)


def checked_extents(x: Tensor, role: str) -> list[Extent]:
    """As `to_extents`, for an operand that must not be negative."""
    x = cast(x, np.int64)
    holds = reduce("all", x >= 0, range(x.rank))
    return to_extents(checked(x, holds, f"whose {role} is negative"))
