"""Relax's frames, and the calls that act on the innermost one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from baton.errors import ModelError
from baton.relax.block_builder import Scope
from baton.relax.expr import (
    Function,
    Var,
    VarBinding,
    as_expr,
    as_struct_info,
    symbols_defined_by,
)
from baton.relax.rewriting import Rewriter
from baton.script.ir_builder.base import IRBuilder

__all__ = [
    "arg",
    "dataflow",
    "emit",
    "emit_match_cast",
    "func_attr",
    "func_name",
    "func_ret_struct_info",
    "func_ret_value",
    "output",
]


@dataclass
class FunctionFrame:
    scope: Scope
    is_private: bool
    params: list[Var] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    ret_struct_info: Any = None
    result: Any = None


@dataclass
class DataflowFrame:
    """Once it has ended, `output_vars` has the variables that outlive it."""

    output_vars: list[Var] = field(default_factory=list)
    is_ended: bool = False


@contextmanager
def _entered[F](frame: F) -> Iterator[F]:
    frames = IRBuilder.current().frames
    frames.append(frame)
    try:
        yield frame
    finally:
        frames.pop()


def _innermost[F](kind: type[F], action: str) -> F:
    for frame in reversed(IRBuilder.current().frames):
        if isinstance(frame, kind):
            return frame
        if isinstance(frame, FunctionFrame):
            break
    place = "a function" if kind is FunctionFrame else "a dataflow block"
    raise ModelError(f"{action} must be called inside {place}")


@contextmanager
def function(is_pure: bool = True, is_private: bool = False) -> Iterator[FunctionFrame]:
    builder = IRBuilder.current()
    with builder.blocks.scope() as scope, _entered(FunctionFrame(scope, is_private)) as frame:
        yield frame
        if frame.result is None:
            raise ModelError("a function must set its result, with func_ret_value or `return`")
        body = builder.blocks.finish(frame.result)
    builder.result = Function(frame.params, body, frame.ret_struct_info, is_pure, frame.attrs)
    builder.result.struct_info  # noqa: B018 (checks the result against its annotation)


def func_name(name: str) -> None:
    if not (frame := _innermost(FunctionFrame, "func_name")).is_private:
        frame.attrs.setdefault("global_symbol", name)


def arg(name: str, struct_info: Any) -> Var:
    frame = _innermost(FunctionFrame, "arg")
    frame.params.append(param := Var(name, struct_info))
    frame.scope.symbols += symbols_defined_by(param.struct_info)
    return param


def func_attr(attrs: Mapping[str, Any]) -> None:
    _innermost(FunctionFrame, "func_attr").attrs.update(attrs)


def func_ret_struct_info(ret_sinfo: Any) -> None:
    _innermost(FunctionFrame, "func_ret_struct_info").ret_struct_info = as_struct_info(ret_sinfo)


def func_ret_value(value: Any) -> None:
    if (frame := _innermost(FunctionFrame, "func_ret_value")).result is not None:
        raise ModelError("a function sets its result only once")
    frame.result = as_expr(value)


@contextmanager
def dataflow() -> Iterator[DataflowFrame]:
    blocks = IRBuilder.current().blocks
    with blocks.dataflow(), _entered(DataflowFrame()) as frame:
        yield frame
        # Only now is it known which variables outlive the block, so it is emitted again.
        rewriter = _Exporting(blocks, frame.output_vars)
        for binding in blocks.take_block():
            rewriter.binding(binding)
    frame.output_vars = [rewriter.variables.get(each, each) for each in frame.output_vars]


class _Exporting(Rewriter):
    def __init__(self, blocks: Any, outputs: list[Var]) -> None:
        super().__init__(blocks)
        self._outputs = set(outputs)

    def variable(self, old: Var, info: Any) -> Var:
        if old not in self._outputs:
            return old
        self.variables[old] = Var(old.name_hint, old.struct_info)
        return self.variables[old]


def output(*variables: Var) -> None:
    """Ends a dataflow block, and says which of its variables outlive it."""
    frame, blocks = _innermost(DataflowFrame, "output"), IRBuilder.current().blocks
    if frame.is_ended:
        raise ModelError("a dataflow block has only one output")
    own = {binding.var for binding in blocks.open_bindings()}
    if foreign := [each for each in variables if not isinstance(each, Var) or each not in own]:
        raise ModelError(f"the output {foreign[0]} is not a variable of this dataflow block")
    frame.output_vars, frame.is_ended = list(variables), True


def _blocks_for(action: str) -> Any:
    builder = IRBuilder.current()
    if builder.frames and getattr(builder.frames[-1], "is_ended", False):
        raise ModelError(f"{action} cannot follow the output of a dataflow block")
    return builder.blocks


def emit(value: Any, annotate_struct_info: Any = None, name_hint: str = "") -> Var:
    blocks = _blocks_for("emit")
    if annotate_struct_info is None:
        return blocks.emit(value, name_hint)
    value = blocks.normalize(value)
    var = blocks.new_variable(as_struct_info(annotate_struct_info), name_hint)
    return blocks.emit_normalized(VarBinding(var, value))


def emit_match_cast(value: Any, struct_info: Any, name_hint: str = "") -> Var:
    return _blocks_for("emit_match_cast").match_cast(value, struct_info, name_hint)
