"""Users' templates for Relay's operators, and the choice between them and Baton's own."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from baton import te
from baton.autotvm.env import GLOBAL_SCOPE
from baton.autotvm.task.kernels import KernelTask, tasks_of_call
from baton.autotvm.task.task import TaskExtractEnv, as_tensors
from baton.autotvm.task.topi_integration import get_workload
from baton.errors import ModelError, OptionError, UnsupportedError
from baton.expr.types import TensorType, TupleType
from baton.ir.dialect import SCHEMAS, Node, TensorSpec
from baton.ir.dialect.types import flatten, from_type
from baton.ir.target import Target
from baton.passes.codegen.kernels.configs import relay_target
from baton.passes.linalg.implementations import STRATEGIES
from baton.passes.linalg.registry import Lowering
from baton.te.lowering import lower
from baton.tuning.dispatch import Workload, asking_first, is_dispatching, query
from baton.tuning.history import Pinned
from baton.tuning.space import MissingKnobError

_OWN_PRIORITY = 10
_EXTRACTED_BY_DEFAULT = ("nn.conv", "nn.dense", "nn.matmul", "nn.batch_matmul", "nn.attention")

_REGISTERED: dict[str, list[Implementation]] = defaultdict(list)
_is_probing: ContextVar[bool] = ContextVar("is_probing", default=False)


@dataclass(eq=False)
class Implementation:
    """It stays registered until `remove`, or the end of a `with` block."""

    op: str
    compute: Callable[..., Any]
    schedule: Callable[..., Any] | None
    plevel: int

    def schedule_for(self, outputs: Sequence[te.Tensor]) -> Any:
        return self.schedule(list(outputs)) if self.schedule else None

    def remove(self) -> None:
        if self in _REGISTERED[self.op]:
            _REGISTERED[self.op].remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def register_implementation(
    op: Any,
    compute: Callable[..., Any],
    schedule: Callable[..., Any] | None = None,
    plevel: int = _OWN_PRIORITY,
) -> Implementation:
    """Let a template compete for each call of the operator `op`.

    `compute(attrs, inputs, out_type)` gives the result, or None for a call that it cannot do, and
    `schedule(outs)` gives its schedule. Untuned, it wins only with a `plevel` above 10.
    """
    name = getattr(op, "name", op)
    if name not in SCHEMAS or not SCHEMAS[name].operator:
        raise OptionError(f"there is no operator {name!r}")
    _REGISTERED[name].append(added := Implementation(name, compute, schedule, plevel))
    return added


@dataclass(frozen=True)
class _Candidate:
    implementation: Implementation
    inputs: Sequence[te.Tensor]
    outputs: Sequence[te.Tensor]
    is_stale: bool
    cost: float


def _cost(target: Target, workload: Workload | None) -> float:
    config = query(relay_target(target), workload) if workload else None
    return math.inf if not config or config.is_fallback or config.cost is None else config.cost


def _try(implementation: Implementation, node: Node, target: Target) -> _Candidate | None:
    specs = [from_type(operand.type) for operand in node.operands]
    inputs = [te.placeholder(spec.shape, spec.dtype) for spec in flatten(tuple(specs))]
    wanted: list[TensorSpec] = flatten(result := from_type(node.result.type))
    types = [TensorType.of(spec) for spec in wanted]
    out_type = TupleType(types) if isinstance(result, tuple) else types[0]
    compute, is_stale = partial(implementation.compute, node.attrs, inputs, out_type), False
    try:
        given = compute()
        if given is not None and math.isfinite(
            cost := _cost(target, get_workload(as_tensors(given)))
        ):
            # Only the schedule may be what asks for a knob that the log lacks.
            implementation.schedule_for(as_tensors(given))
    except MissingKnobError as error:
        warnings.warn(f"skipped a config for an older template: {error.args[0]}", stacklevel=2)
        with asking_first(Pinned()):
            given, is_stale, cost = compute(), True, math.inf
    if given is None:
        return None
    outputs = as_tensors(given)
    found, shapes = [each.shape for each in outputs], [spec.shape for spec in wanted]
    if found != shapes:
        raise ModelError(f"a template for {node.name} gives the shapes {found}, not {shapes}")
    return _Candidate(implementation, inputs, outputs, is_stale, cost)


def _own_tasks(
    node: Node, constants: Sequence[bool], target: Target, *, alters_layout: bool = True
) -> Sequence[KernelTask]:
    token = _is_probing.set(True)
    try:
        return tasks_of_call(node, constants, target, alters_layout=alters_layout)
    finally:
        _is_probing.reset(token)


def _own_cost(node: Node, constants: Sequence[bool], target: Target) -> float:
    """In the better of the two layouts that the call may end up with."""
    variants = (_own_tasks(node, constants, target, alters_layout=x) for x in (True, False))
    costs = (sum(_cost(target, task.workload) for task in tasks) for tasks in variants if tasks)
    return min(costs, default=math.inf)


def _lower(candidate: _Candidate, target: Target, node: Node, *operands: Any) -> Any:
    workload = get_workload(candidate.outputs)
    if workload and math.isinf(candidate.cost) and not GLOBAL_SCOPE.silent:
        warnings.warn(f"nothing is tuned for {workload}, so it gets a fallback", stacklevel=2)
    outputs = candidate.outputs
    with relay_target(target), asking_first(Pinned() if candidate.is_stale else None):
        schedule = candidate.implementation.schedule_for(outputs)
    if target.kind != "llvm" and isinstance(schedule, te.Schedule) and not schedule.is_empty:
        raise UnsupportedError("a schedule runs only on a CPU; for a GPU, give the compute alone")
    results = lower(outputs, dict(zip(candidate.inputs, flatten(operands), strict=True)), schedule)
    return tuple(results) if isinstance(from_type(node.result.type), tuple) else results[0]


class _Strategy:
    @property
    def is_active(self) -> bool:
        is_wanted = any(_REGISTERED.values()) or TaskExtractEnv.tracer() is not None
        return is_wanted and not _is_probing.get()

    def select(self, node: Node, constants: Sequence[bool], target: Target) -> Lowering | None:
        tracer, offered = TaskExtractEnv.tracer(), _REGISTERED.get(node.name, [])
        is_wanted = tracer.wants(node.name) if tracer else bool(offered)
        specs = tuple(from_type(value.type) for value in (*node.operands, node.result))
        if (
            not is_wanted
            or not node.schema.operator
            or not all(s.is_static for s in flatten(specs))
        ):
            return None
        with relay_target(target):
            candidates = [found for each in offered if (found := _try(each, node, target))]
        if tracer:
            if tracer.wanted_relay_ops is not None or node.name.startswith(_EXTRACTED_BY_DEFAULT):
                for task in _own_tasks(node, constants, target):
                    tracer.add_kernel(task)
            return None
        if not candidates:
            return None

        best = min(candidates, key=lambda each: (each.cost, -each.implementation.plevel))
        rank = best.cost, -best.implementation.plevel
        # Finding Baton's own cost takes a compile, so it is left until it could matter.
        if rank >= (math.inf, -_OWN_PRIORITY):
            return None
        own = _own_cost(node, constants, target) if is_dispatching() else math.inf
        return partial(_lower, best, target) if rank < (own, -_OWN_PRIORITY) else None


STRATEGIES.append(_Strategy())
