"""Runs each global function with unknown parameters, and emits what it cannot do now.

Every constant, tuple, closure, call and ref operation gets a let, in the order of execution.
Operators with known operands are computed, known functions are inlined, and a read of a known cell
gives what was stored. A match takes the clause that certainly fits, or else stays whole.
What cells hold is forgotten after an unknown call, write, branch or match.
Nothing is deleted, so `relay-dead-code-elimination{inline-once}` should follow.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from baton.errors import BatonError, UnsupportedError
from baton.expr.match import Match, Pattern, PatternVar
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    If,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
    is_primitive,
)
from baton.expr.operator_types import apply_operator
from baton.expr.traversal import post_order, rewrite
from baton.expr.types import TupleType, Type
from baton.expr.unifier import type_arguments
from baton.expr.variables import bound_vars, free_vars
from baton.ir.interpreter import Interpreter
from baton.ir.module import ENTRY
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import is_data, normalized
from baton.passes.language.lets import Lets, unchain
from baton.passes.language.partial_values import (
    Cell,
    Closure,
    Constructed,
    Frame,
    Unfolding,
    Value,
    fits,
    unfold,
)
from baton.runtime.ndarray import NDArray
from baton.support.recursion import Recursive, run_recursive


class TooLongError(UnsupportedError):
    """Partial evaluation has emitted more lets than it was allowed."""


@register_expr_pass("relay-partial-evaluate")
def partially_evaluate(module: IRModule) -> IRModule:
    """Do at compile time all that does not depend on the parameters."""
    module.update(evaluated_functions(module))
    return module


def evaluated_functions(module: IRModule, most_lets: float = math.inf) -> dict[str, Function]:
    functions = {
        key.name_hint: normalized(each, keep=_is_kernel)
        for key, each in module.typed().functions.items()
        if not is_primitive(each) and "Compiler" not in each.attrs
    }
    return {name: _Evaluator(functions, most_lets).run(name) for name in functions}


def _is_kernel(function: Function) -> bool:
    """Whether a `Primitive` function can be treated as an operator."""
    is_plain = not any(
        isinstance(node, GlobalVar | RefCreate | Constructor)
        or (isinstance(node, Op) and node.get_attr("TOpIsStateful"))
        for node in post_order(function)
    )
    return is_plain and is_data(TupleType(function.checked_type.parts)) and not free_vars(function)


class _Evaluator:
    """Only the closures that the emitted program may call get their bodies evaluated.

    A gradient is a chain of closures that each call the one before, so evaluating them all would
    take quadratic time. The others are emitted as they were written.
    """

    def __init__(self, functions: dict[str, Function], most_lets: float) -> None:
        self._functions = functions
        self._most_lets = most_lets
        self._clock = itertools.count()
        self._lets = Lets()
        self._store: dict[Cell, Value] = {}
        self._uncalled: set[Closure] = set()
        self._closures: list[Closure] = []
        self._escaped: list[Value] = []

    def run(self, name: str) -> Function:
        itself = self._find(GlobalVar(name), Frame())
        root = run_recursive(self._specialize(itself))
        bodies: dict[Any, Expr] = {}
        while self._escaped:
            value: Any = self._escaped.pop()
            bodies[value.known.hole] = run_recursive(self._specialize(value))
        bodies |= {
            each.hole: _as_written(each) for each in self._closures if each.hole not in bodies
        }
        new: dict[Expr, Any] = {}
        for node in post_order(root, lambda x: [bodies[x]] if x in bodies else x.children):
            children = [new[child] for child in node.children]
            new[node] = new[bodies[node]] if node in bodies else node.with_children(children)
        return new[root]

    def _specialize(self, value: Value) -> Recursive[Function]:
        assert isinstance(value.known, Closure)
        function, outer = value.known.function, value.known.frame
        params = [Var(x.name_hint, outer.concrete(x.checked_type), x.span) for x in function.params]
        args = list(map(Value, params))
        unfolding = unfold(outer.unfolding, function, [value, *args]) or outer.unfolding
        # The function's own type parameters stay, whatever an outer call of it bound them to.
        frame = _enter(value.known, args, function.type_params, unfolding)
        self._uncalled = set()
        body = yield self._emitted(function.body, frame, {})
        result = frame.concrete(function.ret_type)
        return Function(params, body, result, function.type_params, function.attrs, function.span)

    def _emitted(self, block: Expr, frame: Frame, store: dict[Cell, Value]) -> Recursive[Expr]:
        """A block that stays a block. Afterwards nothing is known of any cell."""
        outer, self._lets, self._store = self._lets, Lets(), store
        result = self._escape((yield self._block(block, frame)))
        lets, self._lets, self._store = self._lets, outer, {}
        return lets.ending_in(result)

    def _emit(self, value: Expr, name: str, known: Any = None) -> Value:
        if (time := next(self._clock)) > self._most_lets:
            raise TooLongError("the program grows too long when its calls are unfolded")
        return Value(self._lets.bind(value, name), known, math.inf if known is None else time)

    def _escape(self, value: Value) -> Expr:
        """The name of a value that goes where we cannot follow it."""
        pending = [value]
        while pending:
            if (each := pending.pop()).has_escaped:
                continue
            each.has_escaped = True
            if isinstance(each.known, tuple):
                pending += each.known
            elif isinstance(each.known, Constructed):
                pending += each.known.fields
            elif isinstance(each.known, Cell):
                each.known.has_escaped = True
                pending += each.known.ever_held
            elif isinstance(each.known, Closure) and each.known.hole is not None:
                self._escaped.append(each)
        return value.atom

    def _find(self, atom: Expr, frame: Frame) -> Value:
        if isinstance(atom, GlobalVar) and atom.name_hint in self._functions:
            return Value(atom, Closure(self._functions[atom.name_hint], Frame()), time=-1)
        return frame.find(atom) or Value(atom)

    def _block(self, block: Expr, frame: Frame) -> Recursive[Value]:
        bindings, result = unchain(block)
        for variable, value in bindings:
            if isinstance(value, If):
                found = yield self._branch(value, frame, variable.name_hint)
            elif isinstance(value, Match):
                found = yield self._match(value, frame, variable.name_hint)
            elif isinstance(value, Call) and not isinstance(value.op, Op):
                found = yield self._call(value, frame, variable.name_hint)
            else:
                found = self._step(value, frame, variable.name_hint)
            frame.values[variable] = found
        return self._find(result, frame)

    def _step(self, node: Expr, frame: Frame, name: str) -> Value:
        if isinstance(node, Var | GlobalVar | Constructor):
            return self._find(node, frame)
        if isinstance(node, Function):
            return self._close(node, frame, name)
        operands = [self._find(child, frame) for child in node.children]
        match node, [each.known for each in operands]:
            case Constant(), _:
                return self._emit(node, name, np.asarray(node.data))
            case Call(), _:
                return self._operate(node, node.op, operands[1:], name)
            case Tuple(), _:
                return self._emit(Tuple(each.atom for each in operands), name, tuple(operands))
            case TupleGetItem(), [tuple() as fields]:
                return fields[node.index]
            case RefCreate(), _:
                cell = Cell(operands)
                self._store[cell] = operands[0]
                return self._emit(node.rebuild([operands[0].atom]), name, cell)
            case RefRead(), [Cell() as cell] if cell in self._store:
                return self._store[cell]
            case RefWrite(), [Cell() as cell, _]:
                self._store[cell] = operands[1]
                cell.ever_held.append(operands[1])
                if cell.has_escaped:
                    self._escape(operands[1])
                return self._emit(node.rebuild([each.atom for each in operands]), name)
            case RefWrite(), _:
                self._store = {}
        return self._emit(node.rebuild(list(map(self._escape, operands))), name)

    def _close(self, function: Function, frame: Frame, name: str) -> Value:
        if is_primitive(function):
            return self._emit(function, name, Closure(function, frame))
        closure = Closure(function, frame, hole := Var(name))
        self._closures.append(closure)
        self._uncalled.add(closure)
        return self._emit(hole, name, closure)

    def _operate(self, call: Call, callee: Expr, args: list[Value], name: str) -> Value:
        data = [each.data() for each in args]
        is_stateful = isinstance(callee, Op) and callee.get_attr("TOpIsStateful")
        if not is_stateful and all(each is not None for each in data):
            try:
                return self._constant(_compute(call, callee, data), name)
            except BatonError:
                pass  # It may be on a path that is never taken.
        return self._emit(Call(callee, map(self._escape, args), call.attrs, None, call.span), name)

    def _constant(self, data: Any, name: str) -> Value:
        if not isinstance(data, tuple):
            data = np.array(data, order="C")
            return self._emit(Constant(NDArray(data)), name, data)
        fields = tuple(self._constant(each, name) for each in data)
        return self._emit(Tuple(each.atom for each in fields), name, fields)

    def _branch(self, node: If, frame: Frame, name: str) -> Recursive[Value]:
        condition = self._find(node.cond, frame)
        if condition.known is not None:
            taken = node.true_branch if condition.known else node.false_branch
            return (yield self._block(taken, frame))
        branches = yield self._alternatives([node.true_branch, node.false_branch], frame)
        return self._emit(node.rebuild([condition.atom, *branches]), name)

    def _match(self, node: Match, frame: Frame, name: str) -> Recursive[Value]:
        data = self._find(node.data, frame)
        for clause in node.clauses:
            if (is_taken := fits(clause.lhs, data)) is None:
                break
            if is_taken:
                self._bind(clause.lhs, data, frame)
                return (yield self._block(clause.rhs, frame))
        variables = [Var(x.name_hint, frame.concrete(x.checked_type)) for x in node.variables]
        frame.values.update(zip(node.variables, map(Value, variables), strict=True))
        atom, bodies = self._escape(data), (yield self._alternatives(node.bodies, frame))
        return self._emit(node.rebuild([atom, *variables, *bodies]), name)

    def _bind(self, pattern: Pattern, value: Value, frame: Frame) -> None:
        if isinstance(pattern, PatternVar):
            frame.values[pattern.var] = value
        fields = value.known.fields if isinstance(value.known, Constructed) else value.known
        for index, part in enumerate(pattern.patterns):
            if isinstance(fields, tuple):
                self._bind(part, fields[index], frame)
            else:
                self._bind(part, self._emit(TupleGetItem(value.atom, index), "item"), frame)

    def _alternatives(self, blocks: Iterable[Expr], frame: Frame) -> Recursive[list[Expr]]:
        """Blocks of which one is chosen at run time."""
        store, uncalled, branches = self._store, self._uncalled, []
        left = set(uncalled)
        for branch in blocks:
            self._uncalled = set(uncalled)
            branches.append((yield self._emitted(branch, frame, dict(store))))
            left &= self._uncalled
        self._uncalled = left
        return branches

    def _call(self, call: Call, frame: Frame, name: str) -> Recursive[Value]:
        callee, *args = (self._find(child, frame) for child in call.children)
        types = [frame.concrete(each) for each in call.type_args]
        if isinstance(constructor := callee.atom, Constructor):
            types = types or type_arguments(
                constructor.checked_type, frame.concrete(call.op.checked_type)
            )
            built = Call(constructor, [each.atom for each in args], None, types, call.span)
            return self._emit(built, name, Constructed(constructor, tuple(args)))
        if isinstance(closure := callee.known, Closure):
            if is_primitive(closure.function):
                return self._operate(call, closure.function, args, name)
            if closure.function.type_params and not types:  # It was passed for a plain function.
                generic = closure.frame.concrete(closure.function.checked_type)
                types = type_arguments(generic, frame.concrete(call.op.checked_type))
            # In continuation-passing style no call ever ends. So the first call of a closure is
            # judged by the calls that led to its creation, which still makes unfolding finite.
            states = [closure.frame.unfolding] * (closure in self._uncalled) + [frame.unfolding]
            self._uncalled.discard(closure)
            for state in states:
                if inside := unfold(state, closure.function, [callee, *args]):
                    inner = _enter(closure, args, types, inside)
                    return (yield self._block(closure.function.body, inner))
        self._store = {}
        head, *atoms = map(self._escape, (callee, *args))
        return self._emit(Call(head, atoms, call.attrs, types, call.span), name)


def _enter(
    closure: Closure, args: Sequence[Value], type_args: Iterable[Type], unfolding: Unfolding
) -> Frame:
    function, outer = closure.function, closure.frame
    types = outer.types | dict(zip(function.type_params, type_args, strict=True))
    return Frame(outer, unfolding, types, dict(zip(function.params, args, strict=True)))


def _compute(call: Call, callee: Any, operands: list[Any]) -> Any:
    if isinstance(callee, Op):
        return apply_operator(call, operands)
    return Interpreter(IRModule({ENTRY: callee}).to_mlir()).call(ENTRY, operands)[0]


def _as_written(closure: Closure) -> Expr:
    """A copy of the function in the terms of the emitted program."""
    frame, own = closure.frame, set(bound_vars(closure.function))

    def translate(old: Expr, new: Any) -> Expr:
        if isinstance(old, Var):
            value = None if old in own else frame.find(old)
            return value.atom if value else Var(old.name_hint, frame.concrete(old.checked_type))
        if isinstance(old, Function):
            result = frame.concrete(old.ret_type)
            return Function(new.params, new.body, result, old.type_params, old.attrs, old.span)
        if isinstance(old, Call):
            return Call(new.op, new.args, old.attrs, map(frame.concrete, old.type_args), old.span)
        return new

    return rewrite(closure.function, translate)
