"""Rebuilds functions binding by binding, for the passes that change values or variables."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from baton import tir
from baton.expr.module import IRModule
from baton.relax.analysis import bound_vars, is_impure, post_order
from baton.relax.block_builder import BlockBuilder, relax_functions
from baton.relax.expr import (
    Binding,
    BindingBlock,
    Call,
    Constant,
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
    symbols_in,
)
from baton.relax.struct_info import with_symbols


class Rewriter:
    """`variables` and `symbols` say what replaces each. A subclass overrides `value` or `block`."""

    def __init__(
        self,
        builder: BlockBuilder,
        variables: Mapping[Any, Any] | None = None,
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
        # Unless the new value says otherwise, the struct info stays: an annotation or an importer
        # may have known more than inference does.
        if value is not binding.value and not (found := struct_info_of(value)).is_base_of(info):
            info = found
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
            case Var() | Constant():
                return self.variables.get(expr, expr)
            case Function():
                return self.function(expr)
            case If():
                first, second = self._body(expr.true_branch), self._body(expr.false_branch)
                return If(self.replaced(expr.cond), first, second)
            case Call() | Tuple() | TupleGetItem() | list() | tuple():
                old = expr if isinstance(expr, list | tuple) else expr.field_values
                new = [self.replaced(part) for part in old]
                if all(a is b for a, b in zip(old, new, strict=True)):
                    return expr
                return new if old is expr else type(expr)(*new)
        return with_symbols(expr, self.symbols)


def copied(function: Function, symbols: Mapping[tir.Var, Any]) -> Function:
    """A global function with new variables, to be bound within another.

    `symbols` says which of the other's symbols its own become. The rest are new too.
    """
    infos = [each.struct_info for each in bound_vars(function)]
    new = {each: tir.Var(each.name, each.dtype) for each in symbols_in(infos)}
    return _Copier(BlockBuilder(), symbols={**new, **symbols}).function(function)


class _Copier(Rewriter):
    def variable(self, old: Var, info: Any) -> Var:
        self.variables[old] = type(old)(old.name_hint, info)
        return self.variables[old]


def _used_variables(expr: Any) -> list[Var]:
    return [each for each in post_order(expr) if isinstance(each, Var)]


def without_unused(function: Function) -> Function:
    """Drops the bindings that nothing uses. A match cast stays, since it checks and defines."""
    return function.with_body(_pruned(function.body))


def _pruned(body: SeqExpr) -> SeqExpr:
    live, blocks = set(_used_variables(body.body)), list[BindingBlock]()
    for block in reversed(body.blocks):
        kept = []
        for binding in reversed(block.bindings):
            value = binding.value
            if binding.var in live or isinstance(binding, MatchCast) or _has_effects(value):
                if isinstance(value, Function):
                    binding = VarBinding(binding.var, without_unused(value))
                elif isinstance(value, If):
                    first, second = _pruned(value.true_branch), _pruned(value.false_branch)
                    binding = VarBinding(binding.var, If(value.cond, first, second))
                kept.append(binding)
                live.update(_used_variables(binding.value))
        if kept and blocks and type(blocks[0]) is type(block):
            kept[:0] = reversed(blocks.pop(0).bindings)
        blocks[:0] = [type(block)(reversed(kept))] if kept else []
    return SeqExpr(blocks, body.body)


def _has_effects(value: Any) -> bool:
    return any(map(is_impure, post_order(value))) if isinstance(value, If) else is_impure(value)


def map_functions(
    mod: IRModule, change: Callable[[BlockBuilder, str, Function], Function]
) -> IRModule:
    """A module in which `change(builder, name, function)` has replaced each function."""
    builder = BlockBuilder(mod)
    for name, function in relax_functions(mod).items():
        builder.update_func(mod.get_global_var(name), change(builder, name, function))
    return builder.get()
