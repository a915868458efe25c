"""Continuation-passing style: a function does not return, but calls its last argument.

Operators, constructors, and reads and writes of refs, stay direct.
"""

from collections.abc import Mapping
from typing import Any

from baton.errors import ModelError, UnsupportedError
from baton.expr.match import Match
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constructor, Expr, Function, GlobalVar, If, Let, Op, Var
from baton.expr.types import FuncType, Type, TypeVar, walk_type
from baton.expr.unifier import replace_type_vars
from baton.ir.module import ENTRY
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import (
    add_twins,
    eta_expanded,
    normalized,
    typed_function,
    with_called_constructors,
    with_other_results,
)
from baton.passes.language.lets import unchain
from baton.support.recursion import Recursive, run_recursive


def to_cps(func: Expr, mod: IRModule | None = None) -> Function:
    """`fn (A...) -> R` as `fn [answer](A..., fn (R) -> answer) -> answer`.

    Each global function `@f` that it reaches gains a twin `@f_cps` in `mod`.
    """
    function = typed_function(func, mod, "to_cps")
    return _convert(function, add_twins(mod, "_cps", function, _convert))


def un_cps(func: Function) -> Function:
    """A plain function that calls the result of `to_cps` with the identity."""
    *params, last = func.params or [Var("")]
    continuation = last.type_annotation
    if not func.type_params or not isinstance(continuation, FuncType):
        raise ModelError("un_cps takes what to_cps gives")
    *own, answer = func.type_params
    if len(continuation.arg_types) != 1 or continuation.ret_type != answer:
        raise ModelError(f"un_cps needs a continuation as last parameter, not {continuation}")
    [result] = continuation.arg_types
    if answer in walk_type(result):
        raise UnsupportedError("un_cps cannot give a type to a function that returns a function")
    type_params = [TypeVar(each.name_hint, each.kind) for each in own]
    types: dict[Type, Type] = dict(zip(own, type_params, strict=True))
    types[answer] = result = replace_type_vars(result, types)
    params = [Var(x.name_hint, replace_type_vars(x.type_annotation, types)) for x in params]
    identity = Function([value := Var("x", result)], value, result)
    call = Call(func, [*params, identity], None, list(types.values()))
    return Function(params, call, result, type_params)


@register_expr_pass("relay-to-cps")
def main_to_cps(module: IRModule) -> IRModule:
    """Put `main` in continuation-passing style, and add twins of the functions that it reaches."""
    result = module.clone()
    return result.with_function(ENTRY, to_cps(module[ENTRY], result))


@register_expr_pass("relay-un-cps")
def main_from_cps(module: IRModule) -> IRModule:
    """Call a `main` that is in continuation-passing style with the identity."""
    return module.with_function(ENTRY, un_cps(module.typed()[ENTRY]))


def _convert(function: Function, twins: Mapping[str, GlobalVar]) -> Function:
    converter = _Converter(twins)
    function = with_called_constructors(function, FuncType, "to_cps")
    plain = run_recursive(converter.function(normalized(function)))
    type_params = [*plain.type_params, converter.answer]
    return Function(plain.params, plain.body, plain.ret_type, type_params, plain.attrs)


class _Converter:
    def __init__(self, twins: Mapping[str, GlobalVar]) -> None:
        self.answer = TypeVar("answer")
        self._twins = twins
        self._variables: dict[Expr, Var] = {}

    def function(self, function: Function) -> Recursive[Function]:
        params = [self._declare(each) for each in function.params]
        then = Var("k", FuncType([self._type(function.ret_type)], self.answer))
        body = yield self._block(function.body, then)
        attrs = with_other_results(function.attrs)
        return Function([*params, then], body, self.answer, function.type_params, attrs)

    def _type(self, type_: Type) -> Any:
        parts = [self._type(part) for part in type_.parts]
        if not isinstance(type_, FuncType):
            return type_.with_parts(parts)
        continuation = FuncType(parts[-1:], self.answer)
        return FuncType([*parts[:-1], continuation], self.answer, type_.type_params)

    def _declare(self, variable: Var) -> Var:
        self._variables[variable] = Var(variable.name_hint, self._type(variable.checked_type))
        return self._variables[variable]

    def _atom(self, atom: Expr) -> Expr:
        if isinstance(atom, GlobalVar):
            twin, type_ = self._twins[atom.name_hint], self._type(atom.checked_type)
            return eta_expanded(twin, type_, more_types=[self.answer])
        return self._variables.get(atom, atom)

    def _block(self, block: Expr, then: Var) -> Recursive[Expr]:
        bindings, result = unchain(block)
        variables = [self._declare(variable) for variable, _ in bindings]
        rest: Expr = Call(then, [self._atom(result)])
        for position in reversed(range(len(bindings))):
            (old, value), variable = bindings[position], variables[position]
            if isinstance(value, Function):
                rest = Let(variable, (yield self.function(value)), rest)
            elif isinstance(value, Call) and isinstance(value.op, Constructor):
                fields, types = map(self._atom, value.args), map(self._type, value.type_args)
                rest = Let(variable, Call(value.op, fields, None, types), rest)
            elif not _transfers_control(value):
                direct = value.rebuild([self._atom(each) for each in value.children])
                rest = Let(variable, self._atom(direct), rest)
            elif old is result and position == len(bindings) - 1:
                rest = yield self._jump(value, then)
            else:
                continuation, name = Function([variable], rest, self.answer), Var("k")
                rest = Let(name, continuation, (yield self._jump(value, name)))
        return rest

    def _jump(self, value: Any, then: Var) -> Recursive[Expr]:
        if isinstance(value, If):
            taken = yield self._block(value.true_branch, then)
            return If(self._atom(value.cond), taken, (yield self._block(value.false_branch, then)))
        if isinstance(value, Match):
            variables, bodies = [self._declare(each) for each in value.variables], []
            for body in value.bodies:
                bodies.append((yield self._block(body, then)))
            return value.rebuild([self._atom(value.data), *variables, *bodies])
        args, types = [*map(self._atom, value.args), then], [*map(self._type, value.type_args)]
        if isinstance(value.op, GlobalVar):
            return Call(self._twins[value.op.name_hint], args, None, [*types, self.answer])
        return Call(self._atom(value.op), args, None, types)


def _transfers_control(value: Expr) -> bool:
    is_call = isinstance(value, Call) and not isinstance(value.op, Op)
    return is_call or isinstance(value, If | Match)
