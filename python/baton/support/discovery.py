"""Fills registries, so that adding a file to a package is all it takes to add its rules."""

import importlib
import pkgutil


def import_submodules(package: str) -> None:
    """Import every module in `package`, and in the packages under it."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        name = f"{package}.{found.name}"
        if hasattr(importlib.import_module(name), "__path__"):
            import_submodules(name)
