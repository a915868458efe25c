"""Users' templates for Relay's operators, and the choice between them and Baton's own."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from baton import te
from baton.autotvm.env import GLOBAL_SCOPE
from baton.autotvm.task.dispatcher import DispatchContext, answering, fallbacks, is_dispatching
from baton.autotvm.task.kernels import tasks_of_call
from baton.autotvm.task.task import TaskExtractEnv, as_tensors
from baton.autotvm.task.topi_integration import get_workload
from baton.driver.contexts import CONTEXT_READERS
from baton.errors import ModelError, OptionError, UnsupportedError
from baton.expr.types import TensorType, TupleType
from baton.ir.dialect import SCHEMAS, Node, TensorSpec
from baton.ir.dialect.types import flatten, from_type
from baton.ir.target import Target
from baton.passes.linalg.registry import Lowering
from baton.target import Target as RelayTarget
from baton.te.lowering import lower
from baton.tuning.space import Configs, MissingKnobError, Workload

_OWN_PRIORITY = 10
_EXTRACTED_BY_DEFAULT = ("nn.conv", "nn.dense", "nn.matmul", "nn.batch_matmul", "nn.attention")

_REGISTERED: list[Implementation] = []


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
        if self in _REGISTERED:
            _REGISTERED.remove(self)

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
    _REGISTERED.append(added := Implementation(name, compute, schedule, plevel))
    return added


@dataclass(frozen=True)
class _Candidate:
    implementation: Implementation
    inputs: Sequence[te.Tensor]
    outputs: Sequence[te.Tensor]
    configs: Configs
    cost: float


def _cost(configs: Configs, workload: Workload | None) -> float:
    config = configs(workload) if workload else None
    return math.inf if not config or config.is_fallback or config.cost is None else config.cost


def _try(implementation: Implementation, node: Node, configs: Configs) -> _Candidate | None:
    specs = [from_type(operand.type) for operand in node.operands]
    inputs = [te.placeholder(spec.shape, spec.dtype) for spec in flatten(tuple(specs))]
    wanted: list[TensorSpec] = flatten(result := from_type(node.result.type))
    types = [TensorType.of(spec) for spec in wanted]
    out_type = TupleType(types) if isinstance(result, tuple) else types[0]
    compute = partial(implementation.compute, node.attrs, inputs, out_type)
    try:
        with answering(configs):
            given = compute()
            cost = math.inf if given is None else _cost(configs, get_workload(as_tensors(given)))
            if math.isfinite(cost):
                # Only the schedule may be what asks for a knob that the log lacks.
                implementation.schedule_for(as_tensors(given))
    except MissingKnobError as error:
        warnings.warn(f"skipped a config for an older template: {error.args[0]}", stacklevel=2)
        with answering(configs := fallbacks()):
            given, cost = compute(), math.inf
    if given is None:
        return None
    outputs = as_tensors(given)
    found, shapes = [each.shape for each in outputs], [spec.shape for spec in wanted]
    if found != shapes:
        raise ModelError(f"a template for {node.name} gives the shapes {found}, not {shapes}")
    return _Candidate(implementation, inputs, outputs, configs, cost)


def _own_cost(node: Node, constants: Sequence[bool], target: Target, configs: Configs) -> float:
    """In the better of the two layouts that the call may end up with."""
    variants = (tasks_of_call(node, constants, target, alters_layout=x) for x in (True, False))
    costs = (sum(_cost(configs, task.workload) for task in tasks) for tasks in variants if tasks)
    return min(costs, default=math.inf)


def _lower(candidate: _Candidate, target: RelayTarget, node: Node, *operands: Any) -> Any:
    workload = get_workload(candidate.outputs)
    if workload and math.isinf(candidate.cost) and not GLOBAL_SCOPE.silent:
        warnings.warn(f"nothing is tuned for {workload}, so it gets a fallback", stacklevel=2)
    outputs = candidate.outputs
    with target, answering(candidate.configs):
        schedule = candidate.implementation.schedule_for(outputs)
    if target.kind.name != "llvm" and isinstance(schedule, te.Schedule) and not schedule.is_empty:
        raise UnsupportedError("a schedule runs only on a CPU; for a GPU, give the compute alone")
    results = lower(outputs, dict(zip(candidate.inputs, flatten(operands), strict=True)), schedule)
    return tuple(results) if isinstance(from_type(node.result.type), tuple) else results[0]


@dataclass(frozen=True)
class _Strategy:
    """The setting `implementations`, for the contexts that were entered when a compile began."""

    registered: Sequence[Implementation]
    entered: RelayTarget
    configs: Configs
    is_tuned: bool
    tracer: TaskExtractEnv | None

    def __call__(self, node: Node, constants: Sequence[bool], target: Target) -> Lowering | None:
        tracer, offered = self.tracer, [each for each in self.registered if each.op == node.name]
        is_wanted = tracer.wants(node.name) if tracer else bool(offered)
        specs = flatten(tuple(from_type(value.type) for value in (*node.operands, node.result)))
        if not is_wanted or not node.schema.operator or not all(each.is_static for each in specs):
            return None
        with self.entered:
            candidates = [found for each in offered if (found := _try(each, node, self.configs))]
        if tracer:
            if tracer.wanted_relay_ops is not None or node.name.startswith(_EXTRACTED_BY_DEFAULT):
                for task in tasks_of_call(node, constants, target, alters_layout=True):
                    tracer.add_kernel(task)
            return None
        if not candidates:
            return None

        best = min(candidates, key=lambda each: (each.cost, -each.implementation.plevel))
        rank = best.cost, -best.implementation.plevel
        # Finding Baton's own cost takes a compile, so it is left until it could matter.
        if rank >= (math.inf, -_OWN_PRIORITY):
            return None
        own = _own_cost(node, constants, target, self.configs) if self.is_tuned else math.inf
        return partial(_lower, best, self.entered) if rank < (own, -_OWN_PRIORITY) else None


def _read_contexts(target: Target, given: Configs | None) -> dict[str, Any]:
    """Turns the dispatch context, the target and the registered templates into settings."""
    context, entered = DispatchContext.current, RelayTarget.current()
    # The entered target may also name a model and keys, by which records are looked up.
    if not entered or not entered.can_compile or entered.compiler_text != target.text:
        entered = RelayTarget(target.text)

    def configs(workload: Workload) -> Any:
        return (given and given(workload)) or context.query(entered, workload)

    is_tuned, tracer = bool(given) or is_dispatching(), TaskExtractEnv.tracer()
    strategy = _Strategy(tuple(_REGISTERED), entered, configs, is_tuned, tracer)
    return {
        "configs": configs if is_tuned else None,
        "implementations": strategy if tracer or _REGISTERED else None,
    }


CONTEXT_READERS.append(_read_contexts)
