"""TVM's names for the table of callbacks, through which its users plug in hooks and back ends."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from baton.contrib import ccompiler  # noqa: F401 (registers itself)
from baton.errors import OptionError
from baton.offload.registry import find_backend, has_backend
from baton.passes.host.callbacks import CALLBACKS


def register_func(func_name: Any, f: Any = None, override: bool = False) -> Any:
    """Register `f`. Without it this is a decorator, and without a name it takes the function's."""
    if callable(func_name):
        return register_func(func_name.__name__, func_name, override)

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        if func_name in CALLBACKS and not override:
            raise OptionError(f"a function is already registered as {func_name!r}")
        CALLBACKS[func_name] = function
        return function

    return register if f is None else register(f)


def get_global_func(name: str, allow_missing: bool = False) -> Callable[..., Any] | None:
    found = CALLBACKS.get(name) or _by_prefix(name)
    if found is None and not allow_missing:
        raise OptionError(f"no function is registered as {name!r}")
    return found


@dataclass(frozen=True)
class EnvFunc:
    """A global function by its name, as a `TypeRelation` holds one."""

    name: str

    @staticmethod
    def get(name: str) -> "EnvFunc":
        return EnvFunc(name)

    @property
    def func(self) -> Any:
        return get_global_func(self.name)

    def __call__(self, *args: Any) -> Any:
        return self.func(*args)


def _relay_generator(backend: str) -> Callable[..., Any] | None:
    """Relay's users ask for `relay.ext.dnnl` to learn whether that back end can run here."""
    if has_backend(backend) and find_backend(backend).is_installed():
        return find_backend(backend).compile
    return None


def _relax_generator(backend: str) -> Callable[..., Any] | None:
    # Relay's programs should not pay for loading Relax.
    return pkgutil.resolve_name("baton.relax.backend.codegen:code_generator")(backend)


# Each answers for the unregistered names that start with its prefix, given the rest of the name.
_BY_PREFIX = {"relay.ext.": _relay_generator, "relax.ext.": _relax_generator}


def _by_prefix(name: str) -> Callable[..., Any] | None:
    for prefix, find in _BY_PREFIX.items():
        if name.startswith(prefix):
            return find(name.removeprefix(prefix))
    return None
