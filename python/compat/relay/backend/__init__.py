"""The choices that `relay.build` takes. Baton has one executor and one runtime for them all."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Executor:
    name: str
    options: dict[str, Any] | None = None


@dataclass(frozen=True)
class Runtime:
    name: str
    options: dict[str, Any] | None = None
