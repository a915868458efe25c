"""Replaces function values by values of data types, so that no function is passed around.

Each function type becomes a data type. It has a constructor for each function of that type, whose
fields are the captured variables, and a global function `@apply` that matches on it and runs the
body. A generic function is copied for each list of type arguments that it is used with.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from baton.errors import ModelError, UnsupportedError
from baton.expr.data_types import TypeData
from baton.expr.match import Clause, Match, PatternConstructor, PatternVar
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constructor, Expr, Function, GlobalVar, If, Op, Var
from baton.expr.types import FuncType, GlobalTypeVar, Type, walk_type
from baton.expr.unifier import replace_type_vars, type_arguments, with_type_args
from baton.expr.variables import free_vars, substitute
from baton.passes.language.functions import (
    normalized,
    typed_function,
    unused_global,
    with_called_constructors,
)
from baton.passes.language.lets import Lets, unchain
from baton.support.recursion import Recursive, run_recursive

_PURPOSE = "Defunctionalization"


def defunctionalize(func: Expr, module: IRModule) -> Function:
    """The first-order form of `func`. The functions and data types that it needs join `module`."""
    function = typed_function(func, module, _PURPOSE)
    signature = function.checked_type
    parts = (part for each in signature.parts for part in walk_type(each))
    if function.type_params or any(isinstance(each, FuncType) for each in parts):
        reason = "is not generic, and neither takes nor gives functions"
        raise ModelError(f"{_PURPOSE} needs a function that {reason}, not {signature}")
    return _Converter(module).run(function)


@dataclass
class _Scope:
    """The types of the type parameters, and what each variable has become."""

    types: dict[Type, Type] = field(default_factory=dict)
    values: ChainMap[Expr, Any] = field(default_factory=ChainMap)

    def concrete(self, type_: Type) -> Any:
        return replace_type_vars(type_, self.types)

    def inside(self, function: Function, type_args: Sequence[Type]) -> _Scope:
        own = dict(zip(function.type_params, type_args, strict=True))
        return _Scope(self.types | own, self.values.new_child())


@dataclass
class _Generic:
    """A local generic function. It is converted where it is used."""

    function: Function
    scope: _Scope
    converting: dict[tuple[Type, ...], Var] = field(default_factory=dict)  # for recursive uses


@dataclass
class _Family:
    """The functions of one type. All the clauses share the parameters of `apply`."""

    header: GlobalTypeVar
    apply: GlobalVar
    params: list[Var]  # the function, and then its arguments
    result: Type
    clauses: list[Clause] = field(default_factory=list)


class _Converter:
    def __init__(self, module: IRModule) -> None:
        self._module, self._originals = module, module.typed()
        self._taken = {*module.definitions, *(key.name_hint for key in module.functions)}
        self._taken |= {x.name_hint for y in module.definitions.values() for x in y.constructors}
        self._families: dict[Type, _Family] = {}
        self._copies: dict[tuple[Any, ...], GlobalVar] = {}
        self._pending: list[tuple[GlobalVar, Function, Sequence[Type]]] = []

    def run(self, entry: Function) -> Function:
        result, added = self._global_function(entry, ()), {}
        while self._pending:
            key, function, type_args = self._pending.pop()
            added[key] = self._global_function(function, type_args)
        for family in self._families.values():
            constructors = [each.lhs.constructor for each in family.clauses]  # type: ignore[attr-defined]
            self._module[family.header] = TypeData(family.header, [], constructors)
            body = Match(family.params[0], family.clauses, complete=bool(constructors))
            added[family.apply] = Function(family.params, body, family.result)
        self._module.update(added)
        return result

    def _global_function(self, function: Function, type_args: Sequence[Type]) -> Function:
        function = normalized(with_called_constructors(function, FuncType, _PURPOSE))
        scope = _Scope().inside(function, type_args)
        params = [self._declare(each, scope) for each in function.params]
        body = run_recursive(self._block(function.body, function.ret_type, scope))
        result = self._type(scope.concrete(function.ret_type))
        return Function(params, body, result, None, function.attrs, function.span)

    def _name(self, stem: str) -> str:
        self._taken.add(name := unused_global(self._taken, stem).name_hint)
        return name

    def _type(self, type_: Type) -> Type:
        if isinstance(type_, FuncType):
            return self._family(type_).header()
        return type_.with_parts([self._type(part) for part in type_.parts])

    def _family(self, type_: FuncType) -> _Family:
        if type_.type_params:
            raise UnsupportedError(f"{_PURPOSE} cannot store a generic function, such as {type_}")
        if type_ not in self._families:
            *arguments, result = map(self._type, type_.parts)
            header, apply = GlobalTypeVar(self._name("Closure")), GlobalVar(self._name("apply"))
            params = [Var("function", header()), *(Var("argument", each) for each in arguments)]
            self._families[type_] = _Family(header, apply, params, result)
        return self._families[type_]

    def _declare(self, variable: Var, scope: _Scope) -> Var:
        new = Var(variable.name_hint, self._type(scope.concrete(variable.checked_type)))
        scope.values[variable] = new
        return new

    def _copy_of(self, key: GlobalVar, type_args: Sequence[Type]) -> GlobalVar:
        if "Compiler" in self._originals[key].attrs:
            return key
        if (wanted := (key.name_hint, *type_args)) not in self._copies:
            self._copies[wanted] = GlobalVar(self._name(f"{key.name_hint}_specialized"))
            self._pending.append((self._copies[wanted], self._originals[key], type_args))
        return self._copies[wanted]

    def _construct(self, family: _Family, body: Expr) -> Expr:
        """The value of a new function, whose `body` is in terms of the family's parameters."""
        captured = [each for each in free_vars(body) if each not in family.params]
        fields = [Var(each.name_hint, each.type_annotation) for each in captured]
        types = [each.type_annotation for each in fields]
        constructor = Constructor(self._name("Function"), types, family.header)
        body = substitute(body, dict(zip(captured, fields, strict=True)))
        family.clauses.append(
            Clause(PatternConstructor(constructor, map(PatternVar, fields)), body)
        )
        return constructor(*captured)

    def _closure(self, function: Function, scope: _Scope, itself: Var) -> Recursive[Expr]:
        params = [self._declare(each, scope) for each in function.params]
        body = yield self._block(function.body, function.ret_type, scope)
        plain = with_type_args(function.checked_type, function.type_params)
        family = self._family(scope.concrete(plain))
        shared = dict(zip([itself, *params], family.params, strict=True))
        return self._construct(family, substitute(body, shared))

    def _value(self, atom: Expr, wanted: Type, scope: _Scope) -> Recursive[Expr]:
        """What `atom` becomes where the type `wanted`, which is concrete, is needed."""
        found = scope.values.get(atom, atom)
        if not isinstance(found, _Generic | GlobalVar):
            return found
        assert isinstance(wanted, FuncType)
        family = self._family(wanted)
        type_args = tuple(type_arguments(scope.concrete(atom.checked_type), wanted))
        if isinstance(found, GlobalVar):
            return self._construct(family, self._copy_of(found, type_args)(*family.params[1:]))
        if type_args in found.converting:
            return found.converting[type_args]
        itself = found.converting[type_args] = Var("itself", family.header())
        inner = found.scope.inside(found.function, type_args)
        value = yield self._closure(found.function, inner, itself)
        del found.converting[type_args]
        return value

    def _values(self, atoms: Sequence[Expr], types: Any, scope: _Scope) -> Recursive[list[Expr]]:
        values = []
        for atom, type_ in zip(atoms, types, strict=True):
            values.append((yield self._value(atom, type_, scope)))
        return values

    def _block(self, block: Expr, type_: Type, scope: _Scope) -> Recursive[Expr]:
        (bindings, result), lets = unchain(block), Lets()
        for variable, node in bindings:
            if getattr(variable.checked_type, "type_params", ()) and isinstance(node, Function):
                scope.values[variable] = _Generic(node, scope)
            elif getattr(variable.checked_type, "type_params", ()) and not node.children:
                scope.values[variable] = scope.values.get(node, node)
            else:
                new = self._declare(variable, scope)
                lets.bindings.append((new, (yield self._step(node, variable, scope))))
        return lets.ending_in((yield self._value(result, scope.concrete(type_), scope)))

    def _step(self, node: Expr, variable: Var, scope: _Scope) -> Recursive[Expr]:
        type_ = variable.checked_type
        match node:
            case Var() | GlobalVar():
                return (yield self._value(node, scope.concrete(type_), scope))
            case Function():
                type_args = type_arguments(scope.concrete(node.checked_type), scope.concrete(type_))
                inner = scope.inside(node, type_args)
                return (yield self._closure(node, inner, scope.values[variable]))
            case If() | Match():
                bound = node.variables if isinstance(node, Match) else []
                children = [
                    scope.values[node.children[0]],
                    *(self._declare(x, scope) for x in bound),
                ]
                for body in node.children[len(children) :]:
                    children.append((yield self._block(body, type_, scope)))
                return node.rebuild(children)
            case Call(op=Op()):
                return Call(
                    node.op, [scope.values[x] for x in node.args], node.attrs, None, node.span
                )
            case Call():
                return (yield self._call(node, scope))
        types = [scope.concrete(each.checked_type) for each in node.children]
        return node.rebuild((yield self._values(node.children, types, scope)))

    def _call(self, call: Call, scope: _Scope) -> Recursive[Expr]:
        type_args = [scope.concrete(each) for each in call.type_args]
        signature = with_type_args(scope.concrete(call.op.checked_type), type_args)
        args = yield self._values(call.args, signature.arg_types, scope)
        if isinstance(call.op, Constructor):
            return Call(call.op, args, None, map(self._type, type_args), call.span)
        if isinstance(call.op, GlobalVar):
            return Call(self._copy_of(call.op, type_args), args, span=call.span)
        function = yield self._value(call.op, signature, scope)
        return Call(self._family(signature).apply, [function, *args], span=call.span)
