"""Builders. Each is generated from its op's schema, unless Relay's signature differs from it."""

import math
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

from baton.errors import ModelError
from baton.expr.nodes import Constant, Expr, Op, Tuple, TupleWrapper, const
from baton.expr.operators import call_operator
from baton.ir.dialect import OpSchema
from baton.transform.builtin.graph import FoldConstantExpr

BUILDERS: dict[str, Callable[..., Any]] = {}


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
    try:
        is_computed = isinstance(value, Expr) and not isinstance(value, Constant)
        return FoldConstantExpr(value) if is_computed else value
    except ModelError:
        return value  # `call_operator` says which attribute is not known.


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
        call = call_operator(schema.name, operands, attrs)
        return call if count is None else TupleWrapper(call, count)

    builder.__name__ = builder.__qualname__ = schema.name.rpartition(".")[2]
    builder.__doc__ = f"{schema.summary}.\n\n{schema.description}".strip()
    vars(builder)["__signature__"] = signature
    return builder


_generated = {name: _generate(Op.get(name).schema) for name in Op.list_op_names()}
BUILDERS.update(_generated)


def _builder[F: Callable[..., Any]](path: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        BUILDERS[path] = function
        function.__doc__ = function.__doc__ or _generated[path].__doc__
        return function

    return register


@_builder("split")
def split(data: Expr, indices_or_sections: Any, axis: int = 0) -> TupleWrapper:
    call = _generated["split"](data, indices_or_sections, axis).astuple()
    cuts = call.attrs.indices_or_sections
    return TupleWrapper(call, len(cuts) + 1 if isinstance(cuts, Sequence) else int(cuts))


@_builder("nn.dropout_raw")
def dropout_raw(data: Expr, rate: float = 0.5) -> TupleWrapper:
    """Dropout's result and its mask."""
    return _generated["nn.dropout"](data, rate)


@_builder("nn.dropout")
def dropout(data: Expr, rate: float = 0.5) -> Expr:
    return dropout_raw(data, rate)[0]


@_builder("nn.pad")
def pad(data: Expr, pad_width: Any, pad_value: Any = 0, pad_mode: str = "constant") -> Expr:
    value = pad_value if isinstance(pad_value, Expr) else const(pad_value)
    return _generated["nn.pad"](data, value, pad_width, pad_mode)


@_builder("nn.contrib_conv2d_nchwc")
@_builder("nn.contrib_depthwise_conv2d_nchwc")
def conv2d_blocked(data: Expr, kernel: Expr, *args: Any, **kwargs: Any) -> Expr:
    """What layout hooks call for blocked layouts. Baton's `nn.conv2d` takes those itself."""
    return _generated["nn.conv2d"](data, kernel, *args, **{"data_layout": "NCHW8c", **kwargs})


@_builder("gather")
def gather(data: Expr, axis: int, indices: Expr) -> Expr:
    return _generated["gather"](data, indices, axis)


@_builder("topk")
def topk(
    data: Expr,
    k: int = 1,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: Any = "int32",
) -> Expr | TupleWrapper:
    result = _generated["topk"](data, k, axis, ret_type, is_ascend, dtype)
    return result if ret_type == "both" else result.astuple()


@_builder("arange")
def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = "float32") -> Expr:
    def bound(given: Any) -> Expr:
        if isinstance(given, Constant):
            return const(given.data.numpy(), dtype)
        return given.astype(dtype) if isinstance(given, Expr) else const(given, dtype)

    start, stop = (0, start) if stop is None else (start, stop)
    bounds = [bound(each) for each in (start, stop, 1 if step is None else step)]
    call = _generated["arange"](*bounds)
    known = [each.data.numpy().item() for each in bounds if isinstance(each, Constant)]
    if len(known) < len(bounds) or not known[2]:
        return call
    # The op's own extent is always `?`.
    count = max(math.ceil((known[1] - known[0]) / known[2]), 0)
    return _generated["reshape"](call, [count], allowzero=True)


@_builder("variance")
def variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
    with_mean: Expr | None = None,
) -> Expr:
    mean = _generated["mean"](data, axis, True, exclude) if with_mean is None else with_mean
    return _generated["variance"](data, mean, axis, keepdims, exclude, unbiased)


@_builder("std")
def std(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> Expr:
    """The square root of the variance."""
    return _generated["sqrt"](variance(data, axis, keepdims, exclude, unbiased))


@_builder("mean_variance")
def mean_variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> TupleWrapper:
    """The mean, and the variance about it."""
    kept = _generated["mean"](data, axis, True, exclude)
    spread = variance(data, axis, keepdims, exclude, unbiased, kept)
    mean = kept if keepdims else _generated["mean"](data, axis, False, exclude)
    return TupleWrapper(Tuple([mean, spread]), 2)


@_builder("logsumexp")
def logsumexp(data: Expr, axis: Any = None, keepdims: bool = False) -> Expr:
    """log(sum(exp(data))), without overflow."""
    largest = _generated["max"](data, axis, True)
    total = _generated["sum"](_generated["exp"](data - largest), axis, True)
    result = _generated["log"](total) + largest
    return result if keepdims else _generated["squeeze"](result, axis)
