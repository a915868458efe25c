"""Relay's `Target`: a description of a machine that is also a context manager."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from baton.errors import OptionError, UnsupportedError
from baton.tuning.target_text import (
    CODE_OPTIONS,
    as_list,
    compiler_text,
    join_target,
    keys_of,
    split_target,
)

_MOST_ARGUMENTS = {"opencl": 128, "metal": 31}

_entered: ContextVar[tuple[Target, ...]] = ContextVar("entered_targets", default=())


@dataclass(frozen=True)
class TargetKind:
    name: str

    def __str__(self) -> str:
        return self.name


class Target:
    """`Target("llvm -mcpu=skylake")`. Options that do not steer Baton are kept in `attrs`."""

    def __init__(self, target: Target | str | Mapping[str, Any], host: Any = None) -> None:
        if isinstance(target, Mapping):
            options = dict(target)
            kind, _ = split_target(str(options.pop("kind", "")))
        else:
            kind, options = split_target(str(target))
        host = host or options.pop("host", None) or getattr(target, "host", None)
        self.kind = TargetKind(kind)
        self.attrs = options
        self.host: Target | None = Target(host) if host else None

    @staticmethod
    def current(allow_none: bool = True) -> Target | None:
        """The innermost target that was entered."""
        if not (entered := _entered.get()) and not allow_none:
            raise OptionError("there is no current target")
        return entered[-1] if entered else None

    def __enter__(self) -> Target:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    @property
    def keys(self) -> list[str]:
        return keys_of(self.kind.name, self.attrs)

    @property
    def libs(self) -> list[str]:
        return as_list(self.attrs.get("libs"))

    @property
    def model(self) -> str:
        return self.attrs.get("model", "unknown")

    @property
    def mcpu(self) -> str:
        return self.attrs.get("mcpu", "")

    @property
    def arch(self) -> str:
        return self.attrs.get("arch", "")

    @property
    def max_function_args(self) -> int:
        """How many tensors a kernel may take and give, or -1 for any number."""
        return int(self.attrs.get("max_function_args", _MOST_ARGUMENTS.get(self.kind.name, -1)))

    @property
    def can_compile(self) -> bool:
        return self.kind.name in CODE_OPTIONS

    @property
    def compiler_text(self) -> str:
        """The target as `baton.compile` and the passes take it."""
        if not self.can_compile:
            raise UnsupportedError(f"Baton compiles for llvm and cuda, not for {self.kind}")
        return compiler_text(self.kind.name, self.attrs)

    def __repr__(self) -> str:
        return join_target(self.kind.name, self.attrs)


def create(target: Any, host: Any = None) -> Target:
    warnings.warn("target.create is the old name of Target", DeprecationWarning, stacklevel=2)
    return Target(target, host)


def cuda(model: str = "unknown", arch: str | None = None) -> Target:
    return Target({"kind": "cuda", "model": model} | ({"arch": arch} if arch else {}))
