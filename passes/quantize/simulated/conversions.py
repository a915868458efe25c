"""Splits a quantized `main` into the steps that take floats, the integer core, and those after."""

from collections.abc import Sequence
from typing import Any

from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, Op, Tuple, TupleGetItem, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order, rewrite
from baton.ir.module import ENTRY

_CONVERSIONS = ("add", "multiply", "right_shift", "clip", "round", "cast")
_NAMES = ("quantize_inputs", "quantized_main", "dequantize_outputs")


class NotIntegralError(ModelError, AssertionError):
    """Floats remain in a program that was to be fully integral. Relay asserts that none do."""


def _operands(node: Expr) -> list[Expr]:
    return [each for each in node.children if not isinstance(each, Constant | Op)]


def _is_float(node: Expr) -> bool:
    return "float" in getattr(node.checked_type, "dtype", "")


def _converts(node: Expr) -> bool:
    return operator_name(node) in _CONVERSIONS and len(_operands(node)) == 1


def _function(inputs: Sequence[Expr], results: Sequence[Expr]) -> Function:
    """The part of the graph between these values."""
    params = {x: Var(getattr(x, "name_hint", "value"), x.checked_type) for x in inputs}

    def children(node: Expr) -> Sequence[Expr]:
        return () if node in params else node.children

    body = rewrite(Tuple(results), lambda old, new: params.get(old, new), children)
    return Function(params.values(), body)


def split_conversions(module: IRModule, *, must_be_integral: bool) -> IRModule:
    """`main` then calls `quantize_inputs`, `quantized_main` and `dequantize_outputs` in turn."""
    main: Any = module.typed()[ENTRY]
    nodes = post_order(main.body)
    before: set[Expr] = set(main.params)
    for node in nodes:
        if _converts(node) and (source := _operands(node)[0]) in before and _is_float(source):
            before.add(node)

    results = list(main.body.fields) if isinstance(main.body, Tuple) else [main.body]
    ends = []
    for end in results:
        while end not in before and _converts(end) and _is_float(end):
            (end,) = _operands(end)
        ends.append(end)
    ends = list(dict.fromkeys(ends))
    core = post_order(Tuple(ends), lambda node: () if node in before else node.children)
    starts = [node for node in core if node in before]
    floats = [node for node in core[:-1] if not isinstance(node, Op) and _is_float(node)]
    if must_be_integral and floats:
        name = operator_name(floats[-1]) or "a value"
        raise NotIntegralError(f"the program is not fully integral: {name} is still in floats")

    parts = _function(main.params, starts), _function(starts, ends), _function(ends, results)
    if not isinstance(main.body, Tuple):
        parts = *parts[:2], Function(parts[2].params, parts[2].body.fields[0])
    args, body = list(main.params), main.body
    for name, part in zip(_NAMES, parts, strict=True):
        module = module.with_function(name, part)
        body = Call(module.get_global_var(name), args)
        args = [TupleGetItem(body, i) for i in range(len(getattr(part.body, "fields", ())))]
    return module.with_function(ENTRY, main.rebuild([*main.params, body])).typed()
