"""The names that Relax still imports from here."""

from baton.ir.composing.heads import attend, usual_scale  # noqa: F401
