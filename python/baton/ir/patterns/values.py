"""The dialect as the matcher sees it. A node is a value, or else the name of an operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, SCHEMAS, Node, constant_value, producer, spec_of, users
from baton.ir.dialect.custom import read_call_attrs
from baton.ir.module import input_names
from baton.ir.native import native
from baton.ir.patterns import language as p
from baton.ir.patterns.matcher import MISSING, find_match

_KINDS = {"constant": "constant", "tuple": "tuple", "tuple_get_item": "tuple_getitem", "if": "if"}


def match(pattern: p.DFPattern, value: ir.Value) -> dict[p.DFPattern, Any] | None:
    """The value that each part of `pattern` meets, if the whole matches at `value`.

    An operator's pattern gives the operator's name. The parts of an alternative that was not
    taken are absent. Whether inner values have other uses is for the caller to ask.
    """
    found = find_match(_Values(), pattern, value)
    return None if found is None else {part: nodes[0] for part, nodes in found.items()}


class _Values:
    """Whatever is not plain dataflow or a branch appears as a variable."""

    def __init__(self) -> None:
        self._producers: dict[ir.Value, Any] = {}

    def _producer(self, value: ir.Value) -> Any:
        if value not in self._producers:
            self._producers[value] = producer(value)
        return self._producers[value]

    def kind(self, node: Any) -> str:
        if isinstance(node, str):
            return "op"
        if not (source := self._producer(node)):
            return "var"
        return _KINDS.get(source.name, "call" if source.is_operator else "var")

    def parts(self, node: Any) -> Sequence[Any]:
        if (kind := self.kind(node)) in ("op", "var"):
            return ()
        source = self._producer(node)
        if kind == "call":
            return [source.op_name, *source.operands]
        ends = (list(region.blocks[0])[-1] for region in source.op.regions)
        return [*source.operands, *(end.operands[0] for end in ends)]

    def label(self, node: Any) -> Any:
        if isinstance(node, str):
            return node
        if source := self._producer(node):
            return vars(source.attrs).get("name_hint" if source.name == "var" else "index")
        block = node.owner
        if isinstance(block, ir.Block) and block.owner.operation.name == "func.func":
            return input_names(block.owner)[ir.BlockArgument(node).arg_number]
        return None

    def attribute(self, node: Any, key: str) -> Any:
        if isinstance(node, str):
            if (schema := SCHEMAS.get(node)) is None:
                return MISSING
            built_in = {"TOpPattern": schema.pattern, "TOpIsStateful": schema.stateful}
            return built_in.get(key, MISSING)
        if self.kind(node) != "call":
            return MISSING
        call = self._producer(node)
        attrs = read_call_attrs(call) if call.name == "custom" else vars(call.attrs)
        return (attrs or {}).get(key, MISSING)

    def fits(self, node: Any, pattern: p.DFPattern) -> bool:
        if isinstance(pattern, p.ExprPattern):
            return _equals(node, pattern.expr)
        if isinstance(node, str):
            return False
        if isinstance(pattern, p.TypePattern):
            return bool(node.type == pattern.type)
        if not isinstance(node.type, ir.RankedTensorType):
            return False
        if isinstance(pattern, p.DataTypePattern):
            return spec_of(node).dtype == np.dtype(pattern.dtype)
        assert isinstance(pattern, p.ShapePattern)
        wanted = tuple(each if isinstance(each, int) else DYNAMIC for each in pattern.shape)
        return spec_of(node).shape == wanted

    def use_count(self, node: Any) -> int:
        return 1 if isinstance(node, str) else len(users(node))

    def users_before(self, node: Any, root: Any) -> Sequence[Any] | None:
        last = root.owner.operation
        found = users(node)
        for user in found:
            is_beside = ir.InsertionPoint(user).block == ir.InsertionPoint(last).block
            if not is_beside or not Node.of(user) or native.is_before(last, user):
                return None
        return [user.result for user in found]


def _equals(node: Any, expr: Any) -> bool:
    if expr.hook == "op":
        return bool(node == expr.name)
    if expr.hook != "constant":
        raise UnsupportedError("on the dialect, is_expr takes only an operator or a constant")
    found, wanted = None if isinstance(node, str) else constant_value(node), expr.data.numpy()
    if found is None or (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        return False
    return found.tobytes() == wanted.tobytes()
