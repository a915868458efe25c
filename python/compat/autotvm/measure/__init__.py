"""Builds and times candidates, each in a process of its own."""

from baton.autotvm.measure.cluster import ClusterRunner, RPCRunner
from baton.autotvm.measure.local import (
    LocalBuilder,
    LocalRunner,
    create_measure_batch,
    measure_option,
)
from baton.autotvm.measure.protocol import Builder, MeasureErrorNo, MeasureInput, Runner
from baton.tuning.log import MeasureResult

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
