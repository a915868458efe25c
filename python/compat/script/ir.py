"""`I`: the decorator that makes a module of a class."""

import sys
from collections.abc import Mapping
from typing import Any

from baton.expr.module import IRModule
from baton.script.parsing import ATTRS, parse_class

__all__ = ["ir_module", "module_attrs"]


def ir_module(mod: type | None = None, check_well_formed: bool = True) -> Any:
    """An `IRModule` of the class's functions, which have no `self`."""

    def decorate(source: type) -> IRModule:
        return parse_class(source.__name__, vars(source), check_well_formed)

    return decorate if mod is None else decorate(mod)


def module_attrs(attrs: Mapping[str, Any]) -> None:
    """In the body of such a class, sets attributes of the module."""
    sys._getframe(1).f_locals.setdefault(ATTRS, {}).update(attrs)
