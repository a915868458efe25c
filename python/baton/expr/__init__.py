"""Relay's expressions: a front end to the dialect, and a view of it that loses nothing."""

# They register with lower layers, or with `pickle`.
from baton.expr import json_format, library, patterns, printer  # noqa: F401
