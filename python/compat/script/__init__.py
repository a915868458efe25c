"""Relax's script: `from baton.script import ir as I, relax as R, tir as T`."""

from baton.script import ir, relax, tir
from baton.script.ir import ir_module
from baton.script.parsing import parse_text


def from_source(source: str, extra_vars: dict[str, object] | None = None) -> object:
    """The function or the module that this script defines. It is Python, so trust it as such."""
    return parse_text(source, {"I": ir, "R": relax, "T": tir, **(extra_vars or {})})


parse = from_source

__all__ = ["from_source", "ir", "ir_module", "parse", "relax", "tir"]
