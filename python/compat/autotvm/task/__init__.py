"""Tasks, the templates that define them, and the contexts that give them configs."""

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

__all__ = [
    "ApplyConfig",
    "ApplyFixedConfig",
    "ApplyGraphBest",
    "ApplyHistoryBest",
    "ConfigEntity",
    "ConfigSpace",
    "DispatchContext",
    "FallbackContext",
    "Task",
    "TaskExtractEnv",
    "args_to_workload",
    "clear_fallback_cache",
    "create",
    "deserialize_args",
    "dispatcher",
    "extract_from_multiple_program",
    "extract_from_program",
    "get_config",
    "get_workload",
    "register_topi_compute",
    "register_topi_schedule",
    "serialize_args",
    "space",
    "task",
    "template",
    "topi_integration",
]
