"""Keeps tensors of zeros and of ones lazy, so that adding or multiplying by one costs nothing.

Inside a function each tensor becomes a cell: a pair of a tag (raw, zeros or ones) and a function
that gives the tensor. Signatures stay. A function that shares a ref with another global function,
mentions a generic one, or uses data types or Match, is left as it is.
"""

from collections.abc import Callable, Iterable
from typing import Any

from baton.expr.match import Match
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    Tuple,
    TupleGetItem,
    Var,
    const,
    is_primitive,
)
from baton.expr.operators import call_operator
from baton.expr.traversal import post_order, rewrite
from baton.expr.types import (
    FuncType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    TypeVar,
    scalar_type,
    walk_type,
)
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import normalized
from baton.passes.language.lets import Lets

_RAW, _ZEROS, _ONES = range(3)
_TAGS = {"zeros": _ZEROS, "zeros_like": _ZEROS, "ones": _ONES, "ones_like": _ONES}
_FROM_CELL = "FromGradCell"
_SHORTCUTS = {"add": "AddGradCell", "multiply": "MultiplyGradCell"}


@register_expr_pass("relay-lazy-gradient-init")
def lazy_gradient_init(module: IRModule) -> IRModule:
    """Build tensors of zeros and of ones only where their elements are needed."""
    result = module.typed()
    functions = {key: each for key, each in result.functions.items() if _can_convert(each)}
    result.update({name: each for name, each in _helpers().items() if name not in result})
    converter = _Converter(result)
    result.update({key: converter.convert(each) for key, each in functions.items()})
    return result


def _can_convert(function: Function) -> bool:
    nodes = post_order(function)
    globals_ = [node for node in nodes if isinstance(node, GlobalVar)]
    parts = [part for each in (function, *globals_) for part in walk_type(each.checked_type)]
    if is_primitive(function) or function.is_closed:
        return False
    if any(isinstance(each, Constructor | Match | TypeCall) for each in (*nodes, *parts)):
        return False
    return not any(isinstance(x, RefType) or getattr(x, "type_params", ()) for x in parts)


def _cell_type(tensor: Type) -> Type:
    return TupleType([scalar_type("int32"), FuncType([], tensor)])


def _cell(tag: int, value: Expr) -> Expr:
    return Tuple([const(tag), Function([], value)])


def _raw(value: Expr) -> Expr:
    return Let(tensor := Var("x"), value, _cell(_RAW, tensor))


def _force(cell: Expr) -> Expr:
    return Call(TupleGetItem(cell, 1), [])


def _helpers() -> dict[str, Function]:
    def combining(cases: Iterable[tuple[int, int, int]]) -> Function:
        """Each case is an operand, the tag that it may have, and the operand that then results."""
        tensor = TypeVar("T")
        cells = [Var("a", _cell_type(tensor)), Var("b", _cell_type(tensor))]
        combine = Var("combine", FuncType([tensor, tensor], tensor))
        body = _raw(combine(*map(_force, cells)))
        for tested, tag, chosen in cases:
            has_tag = call_operator("equal", [TupleGetItem(cells[tested], 0), const(tag)], {})
            body = If(has_tag, cells[chosen], body)
        return Function([*cells, combine], body, _cell_type(tensor), [tensor])

    cell = Var("cell", _cell_type(held := TypeVar("T")))
    times = [(1, _ONES, 0), (0, _ONES, 1), (1, _ZEROS, 1), (0, _ZEROS, 0)]
    return {
        _FROM_CELL: Function([cell], _force(cell), held, [held]),
        _SHORTCUTS["add"]: combining([(1, _ZEROS, 0), (0, _ZEROS, 1)]),
        _SHORTCUTS["multiply"]: combining(times),
    }


def _inner_type(type_: Type) -> Type:
    if isinstance(type_, TensorType):
        return _cell_type(type_)
    return type_.with_parts([_inner_type(part) for part in type_.parts])


class _Converter:
    def __init__(self, module: IRModule) -> None:
        self._helper = module.get_global_var

    def convert(self, function: Function) -> Function:
        inner: Any = rewrite(normalized(function), self._node)
        lets = Lets()
        for outer, own in zip(function.params, inner.params, strict=True):
            lets.bindings.append((own, self._wrap(outer, outer.checked_type)))
        body = self._unwrap(lets.bind(inner.body, "result"), function.ret_type)
        return function.rebuild([*function.params, lets.ending_in(body)])

    def _node(self, old: Any, new: Any) -> Expr:
        match old:
            case Var():
                return Var(old.name_hint, _inner_type(old.checked_type))
            case Constant() | GlobalVar():
                return self._wrap(old, old.checked_type)
            case Function():
                result = _inner_type(old.ret_type)
                return Function(new.params, new.body, result, old.type_params, old.attrs)
            case If():
                return new.rebuild(
                    [self._unwrap(new.cond, old.cond.checked_type), *new.children[1:]]
                )
            case Call(op=Op()):
                return self._operate(old, new.args)
            case Call():
                return Call(new.op, new.args, old.attrs, map(_inner_type, old.type_args), old.span)
        return new

    def _operate(self, call: Call, cells: list[Expr]) -> Expr:
        name, result, types = call.op.name, call.checked_type, [x.checked_type for x in call.args]
        if name in _SHORTCUTS and types[0] == types[1] and result.spec.is_static:
            params = [Var("a", result), Var("b", result)]
            combine = Function(params, call.rebuild([call.op, *params]), result)
            return Call(self._helper(_SHORTCUTS[name]), [*cells, combine], None, [result])
        forced = call.rebuild([call.op, *map(self._unwrap, cells, types)])
        return _cell(_TAGS[name], forced) if name in _TAGS else self._wrap(forced, result)

    def _wrap(self, value: Expr, type_: Type) -> Expr:
        if isinstance(type_, TensorType):
            return _raw(value)
        return _adapt(value, type_, self._wrap, self._unwrap, _inner_type)

    def _unwrap(self, value: Expr, type_: Type) -> Expr:
        if isinstance(type_, TensorType):
            return Call(self._helper(_FROM_CELL), [value], None, [type_])
        return _adapt(value, type_, self._unwrap, self._wrap, lambda each: each)


def _adapt(
    value: Expr,
    type_: Any,
    along: Callable[[Expr, Type], Expr],
    against: Callable[[Expr, Type], Expr],
    new_type: Callable[[Type], Type],
) -> Expr:
    """Convert a tuple or a function. Arguments cross the boundary in the other direction."""
    whole = Var("x")
    if isinstance(type_, TupleType):
        fields = (along(TupleGetItem(whole, i), each) for i, each in enumerate(type_.fields))
        return Let(whole, value, Tuple(fields))
    params = [Var("p", new_type(each)) for each in type_.arg_types]
    result = along(Call(whole, map(against, params, type_.arg_types)), type_.ret_type)
    return Let(whole, value, Function(params, result, new_type(type_.ret_type)))
