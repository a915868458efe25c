"""Imports models as Relax modules."""

from typing import Any

from baton.expr.module import IRModule
from baton.support.discovery import lazy_names as _lazy_names


def detach_params(mod: IRModule) -> tuple[IRModule, dict[str, list[Any]]]:
    """The module without its functions' attribute `params`, and those arrays by function."""
    holders = {key: each for key, each in mod.functions.items() if "params" in each.attrs}
    detached = mod.clone()
    detached.update({key: each.without_attr("params") for key, each in holders.items()})
    return detached, {key.name_hint: list(each.attrs["params"]) for key, each in holders.items()}


__getattr__ = _lazy_names(__name__)
