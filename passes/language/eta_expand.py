"""Wraps functions in functions that only call them."""

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Function, Var
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import expand_mentions, with_other_results


@register_expr_pass("relay-eta-expand")
def eta_expand(
    module: IRModule, *, expand_constructor: bool = False, expand_global_var: bool = False
) -> IRModule:
    """Replace each mention of `@f` by `fn (p...) { @f(p...) }`.

    That is what `expand-global-var` does. `expand-constructor` does the same to each constructor
    that is not being called. With neither option, each global function `f` becomes
    `fn (p...) { f(p...) }`, with `f` inline.
    """

    def expand(function: Function) -> Function:
        if expand_constructor or expand_global_var:
            return expand_mentions(function, expand_global_var, expand_constructor)
        return _expand_whole(function)

    module.update({key: expand(each) for key, each in module.typed().functions.items()})
    module.update(module.typed())
    return module


def _expand_whole(function: Function) -> Function:
    own, body, attrs = function.type_params, function.body, function.attrs
    params = [Var(each.name_hint, each.type_annotation) for each in function.params]
    inner = Function(function.params, body, function.ret_type, None, with_other_results(attrs))
    return Function(params, Call(inner, params), function.ret_type, own, attrs)
