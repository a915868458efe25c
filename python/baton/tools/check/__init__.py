"""Checks that the compiler keeps a program's results, and finds where it does not."""

from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
