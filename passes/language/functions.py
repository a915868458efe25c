"""What the passes that rewrite whole functions share."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from baton.errors import ModelError, UnsupportedError
from baton.expr.inference import infer_expression
from baton.expr.match import constructors_in
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constructor, Expr, Function, GlobalVar, Var, is_primitive
from baton.expr.origins import OUTPUT_NAMES
from baton.expr.traversal import post_order, rewrite
from baton.expr.types import FuncType, TensorType, TupleType, Type, TypeVar, walk_type
from baton.expr.unifier import with_type_args
from baton.expr.variables import bind_once
from baton.passes.language.normal_forms import a_normal_form


def mentioned_globals(expr: Expr) -> set[str]:
    """The names of the global functions that `expr` calls or uses as values."""
    return {node.name_hint for node in post_order(expr) if isinstance(node, GlobalVar)}


def is_data(type_: Type) -> bool:
    """Whether `type_` is a tensor's, or that of nested tuples of them."""
    return all(isinstance(part, TensorType | TupleType) for part in walk_type(type_))


def typed_function(given: Expr, module: IRModule | None, purpose: str) -> Function:
    """The function that `given` is, or names, with types throughout."""
    if not isinstance(given, Function | GlobalVar):
        raise TypeError(f"{purpose} takes a relay.Function, not {type(given).__name__}")
    if module is None and (names := mentioned_globals(given)):
        raise ModelError(f"the function mentions @{min(names)}, so {purpose} needs its module")
    functions = {key.name_hint: each for key, each in (module or IRModule()).functions.items()}
    function = module[given] if module and isinstance(given, GlobalVar) else given
    return infer_expression(function, functions)


def normalized(function: Function, keep: Callable[[Function], bool] = lambda _: False) -> Function:
    """A typed function in A-normal form, in which only those that `keep` are still `Primitive`."""

    def unfused(old: Any, new: Any) -> Expr:
        is_opened = is_primitive(old) and (old is function or not keep(old))
        return new.without_attr("Primitive") if is_opened else new

    return infer_expression(a_normal_form(bind_once(rewrite(function, unfused))))


def with_other_results(attrs: Any) -> dict[str, Any]:
    """The attributes that still hold for a function whose results have changed."""
    return {key: value for key, value in attrs.items() if key != OUTPUT_NAMES}


def eta_expanded(
    callee: Expr, type_: FuncType, more_args: Sequence[Expr] = (), more_types: Sequence[Type] = ()
) -> Function:
    """A function of the type `type_` that only calls `callee`, perhaps with more arguments."""
    type_params = [TypeVar(each.name_hint, each.kind) for each in type_.type_params]
    *types, result = with_type_args(type_, type_params).parts
    params = [Var(f"p{position}", each) for position, each in enumerate(types)]
    call = Call(callee, [*params, *more_args], None, [*type_params, *more_types])
    return Function(params, call, result, type_params)


def expand_mentions(function: Function, globals_: bool, constructors: bool) -> Any:
    """Eta-expand each mention of a global, and each constructor that is not being called."""
    new: dict[Expr, Expr] = {}

    def mention(node: Expr, is_callee: bool) -> Expr:
        is_value = isinstance(node, Constructor) and not is_callee
        is_expanded = (constructors and is_value) or (globals_ and isinstance(node, GlobalVar))
        return eta_expanded(node, node.checked_type) if is_expanded else new[node]

    for node in post_order(function):
        is_call = isinstance(node, Call)
        new[node] = node.with_children(
            [mention(child, is_call and not i) for i, child in enumerate(node.children)]
        )
    return new[function]


def with_called_constructors(function: Function, kind: type[Type], purpose: str) -> Function:
    """`function` with no constructor as a value, for a pass that changes the types of one `kind`.

    Definitions stay as they are, so only a type parameter may stand for such a type in a field.
    """
    for each in (x for node in post_order(function) for x in constructors_in(node)):
        if any(isinstance(part, kind) for field in each.inputs for part in walk_type(field)):
            fields = ", ".join(map(repr, each.inputs))
            reason = f"{purpose} cannot change the fields of {each.name_hint}({fields})"
            raise UnsupportedError(f"{reason}; make their types parameters of {each.belong_to}")
    return expand_mentions(function, globals_=False, constructors=True)


def unused_global(taken: Container[str] | IRModule, stem: str) -> GlobalVar:
    name, number = stem, 0
    while name in taken:
        number += 1
        name = f"{stem}{number}"
    return GlobalVar(name)


def add_twins(
    module: IRModule | None,
    suffix: str,
    function: Function,
    convert: Callable[[Function, dict[str, GlobalVar]], Function],
) -> dict[str, GlobalVar]:
    """Give each global function that `function` reaches a converted twin in `module`."""
    twins: dict[str, GlobalVar] = {}
    if module is None or not (pending := sorted(mentioned_globals(function))):
        return twins
    originals, taken = module.typed(), {key.name_hint for key in module.functions}
    while pending:
        if (name := pending.pop()) not in twins:
            twins[name] = unused_global(taken, name + suffix)
            taken.add(twins[name].name_hint)
            pending += sorted(mentioned_globals(originals[name]))
    module.update({twin: convert(originals[name], twins) for name, twin in twins.items()})
    return twins
