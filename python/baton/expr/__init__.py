"""Relay's expressions: a front end to the dialect, and a view of it that loses nothing."""

from baton.expr import library, patterns, printer  # noqa: F401  (they register with lower layers)
