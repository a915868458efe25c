"""Type inference. It gives typed copies, and leaves its input as it was."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from baton.errors import BatonError, ModelError
from baton.expr.nodes import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
    typed,
)
from baton.expr.operator_types import deduce_operands, result_type
from baton.expr.printer import describe
from baton.expr.traversal import post_order
from baton.expr.types import (
    FuncType,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    scalar_type,
)
from baton.expr.unifier import Unifier, needs_instance, unknowns, with_type_args

_tensor_type = functools.lru_cache(maxsize=1024)(TensorType)


class InferenceError(ModelError):
    """A program is ill-typed. `expr` is the node at fault."""

    expr: Expr | None = None
    reason = ""  # the message without the place


def infer_functions(functions: Mapping[str, Function]) -> dict[str, Function]:
    """Typed copies of global functions, which may mention each other by name."""
    copies = _Inference(functions).solve(functions.values())
    return {name: copies[function] for name, function in functions.items()}


def infer_expression(expr: Expr, functions: Mapping[str, Function] | None = None) -> Any:
    """A typed copy of `expr`, which may have free variables and may mention `functions`."""
    return _Inference(functions or {}).solve([expr])[expr]


def infer_new_nodes(expr: Expr) -> Any:
    """Like `infer_expression`, but it takes the types that nodes have already on trust."""
    return _Inference({}, trusting=True).solve([expr])[expr]


def infer_types(functions: Mapping[str, Function]) -> dict[Expr, Type | None]:
    """The type of each node of global functions."""
    copies = _Inference(functions).solve(functions.values())
    return {node: copy._checked_type_ for node, copy in copies.items()}


class _Inference:
    def __init__(self, functions: Mapping[str, Function], trusting: bool = False) -> None:
        self._trusting = trusting
        self._functions = functions
        self._unifier = Unifier()
        self._types: dict[Expr, Type] = {}
        self._signatures: dict[Function, FuncType] = {}
        self._type_args: dict[Expr, list[Type]] = {}
        self._copies: dict[Expr, Any] = {}

    def solve(self, roots: Iterable[Expr]) -> dict[Expr, Any]:
        """The typed copy of each node that the roots reach."""
        # A global is met after its function, so that a generic one is known before its use.
        order = post_order(Tuple(roots), self._dependencies)[:-1]
        lets: dict[Expr, list[Let]] = {}
        for node in order:
            if isinstance(node, Let) and not self._is_settled(node):
                lets.setdefault(node.value, []).append(node)
                # A generic function must be known as one before it calls itself.
                is_generic = isinstance(node.value, Function) and node.value.type_params
                if is_generic and not node.var.type_annotation:
                    self._types[node.var] = self._signature(node.value)
        for node in order:
            if not self._is_settled(node):
                self._attempt(node, self._constrain)
            for let in lets.get(node, ()):
                self._attempt(let, self._bind)
            self._unifier.run_rules()
        # Inside a recursive function, its global is met before it comes in the order.
        for node in sorted(order, key=lambda each: not isinstance(each, GlobalVar)):
            self._copies[node] = node if self._is_settled(node) else self._copy(node)
        return self._copies

    def _is_settled(self, node: Expr) -> bool:
        return isinstance(node, Op) or (self._trusting and node._checked_type_ is not None)

    def _dependencies(self, node: Expr) -> Iterable[Expr]:
        if self._is_settled(node):
            return ()
        if isinstance(node, GlobalVar) and node.name_hint in self._functions:
            return [self._functions[node.name_hint]]
        return node.children

    def _attempt(self, node: Expr, rule: Callable[[Any], None]) -> None:
        try:
            rule(node)
        except BatonError as error:
            raise self._error(node, str(error)) from None

    def _error(self, node: Expr, reason: str) -> InferenceError:
        def type_of(expr: Expr) -> Type | None:
            return self._unifier.resolve(self._types[expr]) if expr in self._types else None

        place = f"{node.span}: " if node.span else ""
        error = InferenceError(f"{place}{reason}\n  in {describe(node, type_of)}")
        error.expr, error.reason = node, reason
        return error

    def _type(self, node: Expr) -> Type:
        if isinstance(node, Op):
            raise ModelError(f"the operator {node.name} can only be called")
        if isinstance(node, GlobalVar) and node.name_hint in self._functions:
            return self._types.setdefault(node, self._global_type(node))
        if node not in self._types:
            annotation = node.type_annotation if isinstance(node, Var) else None
            known = node._checked_type_ if self._trusting else annotation
            self._types[node] = known or annotation or IncompleteType()
        return self._types[node]

    def _signature(self, function: Function) -> FuncType:
        if function not in self._signatures:
            params, result = map(self._type, function.params), function.ret_type or IncompleteType()
            self._signatures[function] = FuncType(params, result, function.type_params)
        return self._signatures[function]

    def _give(self, node: Expr, type_: Type) -> None:
        if node in self._types:
            self._unifier.unify(self._types[node], type_)
        else:
            self._types[node] = type_

    def _wait(self, node: Expr, unknown: Type) -> None:
        self._type(node)
        self._unifier.retry_after(unknown, lambda: self._attempt(node, self._constrain))

    def _bind(self, let: Let) -> None:
        self._unifier.unify(self._type(let.var), self._type(let.value))

    def _constrain(self, node: Expr) -> None:
        unify, type_of = self._unifier.unify, self._type
        match node:
            case Call() if isinstance(node.op, Op):
                self._constrain_operator(node)
            case Call():
                self._constrain_call(node)
            case Var():
                type_of(node)
            case GlobalVar():
                self._give(node, self._global_type(node))
            case Constant():
                self._give(node, _tensor_type(node.data.shape, node.data.dtype))
            case Tuple():
                self._give(node, TupleType(map(type_of, node.fields)))
            case TupleGetItem():
                self._constrain_item(node)
            case Function():
                unify(self._signature(node).ret_type, type_of(node.body))
                self._give(node, self._signature(node))
            case Let():
                self._give(node, type_of(node.body))
            case If():
                unify(scalar_type("bool"), type_of(node.cond))
                self._give(node, unify(type_of(node.true_branch), type_of(node.false_branch)))
            case RefCreate():
                self._give(node, RefType(type_of(node.value)))
            case RefRead():
                unify(RefType(type_of(node)), type_of(node.ref))
            case RefWrite():
                unify(type_of(node.ref), RefType(type_of(node.value)))
                self._give(node, TupleType(()))

    def _global_type(self, node: GlobalVar) -> Type:
        if node.name_hint in self._functions:
            return self._signature(self._functions[node.name_hint])
        # A lone expression relies on what an earlier inference found.
        if self._functions or node._checked_type_ is None:
            raise ModelError(f"there is no function @{node.name_hint}")
        return node._checked_type_

    def _constrain_operator(self, call: Call) -> None:
        operands = [self._unifier.resolve(self._type(arg)) for arg in call.args]
        is_unknown = [isinstance(each, IncompleteType) for each in operands]
        if any(is_unknown) and isinstance(operands[0], TensorType):
            for position, deduced in deduce_operands(call, operands[0]).items():
                if is_unknown[position]:
                    operands[position] = self._unifier.unify(operands[position], deduced)
        pending = (
            x for each in operands if not isinstance(each, TensorType) for x in unknowns(each)
        )
        if (unknown := next(pending, None)) is not None:
            self._wait(call, unknown)
        else:
            self._type_args[call] = operands
            self._give(call, result_type(call, operands))

    def _constrain_call(self, call: Call) -> None:
        callee = self._unifier.resolve(self._type(call.op))
        arguments = [self._type(arg) for arg in call.args]
        if isinstance(callee, IncompleteType):
            self._unifier.unify(callee, FuncType(arguments, self._type(call)))
            return
        if not isinstance(callee, FuncType):
            raise ModelError(f"a value of the type {callee} cannot be called")
        if len(arguments) != len(callee.arg_types):
            wanted = len(callee.arg_types)
            raise ModelError(f"the function takes {wanted} arguments, but gets {len(arguments)}")
        if len(call.type_args) > len(callee.type_params):
            raise ModelError(f"the function takes {len(callee.type_params)} type arguments")
        missing = [IncompleteType() for _ in callee.type_params[len(call.type_args) :]]
        self._type_args[call] = [*call.type_args, *missing]
        *parameters, result = with_type_args(callee, self._type_args[call]).parts
        for parameter, argument in zip(parameters, arguments, strict=True):
            resolve = self._unifier.resolve
            if needs_instance(given := resolve(argument), resolve(parameter)):
                argument = with_type_args(given, [IncompleteType() for _ in given.type_params])
            self._unifier.unify(parameter, argument)
        self._give(call, result)

    def _constrain_item(self, item: TupleGetItem) -> None:
        whole = self._unifier.resolve(self._type(item.tuple_value))
        if isinstance(whole, IncompleteType):
            self._wait(item, whole)
        elif isinstance(whole, TupleType) and 0 <= item.index < len(whole.fields):
            self._give(item, whole.fields[item.index])
        else:
            raise ModelError(f"a value of the type {whole} has no item {item.index}")

    def _known(self, node: Expr, type_: Type) -> Type:
        type_ = self._unifier.resolve(type_)
        if not isinstance(type_, TensorType) and any(unknowns(type_)):
            raise self._error(node, f"cannot infer the whole of the type {type_}; annotate it")
        return type_

    def _copy(self, node: Expr) -> Expr:
        type_ = self._known(node, self._types[node])
        if isinstance(node, GlobalVar):
            return typed(node, type_)
        children = [self._copies[child] for child in node.children]
        if node._checked_type_ == type_ and all(map(operator.is_, children, node.children)):
            return node
        copy: Expr
        if isinstance(node, Var):
            copy = Var(node.vid, type_, node.span)
        elif isinstance(node, Call):
            type_args = [self._known(node, each) for each in self._type_args.get(node, ())]
            copy = Call(children[0], children[1:], node.attrs, type_args, node.span)
        elif isinstance(node, Function) and isinstance(type_, FuncType):
            *params, body = children
            copy = Function(params, body, type_.ret_type, node.type_params, node.attrs, node.span)
        else:
            copy = node.rebuild(children)
        return typed(copy, type_)
