"""Partitioning for the back ends that come with Baton."""

from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
