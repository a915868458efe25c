"""Named extents, for the open axes of a Relay variable."""

from baton.expr.values import Any


def var(name: str = "tindex", dtype: str = "int32") -> Any:
    """An extent that is not known until run time. The compiled model calls its axis `name`."""
    return Any(name)


def size_var(name: str = "size", dtype: str = "int32") -> Any:
    """As `var`."""
    return Any(name)
