"""Evaluates, at compile time, the ops whose operands are all constants.

A constant is a `relay.constant`, or an `arith.constant` of a dense tensor.
An item of a literal tuple becomes that field, constant or not. A branch on a constant becomes the
side it takes, a let of a constant goes, and `shape_of` needs only a static shape. Ops without
operands, stateful ops, QNN's ops and the bodies of fused groups are left alone, and so is an op
that would fail (it may never run) or whose result is past the limit on folded constants, or that
has a formula of the function's sizes. Nothing is reassociated: `(x + c1) + c2` stays.
"""

import numpy as np
from mlir import ir

from baton.errors import InputError, UnsupportedError
from baton.ir.dialect import Node, constant_value, frozen, ops, producer, spec_of, users
from baton.ir.dialect.constants import read_elements
from baton.ir.dialect.types import flatten, is_supported_tensor
from baton.ir.folding import fold, room_for
from baton.ir.meaning import MEANINGS, Value, evaluate
from baton.ir.native import native
from baton.passes.graph.matching import (
    QNN_OPS,
    SHAPE_QUERIES,
    forward_literal_item,
    is_pointwise,
    with_type,
)
from baton.passes.graph.scopes import inline_block
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _arith_constant(value: ir.Value) -> ir.Operation | None:
    """The `arith.constant` that gives `value`, if a `relay.constant` could hold the same."""
    op = native.defining_op(value, "arith.constant")
    if op is None or not is_supported_tensor(value.type):
        return None
    dense = (ir.DenseElementsAttr, ir.DenseResourceElementsAttr)
    return op if any(kind.isinstance(op.attributes["value"]) for kind in dense) else None


def known_value(value: ir.Value) -> Value | None:
    """The data of a constant, or of nested tuples of them."""
    if coerced := producer(value, "coerce"):
        return known_value(coerced.operands[0])
    if literal := producer(value, "tuple"):
        fields = [known_value(field) for field in literal.operands]
        known = tuple(field for field in fields if field is not None)
        return known if len(known) == len(fields) else None
    if upstream := _arith_constant(value):
        return read_elements(upstream.attributes["value"])
    return constant_value(value)


def materialize(value: Value) -> ir.Value:
    """Constants that take over the arrays in `value`."""
    if isinstance(value, tuple):
        return ops.tuple(*map(materialize, value))
    return ops.constant(frozen(np.asarray(value)))


def _is_splat(value: Value) -> bool:
    return not isinstance(value, tuple) and value.size > 0 and not any(value.strides)


def _stored_elements(value: Value) -> int:
    return sum(1 if _is_splat(leaf) else leaf.size for leaf in flatten(value))


def _stored_bytes(value: Value) -> int:
    return sum(leaf.itemsize if _is_splat(leaf) else leaf.nbytes for leaf in flatten(value))


def _evaluate(node: Node, operands: list[Value]) -> Value | None:
    """As `fold`, but arithmetic on splats gives a splat, without ever spelling it out."""
    if not all(map(_is_splat, operands)) or not is_pointwise(node) or not node.spec.is_static:
        return fold(node, operands)
    with np.errstate(all="ignore"):
        elements = [np.asarray(leaf.flat[0]) for leaf in flatten(tuple(operands))]
        element = np.asarray(MEANINGS[node.name](node, *elements)).flat[:1].astype(node.spec.dtype)
    return np.broadcast_to(element.reshape(()), node.spec.shape)


class _Folder:
    """Results stay arrays until an op that is not folded needs them.

    A constant's data lives as long as the context, so the steps of a chain must not become ones.
    """

    def __init__(self, rewriter: Rewriter, max_growth: int) -> None:
        self._rewriter = rewriter
        self._max_growth = max_growth
        self._results: dict[ir.Value, Value] = {}
        self._uses_to_come: dict[ir.Value, int] = {}

    def run(self) -> None:
        for node in self._rewriter.nodes():
            if forward_literal_item(self._rewriter, node):
                self._rewriter.count("forwarded")
                continue
            if (result := self._result_of(node)) is not None:
                self._keep(node, result)
                continue
            for operand in node.operands:
                self._make_constant(operand)
            if node.name == "if":
                self._take_branch(node)
            elif node.name == "var":
                self._drop_let(node)
        for value in reversed(list(self._results)):
            self._make_constant(value)

    def _result_of(self, node: Node) -> Value | None:
        if node.name in ("tuple", *QNN_OPS) or node.name not in MEANINGS or node.schema.stateful:
            return None
        if node.name in SHAPE_QUERIES and (spec := spec_of(node.operands[0])).is_static:
            return evaluate(node, [np.broadcast_to(spec.dtype.type(0), spec.shape)])
        found = [self._operand(node, operand) for operand in node.operands]
        operands = [operand for operand in found if operand is not None]
        if not found or len(operands) != len(found):
            return None
        try:
            result = _evaluate(node, operands)
        except (InputError, UnsupportedError):  # A user's operator may have no compute function.
            return None
        # A broadcast costs nothing until it becomes a constant.
        if result is None or _stored_elements(result) > room_for(operands):
            return None
        growth = _stored_bytes(result) - _stored_bytes(tuple(operands))
        return None if 0 <= self._max_growth < growth else result

    def _operand(self, user: Node, value: ir.Value) -> Value | None:
        if value in self._results:
            return self._results[value]
        # Narrow weights are too large to keep widened, but their sums are not.
        cast = producer(value, "cast") if user.name == "sum" else None
        if cast and (narrow := known_value(cast.operands[0])) is not None:
            return fold(cast, [narrow])
        return known_value(value)

    def _keep(self, node: Node, result: Value) -> None:
        self._rewriter.count("evaluated")
        self._results[node.result] = result
        self._uses_to_come[node.result] = len(users(node.result))
        for operand in filter(self._results.__contains__, node.operands):
            self._uses_to_come[operand] -= 1
            if not self._uses_to_come[operand]:
                del self._results[operand]

    def _make_constant(self, value: ir.Value) -> None:
        result = self._results.pop(value, None)
        if result is not None and self._rewriter.is_live(value.owner):
            with self._rewriter.at(value.owner):
                self._rewriter.replace(value.owner, with_type(materialize(result), value.type))

    def _take_branch(self, node: Node) -> None:
        if (condition := known_value(node.operands[0])) is not None:
            block = node.op.regions[0 if condition else 1].blocks[0]
            *_, terminator = block
            self._make_constant(terminator.operands[0])  # It is about to gain uses.
            inline_block(self._rewriter, node, block)
            self._rewriter.count("forwarded")

    def _drop_let(self, variable: Node) -> None:
        (value,) = variable.operands
        if not isinstance(known_value(value), np.ndarray):
            return
        self._rewriter.count("forwarded")
        for user in dict.fromkeys(users(variable.result)):
            if user.name == "relay.let" and user.operands[0] == variable.result:
                self._make_constant(user.operands[1])  # It is about to gain uses.
                self._rewriter.replace(user, user.operands[1])
        if self._rewriter.is_live(variable):
            with self._rewriter.at(variable):
                self._rewriter.replace(variable, with_type(value, variable.result.type))


@register_pass(
    "relay-fold-constant",
    statistics={
        "evaluated": "Ops computed at compile time",
        "forwarded": "Items, branches and lets replaced by their values",
    },
)
def fold_constant(rewriter: Rewriter, *, max_growth: int = -1) -> None:
    """Evaluate the ops whose operands are all constants.

    Unless it is negative, `max-growth` keeps any op whose result would take that many more bytes
    than its operands, as a broadcast may. A tensor of one repeated value takes no room.
    """
    # The rewriter erases only relay ops as they fall out of use.
    upstream = native.find_ops(rewriter.root, "arith.constant", [])
    used = [op for op in upstream if native.is_used(op.result)]
    _Folder(rewriter, max_growth).run()
    for op in used:
        if rewriter.is_live(op) and not native.is_used(op.result):
            rewriter.erase(op)
