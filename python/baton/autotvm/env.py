"""Switches for the whole process."""

from dataclasses import dataclass


@dataclass
class AutotvmGlobalScope:
    silent: bool = False
    """Do not warn when a user's template is built with a fallback config."""


GLOBAL_SCOPE = AutotvmGlobalScope()
