"""The table of builders. Each starts as the one that is generated from its op's schema."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from baton.errors import ModelError
from baton.expr.dynamic import call_dynamic, has_dynamic_form
from baton.expr.nodes import Constant, Expr, Op, Tuple, TupleWrapper
from baton.expr.operators import call_operator
from baton.ir.dialect import OpSchema
from baton.transform.builtin.graph import FoldConstantExpr


def _signature(schema: OpSchema) -> Signature:
    defaults: dict[str, Any] = {each.name: Parameter.empty for each in schema.operands}
    for name, each in schema.attributes.items():
        default = tuple(each.default) if isinstance(each.default, list) else each.default
        defaults[name] = Parameter.empty if each.required else default
    parameters: list[Parameter] = []
    for name, default in defaults.items():
        # What follows a default needs one too. `call_operator` refuses it if it is left out.
        if default is Parameter.empty and parameters and parameters[-1].default is not default:
            default = None
        parameters.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return Signature(parameters)


def _result_count(schema: OpSchema) -> int | None:
    """The number of fields, if the op's example gives a tuple."""
    result = schema.example.rpartition("->")[2].strip()
    return result.count("tensor<") if result.startswith("tuple<") else None


def _operand(value: Any) -> Expr:
    if isinstance(value, TupleWrapper):
        return value.astuple()
    return Tuple(value) if isinstance(value, list | tuple) else value


def _attribute(value: Any) -> Any:
    """An expression such as `shape_of(x)` becomes a constant, if the types so far decide it."""
    if isinstance(value, list | tuple):
        return list(map(_attribute, value))
    if not isinstance(value, Expr) or isinstance(value, Constant):
        return value
    try:
        folded = FoldConstantExpr(value)
    except ModelError:
        return value  # Its variables may get their types later.
    return folded if isinstance(folded, Constant) else value


def _generate(schema: OpSchema) -> Callable[..., Any]:
    signature, count = _signature(schema), _result_count(schema)

    def builder(*args: Any, **kwargs: Any) -> Any:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{schema.name}{signature}: {error}") from None
        operands: list[Expr] = []
        for each in schema.operands:
            value = given.pop(each.name)
            operands += value if each.variadic else [_operand(value)]
        attrs = {name: _attribute(value) for name, value in given.items()}
        make = call_dynamic if has_dynamic_form(schema.name, attrs) else call_operator
        call = make(schema.name, operands, attrs)
        return call if count is None else TupleWrapper(call, count)

    builder.__name__ = builder.__qualname__ = schema.name.rpartition(".")[2]
    builder.__doc__ = f"{schema.summary}.\n\n{schema.description}".strip()
    vars(builder)["__signature__"] = signature
    return builder


GENERATED = {name: _generate(Op.get(name).schema) for name in Op.list_op_names()}

# `relay.qnn` is a package with builders of its own.
BUILDERS = {name: each for name, each in GENERATED.items() if not name.startswith("qnn.")}
"""By their paths under `relay.op`."""


def builder[F: Callable[..., Any]](path: str) -> Callable[[F], F]:
    """Register a builder that is written by hand. By default it has its op's documentation."""

    def register(function: F) -> F:
        BUILDERS[path] = function
        function.__doc__ = function.__doc__ or getattr(GENERATED.get(path), "__doc__", None)
        return function

    return register
