"""What the constructors of built-in passes share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from baton.expr.custom import CustomOp
from baton.expr.module import IRModule
from baton.expr.nodes import Op
from baton.passes import format_pass
from baton.passes.host.expr_pass import REGISTERED_AS
from baton.transform.passes import BUILT_IN, DialectPass, ExprPass, Pass, PassInfo

TYPES = ("InferType",)


def built_in[F: Callable[..., Pass]](constructor: F) -> F:
    """Let other passes require this one, by its constructor's name."""
    BUILT_IN[constructor.__name__] = constructor
    return constructor


def users_attributes(attribute: str, *, custom: bool = False) -> dict[str, Any]:
    """By operator, the values that users have given to an attribute such as `FTVMLegalize`.

    Users' own operators count only with `custom`, since every compile heeds their attributes.
    """
    operators = (
        x for x in map(Op.get, Op.list_op_names()) if custom or not isinstance(x, CustomOp)
    )
    return {op.name: op.get_attr(attribute) for op in operators if op.is_overridden(attribute)}


def dialect_pass(name: str, level: int, registered: str, /, **options: Any) -> Pass:
    """A function pass that requires types, and runs the pass `registered` with `options`."""
    return DialectPass(PassInfo(level, name, TYPES), lambda _: format_pass(registered, **options))


def expr_pass(
    info: PassInfo, function: Callable[..., IRModule], kind: Any = ExprPass, /, **options: Any
) -> Pass:
    """A pass of the class `kind` that calls the function of a registered pass with `options`."""
    return kind(info, partial(function, **options), format_pass(REGISTERED_AS[function], **options))
