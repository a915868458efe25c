"""Checks that generated code makes at run time. A failed one ends the run with its message."""

from collections.abc import Sequence

from mlir import ir

from baton.ir.index import bounds
from baton.ir.module import describe_location
from baton.passes.codegen.emit import Condition, Idx, Number, compare, number, select
from baton.passes.codegen.emit.numbers import BOOL, INT64
from baton.passes.codegen.emit.scope import perform


def require(condition: Condition, message: str) -> None:
    """Emits a run-time check. A kernel runs on after a failure, so later code must stay safe."""
    if condition is not True:
        place = describe_location(ir.Location.current)
        text = ir.StringAttr.get(f"{place}: {message}" if place else message)
        perform("cf.assert", number(condition, BOOL).value, msg=text)


def require_equal(left: Idx, right: Idx, message: str) -> None:
    require(left == right or compare("==", left, right), message)


def require_broadcast(shape: Sequence[Idx], wanted: Sequence[Idx]) -> None:
    for old, new in zip(reversed(shape), reversed(wanted), strict=False):
        require_equal((old - 1) * (old - new), 0, "shapes do not broadcast")


def require_channels(count: Idx, *shapes: Sequence[Idx]) -> None:
    """Checks that vectors of these shapes have an element for each channel."""
    for (length,) in shapes:
        require_equal(length, count, "a vector's length is not the number of channels")


def checked_index(index: Number, extent: Idx, message: str = "an index is out of range") -> Idx:
    """`index`, counted from the end if negative. One that is out of range fails, and becomes 0.

    An extent of 0 has no safe index: guard the read with `choose`, or make none.
    """
    position = index.astype(INT64)
    if index.dtype.kind == "i":
        position = select(position < 0, position + extent, position)
    fits = (position >= 0) & (position < extent)
    if isinstance(extent, int):
        message += f" for an extent of {extent}"
    require(fits, message)
    return select(fits, position, 0).to_index(0, bounds(extent)[1] - 1)
