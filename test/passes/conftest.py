"""One of the passes' examples registers an operator."""

from support.custom_operators import forget_operators  # noqa: F401
