"""Builds and times candidates, each in a process of its own."""

from typing import Any

from baton.errors import OptionError, UnsupportedError
from baton.tools.tune.cluster import ClusterRunner
from baton.tools.tune.local import LocalBuilder, LocalRunner
from baton.tuning.log import MeasureResult
from baton.tuning.measure import Builder, MeasureErrorNo, MeasureInput, Runner
from baton.tuning.measure import MeasureBatch as create_measure_batch

__all__ = [
    "Builder",
    "ClusterRunner",
    "LocalBuilder",
    "LocalRunner",
    "MeasureErrorNo",
    "MeasureInput",
    "MeasureResult",
    "RPCRunner",
    "Runner",
    "create_measure_batch",
    "measure_option",
]


def measure_option(builder: Any, runner: Any) -> dict[str, Any]:
    """Each is an object, or "local" for the usual one."""
    for given in (builder, runner):
        if isinstance(given, str) and given != "local":
            raise OptionError(f"a builder or a runner is an object or 'local', not {given!r}")
    return {
        "builder": LocalBuilder() if builder == "local" else builder,
        "runner": LocalRunner() if runner == "local" else runner,
    }


class RPCRunner:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise UnsupportedError(
            "Baton has no RPC; ClusterRunner(address) measures on other machines"
        )
