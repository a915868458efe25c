"""The choices that `relay.build` takes. Baton has one executor and one runtime for them all."""

from dataclasses import dataclass
from typing import Any

from baton.support.discovery import lazy_names

__getattr__ = lazy_names(__name__)


@dataclass(frozen=True)
class Executor:
    name: str
    options: dict[str, Any] | None = None


@dataclass(frozen=True)
class Runtime:
    name: str
    options: dict[str, Any] | None = None
