"""What both modes of differentiation share: the use of an operator's rule."""

from collections.abc import Callable, Sequence
from typing import Any

import baton.passes.gradient.rules  # noqa: F401
from baton.errors import ModelError, UnsupportedError
from baton.expr.nodes import Call, Expr, Function, Tuple, TupleGetItem, TupleWrapper, typed
from baton.expr.operators import call_operator
from baton.expr.traversal import rewrite
from baton.expr.types import TensorType, TupleType, Type
from baton.passes.gradient.rules.registry import GRADIENT
from baton.passes.language.functions import is_data
from baton.passes.language.lets import Lets, unchain
from baton.passes.language.normal_forms import a_normal_form

type Path = tuple[int, ...]
"""Leads to a tensor in nested tuples."""


def leaves(type_: Type, path: Path = ()) -> list[tuple[Path, TensorType]]:
    """The tensors of a value, depth first."""
    if isinstance(type_, TupleType):
        return [
            x for index, field in enumerate(type_.fields) for x in leaves(field, (*path, index))
        ]
    return [(path, type_)] if isinstance(type_, TensorType) else []


def leaf(value: Any, path: Path) -> Any:
    for index in path:
        value = value[index] if isinstance(value, tuple | Tuple) else TupleGetItem(value, index)
    return value


def assemble(type_: Type, make: Callable[[Path, Type], Expr], path: Path = ()) -> Expr:
    """Nested tuples of the type `type_`, with what `make` gives for each tensor."""
    if not isinstance(type_, TupleType):
        return make(path, type_)
    return Tuple(assemble(field, make, (*path, i)) for i, field in enumerate(type_.fields))


def result_type(function: Function) -> Type:
    """What the gradient of a function returns. Raises if it can have none."""
    if function.type_params:
        raise UnsupportedError("a generic function has no gradient")
    if not is_data(TupleType(function.checked_type.parts)):
        raise UnsupportedError(
            f"a gradient needs a function of tensors, not {function.checked_type}"
        )
    return TupleType([function.ret_type, TupleType(function.checked_type.arg_types)])


def rule_of(call: Call) -> Callable[[Call, Expr], Any]:
    if (rule := call.op.get_attr(GRADIENT)) is None:
        raise UnsupportedError(
            f"the operator {call.op.name} has no gradient; see register_gradient"
        )
    if not is_data(call.checked_type):
        raise UnsupportedError(f"{call.op.name} of a {call.checked_type} has no gradient")
    return rule


def contributions(
    original: Call, operands: Sequence[Expr], result: Expr, g: Expr, lets: Lets
) -> list[tuple[int, Path, Expr]]:
    """What `g` adds to each tensor of each operand, as variables that are bound in `lets`.

    `operands` and `result` are typed variables that hold the values of the forward run.
    """
    name, type_ = original.op.name, original.checked_type
    if all(tensor.dtype == "bool" for _, tensor in leaves(type_)):
        return []
    attrs = call_operator(name, (), original.attrs or {}).attrs
    call = typed(Call(original.op, operands, attrs, original.type_args, original.span), type_)
    try:
        given = list(rule_of(original)(call, typed(g, type_)))
    except UnsupportedError as error:
        raise UnsupportedError(f"cannot differentiate {name}: {error}") from None
    if len(given) != len(operands):
        raise ModelError(f"the gradient of {name} must give one expression for each operand")

    found = [
        (position, path, leaf(each.astuple() if isinstance(each, TupleWrapper) else each, path))
        for position, each in enumerate(given)
        for path, tensor in leaves(operands[position].checked_type)
        if each is not None and tensor.dtype != "bool"
    ]
    whole = rewrite(Tuple(x for *_, x in found), lambda old, new: result if old is call else new)
    *steps, (_, variables) = unchain(a_normal_form(whole))[0]
    lets.bindings += steps
    return [(a, b, x) for (a, b, _), x in zip(found, variables.children, strict=True)]
