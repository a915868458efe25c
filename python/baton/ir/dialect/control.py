"""Builds branches and loops. A callback fills each region, and returns what it yields."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import DYNAMIC, Spec, TensorSpec, from_type, to_type
from baton.ir.native import forget_ops, native


def build_if(
    condition: ir.Value, if_true: Callable[[], ir.Value], if_false: Callable[[], ir.Value]
) -> ir.Value:
    """A `relay.if`. An extent on which the branches differ is `?` in the result."""
    _check_condition("relay.if", condition)
    with _region_op("if", condition, ir.NoneType.get()) as op:
        first = _fill(op.regions[0], [], if_true)
        second = _fill(op.regions[1], [], if_false)
        joint = _join(from_type(first.type), from_type(second.type))
        if joint is None:
            raise ModelError(f"the branches of relay.if give {first.type} and {second.type}")
        op.result.set_type(to_type(joint))
    return op.result


def build_while(
    initial: ir.Value,
    condition: Callable[[ir.Value], ir.Value],
    body: Callable[[ir.Value], ir.Value],
    state_type: ir.Type | None = None,
) -> ir.Value:
    """A `relay.while`. Give a `state_type` with `?` extents if the state changes its shape."""
    state_type = initial.type if state_type is None else state_type
    with _region_op("while", initial, state_type) as op:
        _check_condition("relay.while", _fill(op.regions[0], [state_type], condition))
        for state in (initial, _fill(op.regions[1], [state_type], body)):
            if not fits(from_type(state.type), from_type(state_type)):
                raise ModelError(f"the state of relay.while is {state_type}, not {state.type}")
    return op.result


def captured_values(op: ir.Operation) -> list[ir.Value]:
    """The outer values that the regions of `op` use, in order of first use."""
    inner = native.find_ops(op, "", [])
    blocks = (block for each in (op, *inner) for region in each.regions for block in region)
    defined = {argument for block in blocks for argument in block.arguments}
    defined.update(result for each in inner for result in each.results)
    used = (operand for each in inner for operand in each.operands)
    return list(dict.fromkeys(value for value in used if value not in defined))


@contextmanager
def _region_op(name: str, operand: ir.Value, result: ir.Type) -> Iterator[ir.Operation]:
    op = ir.Operation.create(PREFIX + name, [result], [operand], regions=2).operation
    try:
        yield op
    except BaseException:
        forget_ops(op)
        op.erase()
        raise
    # The callbacks may have put values that the regions use after the op.
    ir.InsertionPoint.current.insert(op.detach_from_parent())


def _fill(region: ir.Region, types: Sequence[ir.Type], fill: Callable[..., ir.Value]) -> ir.Value:
    block = region.blocks.append(*types)
    with ir.InsertionPoint(block):
        value = fill(*block.arguments)
        ir.Operation.create(PREFIX + "yield", [], [value])
    return value


def _check_condition(name: str, condition: ir.Value) -> None:
    if str(condition.type) != "tensor<i1>":
        raise ModelError(f"{name} needs a bool of rank 0 as its condition, not {condition.type}")


def _join(a: Spec, b: Spec) -> Spec | None:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        fields = tuple(field for field in map(_join, a, b) if field is not None)
        return fields if len(fields) == len(a) else None
    if isinstance(a, tuple) or isinstance(b, tuple) or (a.rank, a.dtype) != (b.rank, b.dtype):
        return None
    shape = tuple(x if x == y else DYNAMIC for x, y in zip(a.shape, b.shape, strict=True))
    return TensorSpec(shape, a.dtype)


def fits(a: Spec, b: Spec) -> bool:
    """Whether the two are the same, but for extents that are `?` in one of them."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(fits, a, b))
    if isinstance(a, tuple) or isinstance(b, tuple) or (a.rank, a.dtype) != (b.rank, b.dtype):
        return False
    return all(x == y or DYNAMIC in (x, y) for x, y in zip(a.shape, b.shape, strict=True))
