"""`requantize_config`, and the pipeline text that carries it to the pass that rewrites QNN."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from baton.passes import format_pass
from baton.passes.quantize.qnn.canonicalize import Arithmetic


class RequantizeConfig(Arithmetic):
    """Within a `with`, it decides for the QNN calls that are lowered there."""

    def __enter__(self) -> RequantizeConfig:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])


_entered: ContextVar[tuple[RequantizeConfig, ...]] = ContextVar(
    "requantize", default=(RequantizeConfig(),)
)


def current_requantize_config() -> RequantizeConfig:
    return _entered.get()[-1]


def canonicalizing_text(**options: Any) -> str:
    """`relay-qnn-canonicalize-ops`, with the current `requantize_config` as its options."""
    return format_pass("relay-qnn-canonicalize-ops", **vars(current_requantize_config()), **options)
