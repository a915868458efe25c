"""Relay's `Target`: a description of a machine that is also a context manager."""

from __future__ import annotations

import shlex
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from baton.errors import OptionError, UnsupportedError

_KEYS = {
    "llvm": ["cpu"],
    "c": ["cpu"],
    **{kind: [kind, "gpu"] for kind in ("cuda", "metal", "opencl", "rocm", "vulkan")},
    **{kind: [] for kind in ("tensorrt", "ext_dev")},
}
_CODE_OPTIONS = {"llvm": ("mtriple", "mcpu", "mattr"), "cuda": ("arch",)}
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
        options = dict(target) if isinstance(target, Mapping) else _parse(str(target))
        kind = options.pop("kind", "")
        if kind not in _KEYS:
            raise OptionError(f"unknown target {target!r}; Baton compiles for llvm and cuda")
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
        given = _listed(self.attrs.get("keys")) or _listed(self.attrs.get("device"))
        return list(dict.fromkeys([*given, *_KEYS[self.kind.name]]))

    @property
    def libs(self) -> list[str]:
        return _listed(self.attrs.get("libs"))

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
        return self.kind.name in _CODE_OPTIONS

    @property
    def compiler_text(self) -> str:
        """The target as `baton.compile` and the passes take it."""
        if not self.can_compile:
            raise UnsupportedError(f"Baton compiles for llvm and cuda, not for {self.kind}")
        names = [name for name in _CODE_OPTIONS[self.kind.name] if name in self.attrs]
        return " ".join([self.kind.name, *map(self._option, names)])

    def _option(self, name: str) -> str:
        value = self.attrs[name]
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        return f"-{name}={shlex.quote(text)}"

    def __repr__(self) -> str:
        return " ".join([self.kind.name, *map(self._option, self.attrs)])


def create(target: Any, host: Any = None) -> Target:
    warnings.warn("target.create is the old name of Target", DeprecationWarning, stacklevel=2)
    return Target(target, host)


def cuda(model: str = "unknown", arch: str | None = None) -> Target:
    return Target({"kind": "cuda", "model": model} | ({"arch": arch} if arch else {}))


def _listed(value: Any) -> list[str]:
    return value.split(",") if isinstance(value, str) else list(value or ())


def _parse(text: str) -> dict[str, Any]:
    kind, *words = shlex.split(text) or [""]
    options: dict[str, Any] = {"kind": kind}
    for word in words:
        if not word.startswith("-"):
            raise OptionError(f"in the target {text!r}, {word!r} is not an option")
        name, has_value, value = word.lstrip("-").partition("=")
        flags = {"true": True, "false": False}
        parsed = int(value) if value.isdecimal() else flags.get(value.lower(), value)
        options[name] = parsed if has_value else True
    return options
