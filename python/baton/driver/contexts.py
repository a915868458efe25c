"""How the contexts that a user has entered, such as AutoTVM's, become settings."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baton.ir.target import Target
    from baton.passes.host.callbacks import Callback

CONTEXT_READERS: list[Callable[[Target, Callback | None], dict[str, Any]]] = []
"""Given a compile's target and `configs`, each turns the contexts that a user has entered into
settings. `baton.autotvm` adds one."""


def read_contexts(target: Target, configs: Callback | None = None) -> dict[str, Any]:
    """Settings by name, starting from `configs`. Only a public entry point calls this, once."""
    settings = {"configs": configs, "implementations": None}
    for read in CONTEXT_READERS:
        settings |= read(target, settings["configs"])
    return settings
