"""Switches for the whole process."""

from dataclasses import dataclass


@dataclass
class AutotvmGlobalScope:
    silent: bool = False
    """Do not warn when a user's template is built with a fallback config."""

    in_tuning: bool = False
    """Whether the template that is running is building a trial."""


GLOBAL_SCOPE = AutotvmGlobalScope()
