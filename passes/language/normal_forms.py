"""Converts between sharing by let and sharing by graph. `Primitive` functions are left alone."""

from collections.abc import Callable

from baton.expr.module import IRModule
from baton.expr.nodes import (
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Let,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    Var,
)
from baton.expr.scopes import Scope, Scopes
from baton.expr.traversal import children_outside_primitives, post_order
from baton.expr.variables import bind_once
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.effects import impure_nodes
from baton.passes.language.lets import Bindings, chain
from baton.support.recursion import Recursive, run_recursive


def _is_atom(node: Expr) -> bool:
    return isinstance(node, Var | GlobalVar | Op | Constructor)


def _each_function(module: IRModule, convert: Callable[[Expr], Expr]) -> IRModule:
    result = module.clone()
    for key, function in module.functions.items():
        if "Compiler" not in function.attrs:
            result[key] = convert(bind_once(function))
    return result


def a_normal_form(expr: Expr) -> Expr:
    """`expr` with a let for every node but a variable, in the order of evaluation."""
    scopes = Scopes(expr, children_outside_primitives)
    # A let's own variable names its value, unless the value belongs to an outer scope.
    names = {
        node.value: node.var
        for node in reversed(scopes.order)
        if isinstance(node, Let) and scopes.uses[node.value] == 1
    }
    new: dict[Expr, Expr] = {}

    def convert(scope: Scope, bindings: Bindings) -> Recursive[Expr]:
        for node in scope.nodes:
            if _is_atom(node):
                continue
            if isinstance(node, Let):
                if new.get(node.value) is not node.var:
                    bindings.append((node.var, new.get(node.value, node.value)))
                new[node] = yield convert(scopes.inner[node][0], bindings)
                continue
            children = [new.get(child, child) for child in children_outside_primitives(node)]
            inner = scopes.inner.get(node, [])
            for position, each in enumerate(inner, start=-len(inner)):
                own: Bindings = []
                children[position] = chain(own, (yield convert(each, own)))
            value = node.with_children(children) if children else node
            if node is expr and isinstance(node, Function):
                return value
            new[node] = variable = names.get(node) or Var("x")
            bindings.append((variable, value))
        return new.get(scope.result, scope.result)

    outermost: Bindings = []
    return chain(outermost, run_recursive(convert(scopes.outermost, outermost)))


def basic_block_normal_form(expr: Expr) -> Expr:
    """`expr` with a let for each node that is used in more than one scope."""
    scopes = Scopes(expr, children_outside_primitives)
    if all(map(_is_atom, scopes.lifted)):
        return expr
    new: dict[Expr, Expr] = {}

    def convert(scope: Scope) -> Recursive[Expr]:
        bindings: Bindings = []
        for node in (each for each in scope.nodes if not _is_atom(each)):
            children = [new.get(child, child) for child in children_outside_primitives(node)]
            inner = scopes.inner.get(node, [])
            for position, each in enumerate(inner, start=-len(inner)):
                children[position] = yield convert(each)
            new[node] = node.with_children(children) if children else node
            if node in scopes.lifted:
                bindings.append((Var("x"), new[node]))
                new[node] = bindings[-1][0]
        return chain(bindings, new.get(scope.result, scope.result))

    return run_recursive(convert(scopes.outermost))


def graph_normal_form(expr: Expr, ordered: frozenset[Expr] = frozenset()) -> Expr:
    """`expr` without lets, but for those of recursive functions and of values in `ordered`."""
    order = post_order(expr, children_outside_primitives)
    position = {node: index for index, node in enumerate(order)}
    values = {
        let.var: let.value
        for let in order
        if isinstance(let, Let)
        and position[let.value] < position[let.var]
        and let.value not in ordered
    }
    new: dict[Expr, Expr] = {}
    for node in order:
        if isinstance(node, Var) and node in values:
            new[node] = new[values[node]]
        elif isinstance(node, Let) and node.var in values:
            new[node] = new[node.body]
        else:
            children = [new[child] for child in children_outside_primitives(node)]
            new[node] = node.with_children(children) if children else node
    return new[expr]


@register_expr_pass("relay-to-a-normal-form")
def to_a_normal_form(module: IRModule) -> IRModule:
    """Bind every intermediate value with a let."""
    return _each_function(module, a_normal_form)


@register_expr_pass("relay-to-basic-block-normal-form")
def to_basic_block_normal_form(module: IRModule) -> IRModule:
    """Bind each value that several scopes use with a let."""
    return _each_function(module, basic_block_normal_form)


@register_expr_pass("relay-to-graph-normal-form")
def to_graph_normal_form(module: IRModule) -> IRModule:
    """Replace let-bound variables by their values."""
    functions = {key.name_hint: each for key, each in module.functions.items()}
    refs = [x for x in post_order(Tuple(functions.values())) if isinstance(x, RefRead | RefWrite)]

    def convert(function: Expr) -> Expr:
        # Only lets keep reads and writes in their order.
        cells = (node for node in post_order(function) if isinstance(node, RefCreate))
        ordered = {*impure_nodes(functions | {"": function}), *cells} if refs else ()
        return graph_normal_form(function, frozenset(ordered))

    return _each_function(module, convert)
