"""Differentiates the whole language: branches, closures, refs, data types and recursion.

Each tensor is paired with a ref that holds its gradient. One more ref, the tape, holds a function
that runs every backward step so far; each operator replaces it by its own step, which ends by
calling the one before.
"""

from collections import Counter
from collections.abc import Callable, Mapping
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
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
)
from baton.expr.operators import operator_name
from baton.expr.types import FuncType, RefType, TensorType, TupleType, Type
from baton.expr.variables import free_vars
from baton.ir.module import ENTRY
from baton.passes.gradient import checkpoints
from baton.passes.gradient.backward import (
    Path,
    assemble,
    contributions,
    leaf,
    leaves,
    result_type,
    rule_of,
)
from baton.passes.gradient.rules.registry import op
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.effects import impure_nodes
from baton.passes.language.functions import (
    add_twins,
    eta_expanded,
    is_data,
    normalized,
    typed_function,
    with_called_constructors,
    with_other_results,
)
from baton.passes.language.lets import Bindings, Lets, unchain
from baton.support.recursion import Recursive, run_recursive

_UNIT = TupleType(())


@register_expr_pass("relay-gradient")
def differentiate_main(module: IRModule) -> IRModule:
    """Turn `main`, a `fn (X...) -> R`, into `fn (X...) -> (R, (X...))`, by way of refs."""
    result = module.clone()
    gradient = higher_order_gradient(typed_function(module[ENTRY], module, "gradient"), result)
    return result.with_function(ENTRY, gradient)


def higher_order_gradient(function: Function, module: IRModule | None) -> Function:
    """Each global function `@f` that `function` reaches gains a twin `@f_grad` in `module`."""
    result_type(function)
    functions = {key.name_hint: each for key, each in (module or IRModule()).functions.items()}

    def convert(original: Function, twins: Mapping[str, GlobalVar]) -> Function:
        return _Converter(original, twins, functions).twin()

    return _Converter(function, add_twins(module, "_grad", function, convert), functions).entry()


def _paired_type(type_: Type) -> Type:
    if isinstance(type_, TensorType):
        return TupleType([type_, RefType(type_)])
    return type_.with_parts([_paired_type(part) for part in type_.parts])


def _paired(value: Expr, type_: Type, lets: Lets) -> Expr:
    """`value`, with a gradient of zeros for each of its tensors."""

    def pair(path: Path, _: Type) -> Expr:
        return Tuple([leaf(value, path), RefCreate(op.zeros_like(leaf(value, path)))])

    return lets.bind(assemble(type_, pair))


def _value(pairs: Expr, type_: Type) -> Expr:
    return assemble(type_, lambda path, _: leaf(pairs, (*path, 0)))


def _cell(pairs: Expr, path: Path) -> Expr:
    return leaf(pairs, (*path, 1))


def _accumulate(pairs: Expr, path: Path, contribution: Expr, lets: Lets) -> None:
    lets.bind(RefWrite(_cell(pairs, path), RefRead(_cell(pairs, path)) + contribution))


def _empty_tape() -> Function:
    return Function([], Tuple(()), _UNIT)


class _Converter:
    def __init__(
        self, function: Function, twins: Mapping[str, GlobalVar], functions: Mapping[str, Function]
    ) -> None:
        self._function = normalized(with_called_constructors(function, TensorType, "gradient"))
        self._twins = twins
        self._tape = Var("tape", RefType(FuncType([], _UNIT)))
        self._new: dict[Expr, Expr] = {}
        self._kept = checkpoints.named_outside_checkpoints(function)
        self._uses: Counter[Expr] = checkpoints.count_uses(self._function)
        has_checkpoints = any(map(checkpoints.is_checkpoint, self._uses))
        self._impure = impure_nodes({**functions, "": self._function}) if has_checkpoints else set()

    def entry(self) -> Function:
        function, lets = self._function, Lets()
        lets.bindings.append((self._tape, RefCreate(_empty_tape())))
        for each in (*function.params, *free_vars(function)):
            self._new[each] = _paired(each, each.checked_type, lets)
        result = run_recursive(self._block(function.body, lets))
        for path, _ in leaves(function.ret_type)[:1]:
            lets.bind(RefWrite(_cell(result, path), op.ones_like(leaf(result, (*path, 0)))))
        lets.bind(Call(RefRead(self._tape), []))

        def gradient(param: Var) -> Expr:
            return assemble(
                param.checked_type, lambda path, _: RefRead(_cell(self._new[param], path))
            )

        whole = Tuple([_value(result, function.ret_type), Tuple(map(gradient, function.params))])
        attrs = with_other_results(function.attrs)
        return Function(function.params, lets.ending_in(whole), result_type(function), None, attrs)

    def twin(self) -> Function:
        """A global function cannot capture the tape, so it takes it as its last parameter."""
        plain = run_recursive(self._closure(self._function))
        return plain.rebuild([*plain.params, self._tape, plain.body])

    def _declare(self, variable: Var) -> Var:
        self._new[variable] = new = Var(variable.name_hint, _paired_type(variable.checked_type))
        return new

    def _atom(self, atom: Expr) -> Expr:
        if isinstance(atom, Constructor):
            return atom
        if not isinstance(atom, GlobalVar):
            return self._new[atom]
        type_: Any = _paired_type(atom.checked_type)
        return eta_expanded(self._twins[atom.name_hint], type_, [self._tape])

    def _closure(self, function: Function) -> Recursive[Function]:
        params = [self._declare(each) for each in function.params]
        body = yield self._scope(function.body)
        return Function(params, body, _paired_type(function.ret_type), function.type_params)

    def _scope(self, block: Expr) -> Recursive[Expr]:
        lets = Lets()
        return lets.ending_in((yield self._block(block, lets)))

    def _block(self, block: Expr, lets: Lets) -> Recursive[Expr]:
        bindings, result = unchain(block)
        regions = checkpoints.regions(bindings, self._uses, self._impure, self._kept)
        delayed = {variable for region in regions.values() for variable, _ in region}
        for variable, value in bindings:
            if variable in regions:
                self._new[variable] = yield self._checkpoint(
                    value.children[1], regions[variable], lets
                )
            elif variable not in delayed:
                yield self._bind(variable, value, lets)
        return self._atom(result)

    def _bind(self, variable: Var, node: Expr, lets: Lets) -> Recursive[None]:
        new = self._declare(variable)
        match node:
            case Var() | GlobalVar():
                value = self._atom(node)
            case Constant():
                value = _paired(lets.bind(node), node.checked_type, lets)
            case Function():
                value = yield self._closure(node)
            case If():
                branches = (
                    (yield self._scope(node.true_branch)),
                    (yield self._scope(node.false_branch)),
                )
                value = If(TupleGetItem(self._atom(node.cond), 0), *branches)
            case Match():
                variables, bodies = [self._declare(each) for each in node.variables], []
                for body in node.bodies:
                    bodies.append((yield self._scope(body)))
                value = node.rebuild([self._atom(node.data), *variables, *bodies])
            case Call(op=Op()):
                value = self._operate(node, lets)
            case Call():
                args, types = [*map(self._atom, node.args)], map(_paired_type, node.type_args)
                if isinstance(node.op, GlobalVar):
                    value = Call(self._twins[node.op.name_hint], [*args, self._tape], None, types)
                else:
                    value = Call(self._atom(node.op), args, None, types)
            case _:
                value = node.rebuild([self._atom(each) for each in node.children])
        lets.bindings.append((new, value))

    def _operate(self, call: Call, lets: Lets) -> Expr:
        rule_of(call)
        args, type_ = [self._atom(each) for each in call.args], call.checked_type
        operands = [
            lets.bind(_value(x, t), "x", t) for x, t in zip(args, call.type_args, strict=True)
        ]
        value = lets.bind(call.rebuild([call.op, *operands]), "x", type_)
        result, step = _paired(value, type_, lets), Lets()
        g = assemble(type_, lambda path, t: step.bind(RefRead(_cell(result, path)), "g", t))
        if found := contributions(call, operands, value, g, step):
            for position, path, contribution in found:
                _accumulate(args[position], path, contribution, step)
            self._record(step, lets.bind(RefRead(self._tape), "previous"), lets)
        return result

    def _record(self, step: Lets, previous: Expr, lets: Lets) -> None:
        lets.bind(RefWrite(self._tape, Function([], step.ending_in(Call(previous, [])), _UNIT)))

    def _checkpoint(self, operand: Expr, region: Bindings, lets: Lets) -> Recursive[Expr]:
        """Run `region` and drop what it records. The backward step runs it again, and its steps."""
        type_, step = operand.checked_type, Lets()
        previous = lets.bind(RefRead(self._tape), "previous") if is_data(type_) else None
        for binding in region:
            yield self._bind(*binding, lets)
        if previous is None:
            return self._atom(operand)
        result = _paired(lets.bind(_value(self._atom(operand), type_)), type_, lets)

        step.bind(RefWrite(self._tape, _empty_tape()))
        for binding in region:
            yield self._bind(*binding, step)
        again, is_new = self._atom(operand), _new_tensors(operand, dict(region))
        for path, _ in (each for each in leaves(type_) if each[1].dtype != "bool"):
            if is_new(path):
                step.bind(RefWrite(_cell(again, path), RefRead(_cell(result, path))))
            else:
                _accumulate(again, path, RefRead(_cell(result, path)), step)
        step.bind(Call(RefRead(self._tape), []))
        self._record(step, previous, lets)
        return result


def _new_tensors(whole: Expr, values: dict[Any, Expr]) -> Callable[[Path], bool]:
    """A test for the tensors of `whole` that operators in `values` give. Each passes only once."""

    def is_new(path: Path) -> bool:
        source = whole
        for index in path:
            if not isinstance(fields := values.get(source), Tuple):
                return False
            source = fields[index]
        return operator_name(values.pop(source, source)) is not None

    return is_new
