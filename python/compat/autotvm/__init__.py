"""Tuning, under AutoTVM's names. docs/tuning.md is its manual."""
# ruff: noqa: F401

from baton.autotvm import env, measure, record, task, tuner
from baton.autotvm.env import GLOBAL_SCOPE
from baton.autotvm.measure import (
    ClusterRunner,
    LocalBuilder,
    LocalRunner,
    MeasureErrorNo,
    MeasureInput,
    MeasureResult,
    RPCRunner,
    measure_option,
)
from baton.autotvm.strategy import register_implementation
from baton.autotvm.task import (
    ApplyHistoryBest,
    ConfigEntity,
    ConfigSpace,
    DispatchContext,
    FallbackContext,
    create,
    get_config,
    register_topi_compute,
    register_topi_schedule,
    template,
)
from baton.autotvm.task.dispatcher import ApplyFixedConfig as apply_fixed_config
from baton.autotvm.task.dispatcher import ApplyGraphBest as apply_graph_best
from baton.autotvm.task.dispatcher import ApplyHistoryBest as apply_history_best
from baton.autotvm.tuner import callback
