"""Finds the tasks of a Relay program."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir

from baton.autotvm.task.dispatcher import fallbacks
from baton.autotvm.task.task import Task, TaskExtractEnv, create
from baton.driver.contexts import read_contexts
from baton.expr.module import IRModule
from baton.expr.nodes import Function
from baton.ir.module import clone_module
from baton.ir.target import Target as CompilerTarget
from baton.passes import format_pass, pipelines, run_pipeline
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.passes.settings import Settings
from baton.relay.build_module import optimize, steers_passes, with_params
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
    machine = CompilerTarget.parse(target.compiler_text)
    modules = [_as_built(*pair, target, machine) for pair in zip(mods, params, strict=True)]
    env = TaskExtractEnv.get()
    env.reset(ops)
    with env, target:
        tracing = read_contexts(machine, fallbacks())["implementations"]
        lowering = format_pass("relay-to-linalg", target=machine, implementations=tracing)
        for module in modules:
            run_pipeline(module, lowering)
    return [create(name, args, target, target_host) for name, args in env.get_tasks()]


def _as_built(
    program: IRModule | Function, params: Params, target: Target, machine: CompilerTarget
) -> ir.Module:
    """With the calls that `relay.build` meets at level 3, but in their own layouts."""
    mod = IRModule.from_expr(program) if isinstance(program, Function) else program
    settings = Settings(machine)
    passes = pipelines.passes(settings, last="input")
    if steers_passes(PassContext(opt_level=3), target):
        with PassContext(opt_level=3, disabled_pass=["AlterOpLayout"]):
            mod, _ = optimize(mod, target, params)
    else:
        mod = remove_unused_functions(with_params(mod, params))
        own = pipelines.passes(settings, "optimize", "optimize")
        passes += itertools.takewhile(lambda each: not each.startswith("relay-alter-layout"), own)
    passes += ["relay-compile-regions"]
    run_pipeline(module := clone_module(mod.to_mlir()), ",".join(passes))
    return module
