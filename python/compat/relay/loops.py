"""Loops, written as recursive functions. They compile to native loops."""

from collections.abc import Callable, Iterable

from baton.expr.nodes import Expr, Function, If, Let, Tuple, Var

__all__ = ["while_loop"]


def while_loop(
    cond: Callable[..., Expr], loop_vars: Iterable[Expr], loop_bodies: Callable[..., Iterable[Expr]]
) -> Let:
    """A function from the variables' first values to the tuple of their last ones.

    `cond` and `loop_bodies` both take the variables. They give the test, and the next values.
    """
    params = [
        Var(each.name_hint, each.type_annotation)
        if isinstance(each, Var)
        else Var(f"arg{position}")
        for position, each in enumerate(loop_vars)
    ]
    loop = Var("while_loop")
    body = If(cond(*params), loop(*loop_bodies(*params)), Tuple(params))
    return Let(loop, Function(params, body), loop)
