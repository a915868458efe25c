"""One block as a dataflow graph, with what fusion needs: kinds, edges and post-dominators."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field

from mlir import ir

from baton.ir.dialect import Node, Pattern, users
from baton.ir.extents import has_formulas
from baton.passes.graph.matching import GENERATORS, same_extents
from baton.passes.graph.scopes import post_order

_EMBEDDED_ELEMENTS = ("i1", "i32", "i64", "f32", "f64")


@dataclass(eq=False)
class Vertex:
    node: Node
    index: int  # in post-order, so below that of each consumer
    kind: Pattern
    consumers: list[Vertex] = field(default_factory=list)
    dominator: Vertex | None = None  # the nearest op that every route to a result passes
    route_kind: Pattern = Pattern.ELEMWISE  # the highest kind of an edge on the way there

    def route(self, limit: int) -> set[Vertex] | None:
        """The ops strictly between this one and its dominator, unless more than `limit`."""
        between: set[Vertex] = set()
        pending = list(self.consumers)
        while pending and len(between) <= limit:
            vertex = pending.pop()
            if vertex is not self.dominator and vertex not in between:
                between.add(vertex)
                pending += vertex.consumers
        return between if len(between) <= limit else None


def dataflow_graph(block: ir.Block, reach: int, patterns: Mapping[str, Pattern]) -> list[Vertex]:
    """The relay ops of `block` in post-order. `patterns` overrides those of some operators.

    An op gets no dominator if it could not fuse with it anyway: because more than `reach` ops
    lie between, or an opaque one. That keeps the time linear.
    """
    vertices = [
        Vertex(node, index, _kind(node, _pattern(node, patterns)))
        for index, node in enumerate(post_order(block))
    ]
    by_op = {vertex.node.op: vertex for vertex in vertices}
    for vertex in reversed(vertices):
        if vertex.kind == Pattern.OPAQUE:
            continue
        value = vertex.node.result
        consumers = [by_op.get(user) for user in users(value)]
        vertex.consumers = [each for each in consumers if each]
        if consumers and all(consumers):
            vertex.route_kind = max(_edge_kind(value, each) for each in vertex.consumers)
            if vertex.route_kind != Pattern.OPAQUE:
                _find_dominator(vertex, vertices, reach)
    return vertices


def _find_dominator(vertex: Vertex, vertices: list[Vertex], reach: int) -> None:
    """Follow the consumers' dominators, always the earliest first, until they all meet."""
    seen = {consumer.index for consumer in vertex.consumers}
    frontier = sorted(seen)
    while len(frontier) > 1:
        earliest = vertices[heapq.heappop(frontier)]
        if not earliest.dominator or len(seen) > reach:
            return
        vertex.route_kind = max(vertex.route_kind, earliest.route_kind)
        if earliest.dominator.index not in seen:
            seen.add(earliest.dominator.index)
            heapq.heappush(frontier, earliest.dominator.index)
    vertex.dominator = vertices[frontier[0]]


def _pattern(node: Node, patterns: Mapping[str, Pattern]) -> Pattern:
    if node.name == "custom":
        return Pattern(node.attrs.op_pattern)
    return patterns.get(node.name, node.schema.pattern)


def _kind(node: Node, pattern: Pattern) -> Pattern:
    if node.name == "constant":
        type_ = node.result.type
        is_scalar = type_.rank == 0 and str(type_.element_type) in _EMBEDDED_ELEMENTS
        return Pattern.ELEMWISE if is_scalar else Pattern.OPAQUE
    if node.name in GENERATORS:
        return Pattern.OPAQUE  # Each group that reads it gets a copy.
    if node.name == "tuple_get_item":
        fields = node.operands[0].type
        is_flat = all(_is_tensor(fields.get_type(i)) for i in range(fields.num_types))
        return Pattern.INJECTIVE if is_flat else Pattern.OPAQUE
    if node.name == "tuple" or pattern == Pattern.OPAQUE:
        return pattern
    # Unknown extents that come from known ones must depend on the data.
    is_data_dependent = not has_formulas(node.result) and all(map(has_formulas, node.operands))
    return Pattern.OPAQUE if is_data_dependent else pattern


def _edge_kind(value: ir.Value, consumer: Vertex) -> Pattern:
    if consumer.kind == Pattern.TUPLE:
        return Pattern.INJECTIVE if _is_tensor(value.type) else Pattern.OPAQUE
    if consumer.kind == Pattern.BROADCAST and _keeps_shape(value, consumer.node.result):
        return Pattern.ELEMWISE
    return consumer.kind


def _keeps_shape(operand: ir.Value, result: ir.Value) -> bool:
    if not _is_tensor(operand.type) or not _is_tensor(result.type):
        return False
    if has_formulas(operand) and has_formulas(result):
        return same_extents(operand, result)
    # Relay's rule takes one `?` for another. That decides only the groups, and no result.
    return bool(operand.type.shape == result.type.shape)


def _is_tensor(type_: ir.Type) -> bool:
    return isinstance(type_, ir.RankedTensorType)
