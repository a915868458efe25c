"""The dataflow passes that call users' functions, which see and give expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from mlir import ir

from baton.driver.contexts import read_contexts
from baton.errors import ModelError
from baton.expr.nodes import Expr
from baton.expr.operators import operator_name
from baton.expr.view import ExprView, hooks_answer
from baton.ir.dialect import Node
from baton.ir.target import Target as CompilerTarget
from baton.passes import format_pass
from baton.passes.graph.layout.call import Call
from baton.target import Target
from baton.transform.builtin.table import TYPES, built_in, users_attributes
from baton.transform.context import PassContext
from baton.transform.passes import DialectPass, Pass, PassInfo

__all__ = ["AlterOpLayout", "ConvertLayout", "EliminateCommonSubexpr", "LayoutConfig", "Legalize"]

type Text = str | AbstractContextManager[str]

_layout_configs: ContextVar[tuple[LayoutConfig, ...]] = ContextVar("layout_configs", default=())


class LayoutConfig:
    """In its block, ConvertLayout leaves the convolutions with these indices as they are."""

    def __init__(self, skip_layers: Iterable[int] | None = None) -> None:
        self.skip_layers = list(skip_layers or ())

    def __enter__(self) -> LayoutConfig:
        _layout_configs.set((*_layout_configs.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _layout_configs.set(_layout_configs.get()[:-1])


@contextmanager
def _with_callback(name: str, key: str, ask: Callable[..., Any], **options: Any) -> Iterator[str]:
    # The callbacks' names hold for as long as this frame keeps the functions alive.
    options[key] = partial(ask, ExprView())
    yield format_pass(name, **options)


def _with_hooks(name: str, attribute: str, ask: Callable[..., Any], **options: Any) -> Text:
    """Pipeline text that has `ask(hook, view, node, ...)` called for the operators with a hook."""
    hooks = users_attributes(attribute, custom=True)
    if not hooks and not any(map(callable, options.values())):
        return format_pass(name, **options)

    def dispatch(view: ExprView, node: Node, *rest: Any) -> Any:
        return ask(hook, view, node, *rest) if (hook := hooks.get(node.op_name)) else None

    return _with_callback(name, "hook", dispatch, **options)


def _legalize(hook: Callable[..., Any], view: ExprView, node: Node) -> ir.Value | None:
    return view.legalize(hook, node)


def _relayout(
    hook: Callable[..., Any], view: ExprView, node: Node, layouts: Sequence[str] | None = None
) -> Call:
    call = view.read(node)
    last = call.checked_type if layouts is None else list(layouts)
    if (answer := hook(call.attrs, call.args, call.type_args, last)) is None:
        return Call.of(node)
    new = hooks_answer(answer)
    if not (name := operator_name(new)):
        raise ModelError(f"the layout hook of {node.name} must give a call of an operator")
    return Call(name, view.write(new.args, node), dict(new.attrs or {}))


@built_in
def EliminateCommonSubexpr(fskip: Callable[[Expr], bool] | None = None) -> Pass:
    """Merge equal calls, except those for which `fskip` is true."""

    def text(_: PassContext) -> Text:
        if fskip is None:
            return "relay-cse"
        return _with_callback("relay-cse", "fskip", lambda view, node: bool(fskip(view.read(node))))

    return DialectPass(PassInfo(3, "EliminateCommonSubexpr", TYPES), text)


@built_in
def Legalize(legalize_map_attr_name: str = "FTVMLegalize") -> Pass:
    """Replace each call by what its operator's hook of this name gives."""
    return DialectPass(
        PassInfo(1, "Legalize", TYPES),
        lambda _: _with_hooks("relay-legalize", legalize_map_attr_name, _legalize),
    )


@built_in
def AlterOpLayout() -> Pass:
    """Use the layouts that `FTVMAlterOpLayout` hooks, or else the current target, prefer."""

    def text(_: PassContext) -> Text:
        current = Target.current()
        target = current.compiler_text if current and current.can_compile else None
        options: dict[str, Any] = {"target": target}
        if target and (users := read_contexts(CompilerTarget.parse(target))["implementations"]):
            options["implementations"] = users
        return _with_hooks("relay-alter-layout", "FTVMAlterOpLayout", _relayout, **options)

    return DialectPass(PassInfo(3, "AlterOpLayout", TYPES), text)


def ConvertLayout(desired_layouts: Mapping[str, Sequence[str]]) -> Pass:
    """Use the given layouts, as in `{"nn.conv2d": ["NHWC", "default"]}`."""
    wanted = tuple(":".join([name, *layouts]) for name, layouts in desired_layouts.items())

    def text(_: PassContext) -> Text:
        options = {"desired_layouts": wanted}
        if configs := _layout_configs.get():
            options["skip_layers"] = tuple(map(str, configs[-1].skip_layers))
        return _with_hooks("relay-convert-layout", "FTVMConvertOpLayout", _relayout, **options)

    return DialectPass(PassInfo(3, "ConvertLayout", [*TYPES, "CanonicalizeOps"]), text)
