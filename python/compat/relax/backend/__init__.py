"""Offloading from Relax to other back ends."""

from baton.support.discovery import lazy_names as _lazy_names

_REGISTRY = "baton.relax.backend.pattern_registry"

__getattr__ = _lazy_names(
    __name__,
    dict.fromkeys(("get_pattern", "get_patterns_with_prefix", "register_patterns"), _REGISTRY),
)
