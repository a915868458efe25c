"""Type inference. It gives typed copies, and leaves its input as it was."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from baton.errors import BatonError, ModelError
from baton.expr.completeness import unmatched_cases
from baton.expr.custom import CustomOp
from baton.expr.data_types import Definitions, TypeData, definition_of, reached_definitions
from baton.expr.kinds import kind_of
from baton.expr.match import Match, Pattern, PatternConstructor, PatternTuple, PatternVar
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
    TypeCall,
    scalar_type,
    walk_type,
)
from baton.expr.unifier import Unifier, field_types, needs_instance, unknowns, with_type_args

_tensor_type = functools.lru_cache(maxsize=1024)(TensorType)
_MOST_CASES_SHOWN = 5


class InferenceError(ModelError):
    """A program is ill-typed. `expr` is the node at fault."""

    expr: Expr | None = None
    reason = ""  # the message without the place


def infer_functions(
    functions: Mapping[str, Function], definitions: Mapping[str, TypeData]
) -> tuple[dict[str, Function], Definitions]:
    """Typed copies of global functions, which may mention each other by name.

    With them come the `definitions`, and those of any other data types that the functions use.
    """
    inference = _Inference(functions, definitions)
    for each in definitions.values():
        inference.check_kind(each)
    copies = inference.solve(functions.values())
    return {name: copies[function] for name, function in functions.items()}, inference.definitions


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
    def __init__(
        self,
        functions: Mapping[str, Function],
        definitions: Mapping[str, TypeData] = {},
        trusting: bool = False,
    ) -> None:
        self.definitions = dict(definitions)
        self._well_kinded: set[Type] = set()
        self._trusting = trusting
        self._functions = functions
        self._unifier = Unifier()
        self._types: dict[Expr, Type] = {}
        self._signatures: dict[Function, FuncType] = {}
        self._type_args: dict[Expr, list[Type]] = {}
        self._copies: dict[Expr, Any] = {}
        self._undecided: list[Call] = []  # whose operators' rules gave no answer

    def solve(self, roots: Iterable[Expr]) -> dict[Expr, Any]:
        """The typed copy of each node that the roots reach."""
        # A global is met after its function, so that a generic one is known before its use.
        order = post_order(Tuple(roots), self._dependencies)[:-1]
        binders: dict[Expr, list[Let | Match]] = {}  # by the value that each binds
        for node in order:
            if isinstance(node, Match) and not self._is_settled(node):
                binders.setdefault(node.data, []).append(node)
            if isinstance(node, Let) and not self._is_settled(node):
                binders.setdefault(node.value, []).append(node)
                # A generic function must be known as one before it calls itself.
                is_generic = isinstance(node.value, Function) and node.value.type_params
                if is_generic and not node.var.type_annotation:
                    self._types[node.var] = self._signature(node.value)
        for node in order:
            if not self._is_settled(node):
                self._attempt(node, self._constrain)
            for binder in binders.get(node, ()):
                self._attempt(binder, self._bind)
            self._unifier.run_rules()
        self._ask_undecided()
        self._default_type_arguments(order)
        # Inside a recursive function, its global is met before it comes in the order.
        for node in sorted(order, key=lambda each: not isinstance(each, GlobalVar)):
            self._copies[node] = node if self._is_settled(node) else self._copy(node)
        return self._copies

    def check_kind(self, type_: Type) -> None:
        if type_ not in self._well_kinded:
            self.definitions |= reached_definitions([type_], self.definitions)
            kind_of(type_, self.definitions)
            self._well_kinded.add(type_)

    def _default_type_arguments(self, order: Sequence[Expr]) -> None:
        """Where nothing says what a list holds, `()` will do, unless that types a parameter."""
        if not any(isinstance(node, Constructor | Match) for node in order):
            return
        resolve = self._unifier.resolve
        functions = (node for node in order if isinstance(node, Function))
        wanted = {resolve(self._type(each)) for function in functions for each in function.params}
        for type_ in list(self._types.values()):
            data_types = (x for x in walk_type(resolve(type_)) if isinstance(x, TypeCall))
            for unknown in {x for each in data_types for x in unknowns(each)} - wanted:
                self._unifier.unify(unknown, TupleType(()))
        self._unifier.run_rules()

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
        if isinstance(node, Constructor):
            self._check_constructor(node)
            return self._types.setdefault(node, node.checked_type)
        if isinstance(node, GlobalVar) and node.name_hint in self._functions:
            return self._types.setdefault(node, self._global_type(node))
        if node not in self._types:
            annotation = node.type_annotation if isinstance(node, Var) else None
            known = node._checked_type_ if self._trusting else annotation
            self._types[node] = known or annotation or IncompleteType()
        return self._types[node]

    def _check_constructor(self, constructor: Constructor) -> None:
        """Types go by name, so one of another module must not pass for this module's."""
        own = definition_of(constructor)
        if (definition := self.definitions.setdefault(own.header.name_hint, own)) is not own:
            known = {each.name_hint: each.checked_type for each in definition.constructors}
            if known.get(name := constructor.name_hint) != constructor.checked_type:
                raise ModelError(f"the constructor {name} is of {own}, not of {definition}")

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

    def _bind(self, binder: Let | Match) -> None:
        if isinstance(binder, Let):
            self._fit(self._type(binder.var), self._type(binder.value))
            return
        for clause in binder.clauses:
            self._bind_pattern(clause.lhs, self._type(binder.data))

    def _bind_pattern(self, pattern: Pattern, type_: Type) -> None:
        fields: list[Type] = [IncompleteType() for _ in pattern.patterns]
        if isinstance(pattern, PatternVar):
            self._unifier.unify(self._type(pattern.var), type_)
        elif isinstance(pattern, PatternTuple):
            self._unifier.unify(type_, TupleType(fields))
        elif isinstance(pattern, PatternConstructor):
            self._check_constructor(pattern.constructor)
            definition = definition_of(pattern.constructor)
            type_args = [IncompleteType() for _ in definition.type_vars]
            self._unifier.unify(type_, definition.header(*type_args))
            fields = field_types(pattern.constructor, type_args)
            if len(fields) != len(pattern.patterns):
                raise ModelError(f"the pattern {pattern} must have {len(fields)} field(s)")
        for part, field in zip(pattern.patterns, fields, strict=True):
            self._bind_pattern(part, field)

    def _instance(self, given: Type, wanted: Type) -> Type:
        """A generic function may stand where a plain one is wanted."""
        if isinstance(given, TensorType):
            return given
        if needs_instance(generic := self._unifier.resolve(given), self._unifier.resolve(wanted)):
            return with_type_args(generic, [IncompleteType() for _ in generic.type_params])
        return given

    def _fit(self, wanted: Type, given: Type) -> None:
        self._unifier.unify(wanted, self._instance(given, wanted))

    def _join(self, node: Expr, branches: Sequence[Expr]) -> None:
        """Give `node` a type that covers those of all its branches."""
        types = [self._type(each) for each in branches]
        instances = (functools.reduce(self._instance, types, each) for each in types)
        unknown: Type = IncompleteType()
        self._give(node, functools.reduce(self._unifier.unify, instances, unknown))

    def _constrain(self, node: Expr) -> None:
        unify, type_of = self._unifier.unify, self._type
        match node:
            case Call() if isinstance(node.op, Op):
                self._constrain_operator(node)
            case Call():
                self._constrain_call(node)
            case Var() | Constructor():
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
                self._fit(self._signature(node).ret_type, type_of(node.body))
                self._give(node, self._signature(node))
            case Let():
                self._give(node, type_of(node.body))
            case If():
                unify(scalar_type("bool"), type_of(node.cond))
                self._join(node, [node.true_branch, node.false_branch])
            case Match():
                self._check_complete(node)
                self._join(node, node.bodies)
            case RefCreate():
                self._give(node, RefType(type_of(node.value)))
            case RefRead():
                unify(RefType(type_of(node)), type_of(node.ref))
            case RefWrite():
                unify(type_of(node.ref), RefType(type_of(node.value)))
                self._give(node, TupleType(()))

    def _check_complete(self, match: Match) -> None:
        cases = unmatched_cases(match, self.definitions) if match.complete else ()
        if shown := list(itertools.islice(cases, _MOST_CASES_SHOWN)):
            listed = "; ".join(map(repr, shown))
            raise ModelError(f"the match does not handle the following cases: {listed}")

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
        is_custom = isinstance(call.op, CustomOp)
        if any(is_unknown) and isinstance(operands[0], TensorType) and not is_custom:
            for position, deduced in deduce_operands(call, operands[0]).items():
                if is_unknown[position]:
                    operands[position] = self._unifier.unify(operands[position], deduced)
        pending = (
            x for each in operands if not isinstance(each, TensorType) for x in unknowns(each)
        )
        if (unknown := next(pending, None)) is not None:
            self._wait(call, unknown)
            return
        self._type_args[call] = operands
        if not is_custom:
            self._give(call, result_type(call, operands))
        elif (result := call.op.result_type(operands, call.attrs)) is not None:
            self._give(call, result)
        else:
            self._type(call)
            self._undecided.append(call)

    def _ask_undecided(self) -> None:
        """Asks users' rules again, for as long as that gets an answer from any."""
        asked: list[Call] = []
        while self._undecided != asked:
            asked, self._undecided = self._undecided, []
            for call in asked:
                self._attempt(call, self._constrain)
                self._unifier.run_rules()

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
            self._fit(parameter, argument)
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
        if isinstance(type_, TensorType):
            return type_
        if any(unknowns(type_)):
            raise self._error(node, f"cannot infer the whole of the type {type_}; annotate it")
        self._attempt(node, lambda _: self.check_kind(type_))
        return type_

    def _copy(self, node: Expr) -> Expr:
        type_ = self._known(node, self._types[node])
        if isinstance(node, GlobalVar | Constructor):
            return typed(node, type_)
        children = [self._copies[child] for child in node.children]
        type_args = [self._known(node, each) for each in self._type_args.get(node, ())]
        # A pass may give a call its type, and leave out its type arguments.
        lacks_type_args = isinstance(node, Call) and len(node.type_args) < len(type_args)
        is_typed = node._checked_type_ == type_ and not lacks_type_args
        if is_typed and all(map(operator.is_, children, node.children)):
            return node
        copy: Expr
        if isinstance(node, Var):
            copy = Var(node.vid, type_, node.span)
        elif isinstance(node, Call):
            copy = Call(children[0], children[1:], node.attrs, type_args, node.span)
        elif isinstance(node, Function) and isinstance(type_, FuncType):
            *params, body = children
            copy = Function(params, body, type_.ret_type, node.type_params, node.attrs, node.span)
        else:
            copy = node.rebuild(children)
        return typed(copy, type_)
