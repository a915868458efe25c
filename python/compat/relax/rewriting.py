"""Rebuilds functions binding by binding, for the passes that change values or variables."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from baton import tir
from baton.expr.module import IRModule
from baton.relax.analysis import post_order
from baton.relax.block_builder import BlockBuilder, relax_functions
from baton.relax.expr import (
    Binding,
    BindingBlock,
    Call,
    DataflowBlock,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Tuple,
    TupleGetItem,
    Var,
    VarBinding,
    struct_info_of,
)
from baton.relax.struct_info import with_symbols


class Rewriter:
    """`variables` and `symbols` say what replaces each. A subclass overrides `value` or `block`."""

    def __init__(
        self,
        builder: BlockBuilder,
        variables: Mapping[Var, Any] | None = None,
        symbols: Mapping[tir.Var, Any] | None = None,
    ) -> None:
        self.builder = builder
        self.variables, self.symbols = dict(variables or {}), dict(symbols or {})

    def value(self, binding: VarBinding, value: Any) -> Any:
        """What to bind in place of `value`, whose operands have been replaced already."""
        return value

    def function(self, function: Function, params: Iterable[Var] | None = None) -> Function:
        """`params` are those that remain, by default all."""
        kept = function.params if params is None else params
        new = [self.variable(x, with_symbols(x.struct_info, self.symbols)) for x in kept]
        ret = with_symbols(function.ret_annotation, self.symbols)
        return Function(new, self._body(function.body, new), ret, function.is_pure, function.attrs)

    def _body(self, body: SeqExpr, params: Iterable[Var] = ()) -> SeqExpr:
        with self.builder.scope(params):
            for block in body.blocks:
                with self.builder.block(isinstance(block, DataflowBlock)):
                    self.block(block)
            return self.builder.finish(self.replaced(body.body))

    def block(self, block: BindingBlock) -> None:
        for binding in block.bindings:
            self.binding(binding)

    def binding(self, binding: Binding) -> None:
        value, old = self.replaced(binding.value), binding.var
        info = with_symbols(old.struct_info, self.symbols)
        if isinstance(binding, MatchCast):
            wanted = with_symbols(binding.struct_info, self.symbols)
            self.builder.emit_normalized(MatchCast(self.variable(old, info), value, wanted))
            return
        assert isinstance(binding, VarBinding)
        value = self.builder.normalize(self.value(binding, value))
        # An annotation or an importer may have known more than inference does.
        if (found := struct_info_of(value)) and not found.is_base_of(info):
            info = info if value is binding.value else found
        self.builder.emit_normalized(VarBinding(self.variable(old, info), value))

    def variable(self, old: Var, info: Any) -> Var:
        """The variable that takes the place of `old`, with this struct info."""
        if info is not old.struct_info and info != old.struct_info:
            self.variables[old] = type(old)(old.name_hint, info)
            return self.variables[old]
        return old

    def replaced(self, expr: Any) -> Any:
        """`expr` itself, if nothing in it is replaced."""
        match expr:
            case Var():
                return self.variables.get(expr, expr)
            case Function():
                return self.function(expr)
            case If():
                branches = map(self._body, (expr.true_branch, expr.false_branch))
                return If(self.replaced(expr.cond), *branches)
            case Call() | Tuple() | TupleGetItem() | list() | tuple():
                old = expr if isinstance(expr, list | tuple) else expr.field_values
                new = [self.replaced(part) for part in old]
                if all(a is b for a, b in zip(old, new, strict=True)):
                    return expr
                return new if old is expr else type(expr)(*new)
        return with_symbols(expr, self.symbols)


class Copier(Rewriter):
    """Binds new variables, so that the copy can stand beside the original."""

    def variable(self, old: Var, info: Any) -> Var:
        self.variables[old] = type(old)(old.name_hint, info)
        return self.variables[old]


def used_variables(expr: Any) -> list[Var]:
    """Once for each use."""
    return [each for each in post_order(expr) if isinstance(each, Var)]


def without_unused(function: Function) -> Function:
    """Drops the bindings that nothing uses. A match cast stays, since it checks and defines."""
    return Function(function.params, _pruned(function.body), *function.field_values[2:])


def _pruned(body: SeqExpr) -> SeqExpr:
    live, blocks = set(used_variables(body.body)), list[BindingBlock]()
    for block in reversed(body.blocks):
        kept = []
        for binding in reversed(block.bindings):
            value = binding.value
            callee = struct_info_of(value.op) if isinstance(value, Call) else None
            if binding.var in live or isinstance(binding, MatchCast) or not _is_pure(callee):
                if isinstance(value, Function):
                    binding = VarBinding(binding.var, without_unused(value))
                elif isinstance(value, If):
                    branches = map(_pruned, (value.true_branch, value.false_branch))
                    binding = VarBinding(binding.var, If(value.cond, *branches))
                kept.append(binding)
                live.update(used_variables(binding.value))
        if kept and blocks and type(blocks[0]) is type(block):
            kept[:0] = reversed(blocks.pop(0).bindings)
        blocks[:0] = [type(block)(reversed(kept))] if kept else []
    return SeqExpr(blocks, body.body)


def _is_pure(callee: Any) -> bool:
    return getattr(callee, "purity", True)


def map_functions(
    mod: IRModule, change: Callable[[BlockBuilder, str, Function], Function]
) -> IRModule:
    """A module in which `change(builder, name, function)` has replaced each function."""
    builder = BlockBuilder(mod)
    for name, function in relax_functions(mod).items():
        builder.update_func(mod.get_global_var(name), change(builder, name, function))
    return builder.get()
