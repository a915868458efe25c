"""Imports by name: of all the files that fill a registry, and of names on their first use."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Mapping
from typing import Any

ALIASES = "baton.aliases"
"""The table of other products' names for Baton's own packages, such as `baton.ir.IRModule`.

It is the core's one way into `python/compat`. Only users' programs ask for the names in it, so
the core works without it.
"""


def import_submodules(package: str) -> None:
    """Import every module in `package`, and in the packages under it."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        name = f"{package}.{found.name}"
        if hasattr(importlib.import_module(name), "__path__"):
            import_submodules(name)


def lazy_names(package: str, own: Mapping[str, str] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` for `package`, which imports its aliases and submodules on first use.

    `own` has further names, each with the module that defines it.
    """

    def find(name: str) -> Any:
        homes = {**_aliases_of(package), **(own or {})}
        if name in homes:
            return getattr(importlib.import_module(homes[name]), name)
        if name == "__all__":
            return [each for each in (*vars(sys.modules[package]), *homes) if each[0] != "_"]
        if name.isidentifier() and name[0] != "_" and _has_submodule(package, name):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find


def install_aliases() -> None:
    """Let the table of aliases add its hooks to Python's imports."""
    if importlib.util.find_spec(ALIASES):
        importlib.import_module(ALIASES).install()


def _has_submodule(package: str, name: str) -> bool:
    if sys.modules.get(path := f"{package}.{name}"):
        return True
    return hasattr(sys.modules.get(package), "__path__") and bool(importlib.util.find_spec(path))


def _aliases_of(package: str) -> dict[str, str]:
    if not importlib.util.find_spec(ALIASES):
        return {}
    homes = importlib.import_module(ALIASES).HOMES.get(package, {})
    return {name: home for home, names in homes.items() for name in names.split()}
