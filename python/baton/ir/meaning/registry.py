"""The table of meanings. Each is `f(node, *operands)`, on arrays and tuples of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import InputError, ModelError, UnsupportedError
from baton.ir.dialect import Node, Spec, TensorSpec, build
from baton.ir.dialect.types import accumulator_dtype, flatten, from_type, to_type
from baton.ir.module import describe_location

type Value = np.ndarray | tuple[Value, ...]
type Meaning = Callable[..., Any]

MEANINGS: dict[str, Meaning] = {}


def meaning(*names: str) -> Callable[[Meaning], Meaning]:
    """Register a meaning. Its result is converted to the op's dtype, so it may be wider."""

    def register(function: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


def widened(array: np.ndarray) -> np.ndarray:
    """Half-precision floats as float32, in which they are computed."""
    return array.astype(accumulator_dtype(array.dtype), copy=False)


def at_node(node: Node, problem: str) -> str:
    """An error's message, with the source node's name in front, or else the op's."""
    return f"{describe_location(node.op.location) or node.name}: {problem}"


def evaluate(node: Node, operands: Sequence[Value]) -> Value:
    """The result of `node` on these operands. It may share memory with them."""
    if node.name not in MEANINGS:
        raise UnsupportedError(f"relay.{node.name} has no NumPy meaning")
    is_static = all(_is_static(value.type) for value in (*node.operands, node.result))
    if is_static or node.name == "custom":
        return _apply(node, operands)
    # A meaning may rely on its node's types, so it gets a twin with the actual ones.
    with node.op.context, node.op.location:
        return evaluate_by_name(node.name, vars(node.attrs), operands)


def evaluate_by_name(name: str, attrs: Mapping[str, Any], operands: Sequence[Value]) -> Value:
    """The result of an operator that is in no module. It needs a current context and location."""
    try:
        with scratch_node(name, attrs, operands) as node:
            return _apply(node, operands)
    except ModelError as error:
        raise InputError(str(error)) from None


@contextmanager
def scratch_node(name: str, attrs: Mapping[str, Any], operands: Sequence[Value]) -> Iterator[Node]:
    """An operator on values of these operands' types, which lives as long as the block."""
    scratch = ir.Module.create()
    values = [scratch.body.add_argument(to_type(_spec(x)), ir.Location.current) for x in operands]
    with ir.InsertionPoint(scratch.body):
        node = Node(build(name, *values, **attrs).owner)
    yield node


def _apply(node: Node, operands: Sequence[Value]) -> Value:
    with np.errstate(all="ignore"):
        return _conform(MEANINGS[node.name](node, *operands), from_type(node.result.type))


def _is_static(type_: ir.Type) -> bool:
    return all(leaf.is_static for leaf in flatten(from_type(type_)))


def _spec(value: Value) -> Spec:
    if isinstance(value, tuple):
        return tuple(map(_spec, value))
    return TensorSpec(value.shape, value.dtype)


def _conform(result: Any, spec: Spec) -> Value:
    if isinstance(spec, tuple):
        return tuple(_conform(field, part) for field, part in zip(result, spec, strict=True))
    array = np.asarray(result).astype(spec.dtype, copy=False)
    assert array.shape == spec.shape or not spec.is_static, f"{array.shape} is not {spec}"
    return array
