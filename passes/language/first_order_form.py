"""Evaluates away the refs, closures, generics and data types that the back ends cannot compile."""

import functools
from collections.abc import Sequence
from contextlib import suppress

from baton.errors import UnsupportedError
from baton.expr.match import Match
from baton.expr.module import IRModule
from baton.expr.nodes import Constructor, Expr, Function, If, RefCreate, RefRead, RefWrite, Tuple
from baton.expr.traversal import post_order
from baton.expr.types import TupleType, TypeCall, walk_type
from baton.ir.dialect.types import VM_ADVICE
from baton.ir.module import ENTRY
from baton.passes.language.cps import to_cps, un_cps
from baton.passes.language.dead_code_elimination import eliminate_dead_code
from baton.passes.language.functions import is_data
from baton.passes.language.partial_evaluate import TooLongError, evaluated_functions
from baton.passes.language.remove_unused_functions import remove_unused_functions

_REF_ADVICE = 'so it cannot be compiled; relay.create_executor("debug") can run it'
_REFS = RefCreate, RefRead, RefWrite

# Unfolding may make a program this many times as long, and this many lets longer.
_MOST_GROWTH, ALLOWANCE = 16, 20_000


def needs_evaluation(module: IRModule) -> bool:
    """Whether what `main` reaches has refs, data types or generic functions."""
    module = remove_unused_functions(module.clone()) if ENTRY in module else module
    return _has(module, *_REFS, Constructor, Match) or any(
        isinstance(node, Function) and node.type_params for node in _nodes(module)
    )


def first_order_form(
    module: IRModule, entries: Sequence[str] = (ENTRY,), allowance: int = ALLOWANCE
) -> IRModule:
    """A module without refs or data types whose `entries` compute the same. It may recurse."""
    module = remove_unused_functions(module.clone(), entry_functions=tuple(entries)).typed()
    for name in entries:
        if any(isinstance(each, TypeCall) for each in walk_type(module[name].checked_type)):
            raise UnsupportedError(f"@{name} takes or gives a data type, {VM_ADVICE}")
    result = _evaluated_away(module, entries, allowance, RefCreate, Constructor)
    if _has(result, Constructor, Match):
        raise UnsupportedError(f"the program has data types after partial evaluation, {VM_ADVICE}")
    return result


def without_refs(module: IRModule, entries: Sequence[str] = (ENTRY,)) -> IRModule:
    """A module without refs whose `entries` compute the same."""
    return (
        _evaluated_away(module, entries, ALLOWANCE, RefCreate) if _has(module, *_REFS) else module
    )


def _evaluated_away(
    module: IRModule, entries: Sequence[str], allowance: int, *unwanted: type
) -> IRModule:
    """Has no refs, and as few of the `unwanted` nodes as partial evaluation can leave."""
    try:
        result = _evaluated(module.clone(), entries, allowance)
        if _has(result, *unwanted) and _has(result, If):
            result = _evaluated(_with_split_paths(result.typed(), entries), entries, allowance)
    except TooLongError as error:
        advice = _REF_ADVICE if _has(module, *_REFS) else VM_ADVICE
        raise UnsupportedError(f"{error}, {advice}") from None
    if _has(result, *_REFS):
        raise UnsupportedError(f"the program has refs after partial evaluation, {_REF_ADVICE}")
    return result


def _nodes(module: IRModule) -> list[Expr]:
    return post_order(Tuple(module.functions.values()))


def _has(module: IRModule, *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in _nodes(module))


def _evaluated(module: IRModule, entries: Sequence[str], allowance: int) -> IRModule:
    reachable = functools.partial(remove_unused_functions, entry_functions=tuple(entries))
    module = reachable(module)
    module.update(evaluated_functions(module, _MOST_GROWTH * len(_nodes(module)) + allowance))
    return reachable(eliminate_dead_code(reachable(module), inline_once=True))


def _with_split_paths(module: IRModule, entries: Sequence[str]) -> IRModule:
    """What follows a branch is copied into both sides, where cells and constructors are known."""
    result = module.clone()
    for name in entries:
        if is_data(TupleType((entry := module[name]).checked_type.parts)):
            # What `to_cps` refuses stays, and the caller reports it.
            with suppress(UnsupportedError):
                result[name] = un_cps(to_cps(entry, result)).with_attr(entry.attrs)
    return result
