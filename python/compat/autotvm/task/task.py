"""Tasks for users' templates, and the registry of those templates."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from baton import te
from baton.autotvm.env import GLOBAL_SCOPE
from baton.autotvm.task.dispatcher import ApplyConfig, DispatchContext, config_for
from baton.errors import BatonError, ModelError, OptionError, UnsupportedError
from baton.expr.values import Array, FloatImm, IntImm, StringImm
from baton.ir.module import functions
from baton.target import Target
from baton.te.building import to_module
from baton.te.tensor import producers_first
from baton.tools.tune.programs import Program
from baton.tools.tune.tasks import KernelTask
from baton.tuning.history import is_own
from baton.tuning.measure import MeasureErrorNo, TrialError
from baton.tuning.space import (
    ConfigEntity,
    ConfigSpace,
    FallbackConfigEntity,
    InstantiationError,
    Workload,
)
from baton.tuning.task import Task as SearchedTask

_TENSOR = "TENSOR"

_ROLES: dict[str, dict[str, Callable[..., Any]]] = defaultdict(dict)
"""By task name: its "compute" and its "schedule", or else its whole "template"."""


def register_role(task_name: str, role: str, function: Callable[..., Any]) -> None:
    if role in _ROLES[task_name]:
        raise OptionError(f"a {role} is already registered as {task_name!r}")
    _ROLES[task_name][role] = function


def _serialized(value: Any) -> Any:
    if isinstance(value, te.Tensor):
        return (_TENSOR, value.shape, value.dtype)
    if isinstance(value, tuple | list | Array):
        return tuple(map(_serialized, value))
    if isinstance(value, IntImm | FloatImm | StringImm):
        return value.value
    if isinstance(value, np.dtype | np.generic):
        return value.name if isinstance(value, np.dtype) else value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise BatonError(
        f"an argument of a task is a tensor, a number, a string, None or a list of those, "
        f"not a {type(value).__name__}"
    )


def serialize_args(args: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(_serialized, args))


def deserialize_args(args: Iterable[Any]) -> list[Any]:
    """Each tensor at the top level becomes a placeholder."""
    return [
        te.placeholder(*each[1:]) if isinstance(each, tuple) and each[:1] == (_TENSOR,) else each
        for each in args
    ]


def args_to_workload(args: Iterable[Any], task_name: str | None = None) -> Workload:
    return (*([] if task_name is None else [task_name]), *serialize_args(args))


def as_tensors(given: Any) -> list[te.Tensor]:
    tensors = list(given) if isinstance(given, tuple | list) else [given]
    if not tensors or not all(isinstance(each, te.Tensor) for each in tensors):
        raise ModelError(f"expected a te.Tensor or a list of them, but found {given!r}")
    return tensors


class Task(SearchedTask):
    """Get one from `create` or `extract_from_program`."""

    target_host: Any = None

    def __init__(self, name: str, args: Iterable[Any]) -> None:
        super().__init__(name, serialize_args(args))

    def instantiate(self, config: ConfigSpace) -> tuple[Any, list[te.Tensor]]:
        """The schedule, and the inputs and outputs. `config.valid()` then says if it is usable."""
        config.flop, config.errors = 0, []
        with self.target, ApplyConfig(config):
            schedule, tensors = self._run_template()
        if not self.flop:
            computed = (each.op for each in producers_first(tensors))
            self.flop = config.flop or sum(getattr(op, "flop", 0) for op in computed)
        return schedule, tensors

    def _run_template(self) -> tuple[Any, list[te.Tensor]]:
        roles, args = _ROLES.get(self.name, {}), deserialize_args(self.args)
        if "template" in roles:
            schedule, tensors = roles["template"](*args)
            return schedule, as_tensors(tensors)
        if "compute" not in roles:
            raise OptionError(f"no template is registered as {self.name!r}")
        outputs = as_tensors(roles["compute"](*args))
        schedule = roles["schedule"](outputs) if "schedule" in roles else te.Schedule()
        inputs = [each for each in args if isinstance(each, te.Tensor)]
        found = (each for each in producers_first(outputs) if isinstance(each.op, te.PlaceholderOp))
        return schedule, [*dict.fromkeys([*inputs, *found]), *outputs]

    @functools.cached_property
    def default_index(self) -> int:
        """Where tuners start: the point that the template takes when nothing is tuned."""
        self.instantiate(fallback := FallbackConfigEntity())
        return self.config_space.find(fallback) or 0

    def candidate(self, config: ConfigEntity) -> Program:
        GLOBAL_SCOPE.in_tuning = True  # only in the builder's child process
        try:
            schedule, tensors = self.instantiate(config)
        except InstantiationError as error:
            raise TrialError(MeasureErrorNo.INSTANTIATION_ERROR, str(error)) from None
        if not config.valid():
            raise TrialError(MeasureErrorNo.INSTANTIATION_ERROR, "; ".join(config.errors))
        return program_of_template(tensors, schedule, self.target.compiler_text)

    def reference(self) -> Program:
        """The fallback without its schedule, which may be what is wrong."""
        GLOBAL_SCOPE.in_tuning = True
        _, tensors = self.instantiate(FallbackConfigEntity())
        return program_of_template(tensors, None, self.target.compiler_text)


class _OwnTask(KernelTask, Task):
    """A copy of one of Baton's own tasks, with the interface of AutoTVM's."""

    def __init__(self, task: KernelTask) -> None:
        vars(self).update(vars(task))

    def instantiate(self, config: ConfigSpace) -> Any:
        raise UnsupportedError(f"{self.name} emits its loops itself, so it has no te.Schedule")


def program_of_template(tensors: Sequence[te.Tensor], schedule: Any, target: str) -> Program:
    (function,) = functions(module := to_module(tensors, schedule, target))
    with module.context:
        return Program(function.operation.get_asm(use_local_scope=True), target)


def create(task_name: str, args: Iterable[Any], target: Any, target_host: Any = None) -> Task:
    """Runs the template once, to collect its knobs."""
    task = Task(task_name, args)
    if is_own(task.workload):
        if not (found := TaskExtractEnv.kernels.get(task.workload)):
            raise OptionError(f"{task_name} is one of Baton's own; extract it from a program")
        task = _OwnTask(found)
    task.target, task.target_host = Target(target, target_host), target_host
    if task.config_space is None:
        task.config_space = ConfigSpace()
        task.instantiate(task.config_space)
    return task


def template(task_name: str, func: Callable[..., Any] | None = None) -> Any:
    """Register `f(*args) -> (schedule, tensors)`, which reads its config from `get_config()`."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            assert not kwargs, "a template takes no keyword arguments"
            with ApplyConfig(config_for(args_to_workload(args, task_name))):
                return function(*args)

        register_role(task_name, "template", function)
        return wrapper

    return register(func) if func else register


def get_config() -> Any:
    """The config of the template that is running."""
    return DispatchContext.current.query(Target.current(), ())


class TaskExtractEnv:
    """While it is entered, it collects the tasks that are called for."""

    current: ClassVar[TaskExtractEnv | None] = None
    kernels: ClassVar[dict[Workload, KernelTask]] = {}
    """Baton's own tasks, each of which holds a kernel that its workload alone does not give."""

    def __init__(self, allow_duplicate: bool = False) -> None:
        self.allow_duplicate, self.tracing = allow_duplicate, False
        self.task_collection: list[tuple[str, tuple[Any, ...]]] = []
        self.wanted_relay_ops: Sequence[Any] | None = None

    @staticmethod
    def get(allow_duplicate: bool = False) -> TaskExtractEnv:
        env = TaskExtractEnv.current = TaskExtractEnv.current or TaskExtractEnv()
        env.allow_duplicate = allow_duplicate
        return env

    @staticmethod
    def tracer() -> TaskExtractEnv | None:
        return env if (env := TaskExtractEnv.current) and env.tracing else None

    def __enter__(self) -> Self:
        self.task_collection, self.tracing = [], True
        return self

    def __exit__(self, *_: object) -> None:
        self.tracing = False

    def reset(self, wanted_relay_ops: Sequence[Any] | None = None) -> None:
        self.task_collection = []
        self.wanted_relay_ops = wanted_relay_ops

    def wants(self, op_name: str) -> bool:
        ops = self.wanted_relay_ops
        # Attention is two batch products that Baton has recognised.
        names = (
            (op_name, "nn.batch_matmul", "nn.matmul") if op_name == "nn.attention" else [op_name]
        )
        return ops is None or any(getattr(op, "name", op) in names for op in ops)

    def add_task(self, task_name: str, args: Iterable[Any]) -> None:
        key = task_name, serialize_args(args)
        if self.allow_duplicate or key not in self.task_collection:
            self.task_collection.append(key)

    def add_kernel(self, task: KernelTask) -> None:
        self.kernels[task.workload] = task
        self.add_task(task.name, task.args)

    def get_tasks(self) -> list[tuple[str, tuple[Any, ...]]]:
        return self.task_collection
