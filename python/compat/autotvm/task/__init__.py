"""Tasks, the templates that define them, and the contexts that give them configs."""
# ruff: noqa: F401

from baton.autotvm.task import dispatcher, space, task, topi_integration
from baton.autotvm.task.dispatcher import (
    ApplyConfig,
    ApplyFixedConfig,
    ApplyGraphBest,
    ApplyHistoryBest,
    DispatchContext,
    FallbackContext,
    clear_fallback_cache,
)
from baton.autotvm.task.relay_integration import extract_from_multiple_program, extract_from_program
from baton.autotvm.task.space import ConfigEntity, ConfigSpace
from baton.autotvm.task.task import (
    Task,
    TaskExtractEnv,
    args_to_workload,
    create,
    deserialize_args,
    get_config,
    serialize_args,
    template,
)
from baton.autotvm.task.topi_integration import (
    get_workload,
    register_topi_compute,
    register_topi_schedule,
)
