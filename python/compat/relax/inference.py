"""The struct info of each kind of expression, from that of its parts."""

from collections.abc import Sequence
from typing import Any

from baton.errors import ModelError
from baton.relax.expr import (
    Constant,
    ExternFunc,
    Function,
    If,
    MatchCast,
    PrimValue,
    SeqExpr,
    ShapeExpr,
    Tuple,
    TupleGetItem,
    own_struct_info,
    struct_info_of,
    symbols_defined_by,
    symbols_in,
)
from baton.relax.struct_info import (
    FuncStructInfo,
    ObjectStructInfo,
    PrimStructInfo,
    ShapeStructInfo,
    StructInfo,
    TensorStructInfo,
    TupleStructInfo,
    are_disjoint,
    join,
    solve_symbols,
    with_symbols,
    without_symbols,
)


@own_struct_info.register
def _of_constant(expr: Constant) -> StructInfo:
    return TensorStructInfo(expr.data.shape, expr.data.dtype)


@own_struct_info.register
def _of_shape(expr: ShapeExpr) -> StructInfo:
    return ShapeStructInfo(expr.values)


@own_struct_info.register
def _of_number(expr: PrimValue) -> StructInfo:
    return PrimStructInfo(value=expr.value)


@own_struct_info.register
def _of_external_function(expr: ExternFunc) -> StructInfo:
    return FuncStructInfo(None, ObjectStructInfo())


@own_struct_info.register
def _of_tuple(expr: Tuple) -> StructInfo | None:
    fields = [struct_info_of(each) for each in expr.fields]
    return None if any(each is None for each in fields) else TupleStructInfo(fields)


@own_struct_info.register
def _of_item(expr: TupleGetItem) -> StructInfo | None:
    whole = struct_info_of(expr.tuple_value)
    if whole is None or isinstance(whole, ObjectStructInfo):
        return whole
    if not isinstance(whole, TupleStructInfo) or not 0 <= expr.index < len(whole.fields):
        raise ModelError(f"{whole} has no item {expr.index}")
    return whole.fields[expr.index]


@own_struct_info.register
def _of_branch(expr: If) -> StructInfo | None:
    first, second = expr.true_branch.struct_info_, expr.false_branch.struct_info_
    return None if first is None or second is None else join(first, second)


@own_struct_info.register
def _of_sequence(expr: SeqExpr) -> StructInfo | None:
    """Takes every match cast to define its symbols. A builder knows which are defined outside."""
    return sequence_struct_info(expr, ())


def sequence_struct_info(expr: SeqExpr, outer_symbols: Sequence[Any]) -> StructInfo | None:
    casts = [each.struct_info for each in expr.bindings if isinstance(each, MatchCast)]
    result = struct_info_of(expr.body)
    return result and without_symbols(result, set(symbols_defined_by(casts)) - set(outer_symbols))


@own_struct_info.register
def _of_function(expr: Function) -> StructInfo:
    params, ret = [each.struct_info for each in expr.params], expr.ret_annotation
    if found := struct_info_of(expr.body.body):
        found = without_symbols(found, set(symbols_in(found)) - set(symbols_defined_by(params)))
        if ret and are_disjoint(ret, found):
            raise ModelError(f"the function is declared to give {ret}, but gives {found}")
        ret = found if ret is None or ret.is_base_of(found) else ret
    return FuncStructInfo(params, ret or ObjectStructInfo(), expr.is_pure)


def call_struct_info(name: str, callee: StructInfo, args: Sequence[StructInfo]) -> StructInfo:
    """The result of calling the function `name`, in terms of the caller's symbols."""
    if not isinstance(callee, FuncStructInfo):
        raise ModelError(f"{name} is not a function, but {callee}")
    if callee.params is None:
        return callee.ret
    if len(args) != len(callee.params):
        raise ModelError(f"{name} takes {len(callee.params)} arguments, not {len(args)}")
    values = solve_symbols(callee.params, args)
    unsolved = set(symbols_defined_by(callee.params)) - set(values)

    def at_call(declared: StructInfo) -> StructInfo:
        return with_symbols(without_symbols(declared, unsolved), values)

    for position, (declared, given) in enumerate(zip(callee.params, args, strict=True)):
        if are_disjoint(at_call(declared), given):
            raise ModelError(f"argument {position} of {name} must be {declared}, not {given}")
    return at_call(callee.ret)
