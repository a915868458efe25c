"""From a module to compiled code: through Baton's own passes, or through Relay's on request."""

import functools
import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from baton.driver.compiling import compile_with
from baton.driver.contexts import read_contexts
from baton.driver.options import Options
from baton.errors import ModelError, OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, Let, Tuple, TupleGetItem, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import children_outside_primitives, post_order
from baton.expr.variables import bind
from baton.ir.module import ENTRY
from baton.ir.target import Target as CompilerTarget
from baton.passes.language.first_order_form import first_order_form, needs_evaluation
from baton.passes.language.normal_forms import to_graph_normal_form
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay import qnn, transform
from baton.relay.executors import EXECUTORS, DebugExecutor, Runner
from baton.relay.qnn.transform import with_users_choices
from baton.relay.watching import run_watched
from baton.runtime.module import Module
from baton.runtime.ndarray import Device
from baton.target import Target
from baton.transform import PassContext, Sequential
from baton.transform.builtin.graph import fusion_options
from baton.transform.builtin.table import users_attributes
from baton.transform.context import build_config

__all__ = ["bind_params_by_name", "build", "build_config", "create_executor", "optimize"]


class ExecutorFactoryModule(Module):
    """What `build` gives. It unpacks to `(graph_json, lib, params)`."""

    def __init__(self, model: Any, optimized: Callable[[], IRModule]) -> None:
        super().__init__(model)
        self._optimized = optimized

    @functools.cached_property
    def ir_mod(self) -> IRModule:
        """What `optimize` makes of the program."""
        return self._optimized()

    def __getitem__(self, key: Any) -> Any:
        return list(self)[key] if isinstance(key, int) else super().__getitem__(key)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.get_graph_json(), self.get_lib(), self.get_params()))

    def get_lib(self) -> Module:
        return Module(self.model)

    lib = property(get_lib)

    def get_params(self) -> dict[str, Any]:
        """Empty, since the weights are in the library."""
        return {}

    def get_graph_json(self) -> str:
        """The inputs, constants and kernels of `main`, for people and tools to read."""
        return json.dumps(_describe_graph(self.ir_mod[ENTRY]), indent=2)


def _describe_graph(main: Function) -> dict[str, Any]:
    nodes: list[dict[str, Any]] = []
    entries: dict[Expr, list[list[int]]] = {}
    for node in post_order(main, children_outside_primitives):
        inputs = [entry for child in node.children for entry in entries.get(child, ())]
        if isinstance(node, Var | Constant):
            name = node.name_hint if isinstance(node, Var) else f"constant{len(nodes)}"
            nodes.append({"op": "null", "name": name, "inputs": []})
        elif isinstance(node, Call):
            names = filter(None, map(operator_name, post_order(node.op)))
            name = getattr(node.op, "name_hint", "_".join(["fused", *names]).replace(".", "_"))
            nodes.append({"op": "tvm_op", "name": name, "inputs": inputs})
        elif isinstance(node, TupleGetItem) and len(inputs) == 1:
            entries[node] = [[inputs[0][0], node.index, 0]]
        elif isinstance(node, Tuple | TupleGetItem):
            entries[node] = inputs
        if isinstance(node, Var | Constant | Call):
            entries[node] = [[len(nodes) - 1, 0, 0]]
    arguments = [index for index, node in enumerate(nodes) if node["op"] == "null"]
    return {"nodes": nodes, "arg_nodes": arguments, "heads": entries.get(main.body, [])}


def bind_params_by_name(func: Function, params: Mapping[str, Any]) -> Any:
    """Turn the named parameters into constants. Unknown names are ignored."""
    counts = Counter(each.name_hint for each in func.params)
    if ambiguous := [name for name in params if counts[name] > 1]:
        raise ModelError(f"several parameters are named {ambiguous[0]!r}")
    named = (each for each in func.params if each.name_hint in params)
    return bind(func, {each: Constant(params[each.name_hint]) for each in named})


def with_params(mod: IRModule, params: Mapping[str, Any] | None) -> IRModule:
    """A copy of the module, with `params` bound in `main`."""
    if not params:
        return mod.clone()
    return mod.with_function(ENTRY, bind_params_by_name(mod[ENTRY], params))


def as_module(program: IRModule | Function) -> IRModule:
    if isinstance(program, Function):
        message = "pass an IRModule instead of a Function; see IRModule.from_expr"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
        return IRModule.from_expr(program)
    if not isinstance(program, IRModule):
        raise TypeError(f"expected an IRModule, but found {type(program).__name__}")
    return program


def as_target(target: Any) -> Target:
    if isinstance(target, Mapping) and "kind" not in target:
        target = list(target.values())
    if isinstance(target, list | tuple):
        # Beside a device's target, a CPU's is the host.
        devices = [each for each in map(Target, target) if each.kind.name != "llvm"]
        chosen = [each for each in devices if each.can_compile] or target[:1]
        if len(chosen) != 1:
            raise OptionError(f"Baton compiles for one target at a time, not for {target}")
        target = chosen[0]
    if (target := target or Target.current()) is None:
        raise OptionError("give a target, or enter one")
    return Target(target)


def optimize(
    mod: IRModule | Function, target: Any = None, params: Mapping[str, Any] | None = None
) -> tuple[IRModule, dict[str, Any]]:
    """Bind `params`, and run the passes of `build` under the current `PassContext`."""
    mod, target = with_params(as_module(mod), params), as_target(target)
    # A back end's functions stay global, which is how the driver finds them.
    is_partitioned = any("Compiler" in each.attrs for each in mod.functions.values())
    passes = [
        transform.RemoveUnusedFunctions(),
        transform.ToBasicBlockNormalForm(),
        Sequential(
            [qnn.transform.Legalize(), qnn.transform.CanonicalizeOps()], name="qnn.Legalize"
        ),
        transform.Legalize(),
        transform.SimplifyInference(),
        transform.EliminateCommonSubexpr(),
        transform.CombineParallelConv2D(),
        transform.CombineParallelDense(),
        transform.CombineParallelBatchMatmul(),
        transform.FoldConstant(),
        transform.FoldScaleAxis(),
        transform.SimplifyExpr(),
        transform.CanonicalizeCast(),
        transform.CanonicalizeOps(),
        transform.FlattenAtrousConv(),
        transform.InferType(),
        transform.AlterOpLayout(),
        transform.SimplifyExprPostAlterOp(),
        transform.FastMath(),
        transform.FoldConstant(),
        transform.SplitArgs(target.max_function_args),
        transform.FuseOps(),
    ]
    with target:
        mod = transform.InferType()(Sequential(passes)(mod))
        return transform.InferType()(mod if is_partitioned else transform.Inline()(mod)), {}


def build(
    ir_mod: IRModule | Function,
    target: Any = None,
    target_host: Any = None,
    executor: Any = None,
    runtime: Any = None,
    workspace_memory_pools: Any = None,
    constant_memory_pools: Any = None,
    params: Mapping[str, Any] | None = None,
    mod_name: str = "default",
) -> ExecutorFactoryModule:
    """Compile `main`. Baton has one executor and one runtime, so those choices change nothing."""
    target = as_target(target)
    machine = CompilerTarget.parse(target.compiler_text)
    mod = with_params(_as_dataflow(as_module(ir_mod)), params)
    ctx = PassContext.current()

    def compiled(program: IRModule, opt_level: int) -> Any:
        run = functools.partial(run_watched, ctx)
        program = with_users_choices(_with_distinct_inputs(program))
        with target:
            options = Options(machine, opt_level, run_optimization=run, **read_contexts(machine))
            return compile_with(program, options, [], None)

    def optimize_later() -> IRModule:
        with PassContext(ctx.opt_level):
            return optimize(mod, target)[0]

    if steers_passes(ctx, target):
        optimized, _ = optimize(mod, target)
        # The user has decided which graph passes run, so the driver must add none.
        return ExecutorFactoryModule(compiled(optimized, 0), lambda: optimized)
    model = compiled(remove_unused_functions(mod), min(ctx.opt_level, 3))
    return ExecutorFactoryModule(model, optimize_later)


def steers_passes(ctx: PassContext, target: Target) -> bool:
    """Whether the user directs Relay's passes. If not, Baton's faster ones stand in."""
    return bool(
        ctx.disabled_pass
        or (ctx.required_pass and ctx.opt_level < 3)
        or ctx.opt_level < 1
        or fusion_options(ctx, target)
        # A template must meet the same calls that its tasks were extracted from.
        or read_contexts(CompilerTarget.parse(target.compiler_text))["implementations"]
        or users_attributes("FTVMLegalize")
        or users_attributes("FTVMAlterOpLayout")
    )


def _as_dataflow(mod: IRModule) -> IRModule:
    """No pass fuses across a let or a ref, and a gradient is full of them."""
    if needs_evaluation(mod):
        mod = first_order_form(mod)
    has_lets = any(isinstance(x, Let) for each in mod.functions.values() for x in post_order(each))
    return to_graph_normal_form(mod) if has_lets else mod


def _with_distinct_inputs(mod: IRModule) -> IRModule:
    """A compiled model takes its inputs by name."""
    main = mod[ENTRY]
    taken: set[str] = set()
    params = []
    for param in main.params:
        name = param.name_hint
        while name in taken:
            name += "_"
        taken.add(name)
        params.append(param if name == param.name_hint else Var(name, param.type_annotation))
    if params == list(main.params):
        return mod
    body = bind(main.body, dict(zip(main.params, params, strict=True)))
    return mod.with_function(ENTRY, main.rebuild([*params, body]))


class _DebugExecutor(DebugExecutor):
    """Like a build, it heeds QNN's hooks and the current `requantize_config`."""

    def _prepare(self, mod: IRModule) -> Runner:
        return super()._prepare(with_users_choices(mod))


def create_executor(
    kind: str = "debug",
    mod: IRModule | None = None,
    device: Device | None = None,
    target: Any = "llvm",
    params: Mapping[str, Any] | None = None,
    *,
    ctx: Device | None = None,
) -> Any:
    """`debug` interprets. `graph` and `aot` compile one graph, and `vm` all but refs."""
    if kind not in EXECUTORS:
        raise OptionError(f"unknown executor {kind!r}; there are {', '.join(EXECUTORS)}")
    mod = IRModule() if mod is None else with_params(mod, params)
    target = as_target(target)
    executor = _DebugExecutor if kind == "debug" else EXECUTORS[kind]
    return executor(mod, device or ctx, target, lambda each: build(each, target).model)
