"""Free and bound variables, and substitution."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from baton.errors import ModelError
from baton.expr.data_types import TypeData
from baton.expr.match import Clause, Match
from baton.expr.nodes import Call, Expr, Function, Let, Var
from baton.expr.scopes import Scope, Scopes
from baton.expr.traversal import post_order, pre_order, rewrite
from baton.expr.types import FuncType, Type, TypeVar, walk_type


def binders(node: Expr) -> Sequence[Var]:
    """The variables that `node` itself introduces."""
    if isinstance(node, Function):
        return node.params
    if isinstance(node, Match):
        return node.variables
    return (node.var,) if isinstance(node, Let) else ()


def all_vars(expr: Expr) -> list[Var]:
    """Every variable, in order of first appearance."""
    return [node for node in pre_order(expr) if isinstance(node, Var)]


def bound_vars(expr: Expr) -> list[Var]:
    """The variables that functions, lets and patterns introduce, in order of first appearance."""
    return list(dict.fromkeys(each for node in pre_order(expr) for each in binders(node)))


def free_vars(expr: Expr) -> list[Var]:
    """The variables that nothing in `expr` introduces, in order of first appearance."""
    bound: set[Var] = set()
    free = []
    for node in pre_order(expr):
        bound.update(binders(node))
        if isinstance(node, Var) and node not in bound:
            free.append(node)
    return free


def well_formed(expr: Expr) -> bool:
    """Whether no variable is bound twice, or used outside the scope that binds it."""
    scopes = Scopes(expr)
    owners = {each: node for node in scopes.order for each in binders(node)}
    if len(owners) != sum(len(binders(node)) for node in scopes.order):
        return False

    def is_visible(variable: Expr, scope: Scope) -> bool:
        if not isinstance(variable, Var) or variable not in owners:
            return True
        owner = owners[variable]
        homes = scopes.inner[owner][:1]
        if isinstance(owner, Match):
            pairs = zip(owner.clauses, scopes.inner[owner], strict=True)
            homes = [home for clause, home in pairs if variable in clause.variables]
        if isinstance(owner, Let) and isinstance(owner.value, Function):
            homes += scopes.inner[owner.value]
        return any(home.common_ancestor(scope) is home for home in homes)

    for node in scopes.order:
        inner = scopes.inner.get(node, [])
        operands = node.children
        if node in scopes.inner:
            operands = () if isinstance(node, Function) else operands[:1]
        uses = [(each, scopes.of[node]) for each in operands] + [(s.result, s) for s in inner]
        if not all(is_visible(used, scope) for used, scope in uses):
            return False
    return True


def substitute(expr: Expr, values: Mapping[Var, Expr]) -> Expr:
    return rewrite(expr, lambda old, new: values.get(old, new) if isinstance(old, Var) else new)


def _fresh(variables: Iterable[Var]) -> dict[Var, Expr]:
    return {each: Var(each.name_hint, each.type_annotation, each.span) for each in variables}


def instantiate(function: Function, args: Sequence[Expr]) -> Expr:
    """The body of `function` on `args`, with variables of its own."""
    values = _fresh(bound_vars(function.body)) | dict(zip(function.params, args, strict=True))
    return substitute(function.body, values)


def bind_once(expr: Expr) -> Expr:
    """`expr` with a new variable wherever a let, pattern or inner function binds one again."""
    counts = Counter(each for node in post_order(expr) for each in binders(node))
    if max(counts.values(), default=1) == 1:
        return expr

    def rename(old: Expr, new: Expr) -> Expr:
        fresh = _fresh(each for each in binders(old) if counts[each] > 1)
        if not fresh or (old is expr and isinstance(old, Function)):
            return new
        if isinstance(new, Let) and not isinstance(new.value, Function):
            return new.rebuild([new.value, fresh[new.var], substitute(new.body, fresh)])
        if isinstance(new, Match):
            return Match(new.data, map(rename_clause, new.clauses), new.complete, new.span)
        return substitute(new, fresh)

    def rename_clause(clause: Clause) -> Clause:
        fresh = _fresh(each for each in clause.variables if counts[each] > 1)
        variables = (fresh.get(each, each) for each in clause.variables)
        return clause.rebuild(variables, substitute(clause.rhs, fresh))

    return rewrite(expr, rename)


def bind(expr: Expr, binds: Mapping[Var, Expr]) -> Expr:
    """Substitute variables. A function drops the bound parameters, and gains any new ones."""
    body = expr.body if isinstance(expr, Function) else expr
    if inner := [each.name_hint for each in bound_vars(body) if each in binds]:
        raise ModelError(f"cannot bind %{inner[0]}, which a let or an inner function introduces")
    if not isinstance(expr, Function):
        return substitute(expr, binds)
    params = [each for each in expr.params if each not in binds]
    new_body = substitute(body, binds)
    if new_body is body and len(params) == len(expr.params):
        return expr
    already_free = set(free_vars(expr))
    params += [x for x in free_vars(expr.rebuild([*params, new_body])) if x not in already_free]
    return expr.rebuild([*params, new_body])


def _type_vars(root: Expr | Type) -> Iterator[tuple[TypeVar, bool]]:
    """Each mention of a type variable, and whether it is the one that binds it."""
    nodes: Iterable[Expr | Type] = [root] if isinstance(root, Type) else pre_order(root)
    for node in nodes:
        types: Sequence[Type | None] = [node] if isinstance(node, Type) else []
        if isinstance(node, Function):
            yield from ((each, True) for each in node.type_params)
            types = [*(each.type_annotation for each in node.params), node.ret_type]
        elif isinstance(node, Var):
            types = [node.type_annotation]
        elif isinstance(node, Call):
            types = node.type_args
        for part in (part for type_ in types if type_ for part in walk_type(type_)):
            if isinstance(part, FuncType):
                yield from ((each, True) for each in part.type_params)
            elif isinstance(part, TypeData):
                yield from ((each, True) for each in part.type_vars)
            elif isinstance(part, TypeVar):
                yield part, False


def all_type_vars(expr: Expr | Type, mod: object = None) -> list[TypeVar]:
    return list(dict.fromkeys(each for each, _ in _type_vars(expr)))


def bound_type_vars(expr: Expr | Type, mod: object = None) -> list[TypeVar]:
    return list(dict.fromkeys(each for each, binds in _type_vars(expr) if binds))


def free_type_vars(expr: Expr | Type, mod: object = None) -> list[TypeVar]:
    bound = set(bound_type_vars(expr))
    return [each for each in all_type_vars(expr) if each not in bound]
