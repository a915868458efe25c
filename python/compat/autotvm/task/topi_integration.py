"""Templates in two parts: what to compute, and how to schedule it."""

import functools
from collections.abc import Callable
from typing import Any

from baton import te
from baton.autotvm.task.dispatcher import config_for
from baton.autotvm.task.task import TaskExtractEnv, args_to_workload, as_tensors, register_role
from baton.errors import BatonError
from baton.te.tensor import producers_first
from baton.tuning.space import Workload


def register_topi_compute(task_name: str, func: Callable[..., Any] | None = None) -> Any:
    """Turns `f(cfg, *args)` into `g(*args)`, whose result knows its workload."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            assert not kwargs, "a template takes no keyword arguments"
            if tracer := TaskExtractEnv.tracer():
                tracer.add_task(task_name, args)
            workload = args_to_workload(args, task_name)
            result = function(config_for(workload), *args)
            for tensor in as_tensors(result):
                if not isinstance(tensor.op, te.ComputeOp):
                    raise BatonError(f"{task_name} must give the result of a te.compute")
                tensor.op.attrs["workload"] = workload
            return result

        register_role(task_name, "compute", wrapper)
        return wrapper

    return register(func) if func else register


def register_topi_schedule(task_name: str, func: Callable[..., Any] | None = None) -> Any:
    """Turns `f(cfg, outs, ...)` into `g(outs, ...)`."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(outs: Any, *args: Any, **kwargs: Any) -> Any:
            if (workload := get_workload(outs, task_name)) is None:
                raise BatonError(f"cannot find the workload of {task_name} among these outputs")
            return function(config_for(workload), outs, *args, **kwargs)

        register_role(task_name, "schedule", wrapper)
        return wrapper

    return register(func) if func else register


def get_workload(outs: Any, task_name: str | None = None) -> Workload | None:
    """The first that is found depth first, with producers before their consumers."""
    tensors = producers_first([outs] if isinstance(outs, te.Tensor) else outs)
    found = (args_to_workload(x.op.attrs["workload"]) for x in tensors if "workload" in x.op.attrs)
    return next((each for each in found if task_name in (None, each[0])), None)
