"""Finds the tasks of a Relay program."""

from collections.abc import Mapping, Sequence
from typing import Any

from baton.autotvm.task.task import Task, TaskExtractEnv, create
from baton.ir.expr.module import IRModule
from baton.ir.expr.nodes import Function
from baton.ir.module import clone_module
from baton.ir.target import Target as CompilerTarget
from baton.ir.tuning.dispatch import asking_first
from baton.ir.tuning.history import Pinned
from baton.passes import format_pass, pipelines, run_pipeline
from baton.relay.build_module import optimize
from baton.target import Target
from baton.transform import PassContext

type Params = Mapping[str, Any] | None


def extract_from_program(
    mod: IRModule | Function, params: Params, target: Any, target_host: Any = None, ops: Any = None
) -> list[Task]:
    """A task for each tunable implementation of each call, or of each call of one of `ops`."""
    return extract_from_multiple_program([mod], [params], target, target_host, ops)


def extract_from_multiple_program(
    mods: Sequence[IRModule | Function],
    params: Sequence[Params],
    target: Any,
    target_host: Any = None,
    ops: Any = None,
) -> list[Task]:
    target = Target(target, target_host)
    to_linalg = format_pass("relay-to-linalg", target=CompilerTarget.parse(target.compiler_text))
    modules = []
    for mod, given in zip(mods, params, strict=True):
        mod = IRModule.from_expr(mod) if isinstance(mod, Function) else mod
        with PassContext(opt_level=3, disabled_pass=["AlterOpLayout"]):
            modules.append(clone_module(optimize(mod, target, given)[0].to_mlir()))

    env = TaskExtractEnv.get()
    env.reset(ops)
    with env, target, asking_first(Pinned()):
        for module in modules:
            run_pipeline(module, ",".join([*pipelines.as_one_function(), to_linalg]))
    return [create(name, args, target, target_host) for name, args in env.get_tasks()]
