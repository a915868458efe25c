"""Differentiates straight-line code. Functions are inlined, and the result has no refs."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Op,
    Tuple,
    TupleGetItem,
    Var,
)
from baton.expr.printer import describe
from baton.expr.types import TupleType, Type
from baton.ir.dialect.types import flatten
from baton.passes.gradient.backward import (
    assemble,
    contributions,
    leaf,
    leaves,
    result_type,
    rule_of,
)
from baton.passes.gradient.rules.registry import op
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import normalized, with_other_results
from baton.passes.language.lets import Lets, unchain
from baton.support.recursion import Recursive, run_recursive

type Scope = ChainMap[Expr, Any]
"""Each variable stands for a `_Tensor`, a `_Closure`, or a Python tuple of such things."""

_ADVICE = 'use mode="higher_order"'


@dataclass(eq=False)
class _Tensor:
    value: Expr
    gradient: Expr
    is_reached: bool = False  # whether anything has been added to its gradient


@dataclass(eq=False)
class _Closure:
    function: Function
    scope: Scope


@register_expr_pass("relay-first-order-gradient")
def first_order_gradients(module: IRModule) -> IRModule:
    """Turn each function `fn (X...) -> R` into `fn (X...) -> (R, (X...))`, with its gradients."""
    typed = module.typed()
    functions = {key.name_hint: normalized(each) for key, each in typed.functions.items()}
    typed.update({name: _Recorder(functions).differentiate(x) for name, x in functions.items()})
    return typed


def first_order_gradient(function: Function) -> Function:
    return _Recorder({}).differentiate(normalized(function))


class _Recorder:
    def __init__(self, functions: dict[str, Function]) -> None:
        self._functions = functions
        self._lets = Lets()
        self._tape: list[tuple[Call, list[Any], list[Expr], Any, Expr]] = []
        self._running: set[Function] = set()
        self._free: dict[Expr, Any] = {}

    def differentiate(self, function: Function) -> Function:
        returned, type_ = result_type(function), function.ret_type
        params = [self._track(each, each.checked_type) for each in function.params]
        result = run_recursive(self._apply(_Closure(function, ChainMap()), params))
        for path, part in leaves(type_):
            tensor = leaf(result, path)
            is_whole = not path or not part.spec.is_static
            ones = (
                op.ones_like(tensor.value)
                if is_whole
                else op.ones(shape=part.shape, dtype=part.dtype)
            )
            tensor.gradient = self._lets.bind(tensor.gradient + ones if tensor.is_reached else ones)
            tensor.is_reached = True
        for step in reversed(self._tape):
            self._go_back(*step)
        whole = TupleType(function.checked_type.arg_types)
        gradients = assemble(whole, lambda path, _: leaf(tuple(params), path).gradient)
        body = self._lets.ending_in(Tuple([self._value(result, type_), gradients]))
        return Function(function.params, body, returned, None, with_other_results(function.attrs))

    def _track(self, value: Expr, type_: Type) -> Any:
        if not isinstance(type_, TupleType):
            return _Tensor(value, self._lets.bind(op.zeros_like(value), "g"))
        fields = [
            self._lets.bind(TupleGetItem(value, i), type_=x) for i, x in enumerate(type_.fields)
        ]
        return tuple(map(self._track, fields, type_.fields))

    def _value(self, tracked: Any, type_: Type) -> Expr:
        return assemble(type_, lambda path, _: leaf(tracked, path).value)

    def _find(self, atom: Expr, scope: Scope) -> Any:
        if isinstance(atom, Constructor):
            raise UnsupportedError(f"a first-order gradient cannot have data types; {_ADVICE}")
        if isinstance(atom, GlobalVar):
            return _Closure(self._functions[atom.name_hint], ChainMap())
        if atom not in scope and atom not in self._free:
            self._free[atom] = self._track(atom, atom.checked_type)
        return scope[atom] if atom in scope else self._free[atom]

    def _apply(self, closure: _Closure, args: list[Any]) -> Recursive[Any]:
        function = closure.function
        scope = closure.scope.new_child(dict(zip(function.params, args, strict=True)))
        bindings, result = unchain(function.body)
        for variable, value in bindings:
            scope[variable] = yield self._evaluate(value, scope, variable.name_hint)
        return self._find(result, scope)

    def _evaluate(self, node: Expr, scope: Scope, name: str) -> Recursive[Any]:
        match node:
            case Var() | GlobalVar() | Constructor():
                return self._find(node, scope)
            case Constant():
                return self._track(
                    self._lets.bind(node, name, node.checked_type), node.checked_type
                )
            case Function():
                return _Closure(node, scope)
            case Tuple():
                return tuple(self._find(each, scope) for each in node.fields)
            case TupleGetItem():
                return self._find(node.tuple_value, scope)[node.index]
            case Call(op=Op()):
                return self._record(node, [self._find(each, scope) for each in node.args], name)
            case Call():
                callee, *args = (self._find(each, scope) for each in node.children)
                return (yield self._call(callee, args))
        raise UnsupportedError(f"a first-order gradient cannot have {describe(node)}; {_ADVICE}")

    def _call(self, callee: _Closure, args: list[Any]) -> Recursive[Any]:
        # Without branches, a function entered again with the same captures, and with the same
        # functions among its arguments, never returns.
        captures = id(callee.scope) if callee.scope.maps[1:] else None
        passed = tuple(each.function for each in flatten(tuple(args)) if isinstance(each, _Closure))
        key: Any = callee.function, captures, passed
        if key in self._running:
            raise UnsupportedError(f"a first-order gradient cannot have recursion; {_ADVICE}")
        self._running.add(key)
        result = yield self._apply(callee, args)
        self._running.remove(key)
        return result

    def _record(self, call: Call, args: list[Any], name: str) -> Any:
        rule_of(call)
        operands = [
            each.value
            if isinstance(each, _Tensor)
            else self._lets.bind(self._value(each, t), "x", t)
            for each, t in zip(args, call.type_args, strict=True)
        ]
        variable = self._lets.bind(call.rebuild([call.op, *operands]), name, call.checked_type)
        result = self._track(variable, call.checked_type)
        self._tape.append((call, args, operands, result, variable))
        return result

    def _go_back(
        self, call: Call, args: list[Any], operands: list[Expr], result: Any, variable: Expr
    ) -> None:
        if not any(leaf(result, path).is_reached for path, _ in leaves(call.checked_type)):
            return
        g = assemble(
            call.checked_type, lambda path, t: self._lets.bind(leaf(result, path).gradient, "g", t)
        )
        for position, path, contribution in contributions(call, operands, variable, g, self._lets):
            tensor = leaf(args[position], path)
            tensor.gradient = self._lets.bind(tensor.gradient + contribution, "g")
            tensor.is_reached = True
