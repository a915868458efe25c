"""Joins each region with the regions of the same target that it reads from.

A producer stays apart if it also reaches the consumer by another route, since that would be a
cycle. So does one in another scope: its partner may not run, or may use a variable bound between.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.expr.scopes import Scopes
from baton.expr.traversal import post_order
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.partition.annotations import (
    BEGIN,
    END,
    AnnotatedRegion,
    each_function,
    edit_annotations,
    find_regions,
    operands_of,
    outside_composites,
    target_of,
)

type _Edges = Mapping[Hashable, dict[Hashable, None]]


@register_expr_pass("relay-merge-compiler-regions")
def merge_compiler_regions(module: IRModule) -> IRModule:
    """Delete the annotations between neighbouring regions of one target, but make no cycle."""
    return each_function(module, _merge)


def _merge(function: Function) -> Expr:
    regions, scopes = find_regions(function), Scopes(function, outside_composites)
    # A vertex is a region, or a node that lies in none.
    sources: dict[Any, dict[Any, None]] = defaultdict(dict)
    homes: dict[AnnotatedRegion, set[object]] = defaultdict(set)
    for node in scopes.order:
        vertex = regions.get(node, node)
        inputs = (regions.get(x, x) for x in outside_composites(node) if x.children)
        sources[vertex].update((each, None) for each in inputs if each is not vertex)
        if node in regions and not target_of(node):
            homes[regions[node]].add(scopes.of[node])

    graph = _Graph()
    for vertex in post_order(function, sources.__getitem__):
        graph.add(vertex, [*map(_current, sources[vertex])])
        if not isinstance(vertex, AnnotatedRegion):
            continue
        for source in sources[vertex]:
            producer, consumer = _current(source), _current(vertex)
            is_alike = isinstance(producer, AnnotatedRegion) and producer.target == vertex.target
            if not is_alike or producer is consumer or homes[source] != homes[vertex]:
                continue
            if not graph.has_detour(producer, consumer):
                kept, gone = graph.contract(producer, consumer)
                kept.absorb(gone)

    def rule(old: Expr, new: Expr) -> Expr:
        (source,) = operands_of(old)
        is_pair = target_of(old, BEGIN) and target_of(source, END) and old in regions
        is_inner = is_pair and regions[old].whole is regions[source].whole
        return operands_of(operands_of(new)[0])[0] if is_inner else new

    return edit_annotations(function, rule)


def _current(vertex: Any) -> Any:
    return vertex.whole if isinstance(vertex, AnnotatedRegion) else vertex


class _Graph:
    """An acyclic graph that grows from its inputs onwards, and whose edges can be contracted."""

    def __init__(self) -> None:
        self._before: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        self._after: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)

    def add(self, vertex: Hashable, sources: list[Hashable]) -> None:
        for source in sources:
            self._before[vertex][source] = self._after[source][vertex] = None

    def has_detour(self, start: Hashable, end: Hashable) -> bool:
        """Searches from both sides in turn, so that it costs no more than the smaller one."""
        forward, backward = _search(self._after, start, end), _search(self._before, end, start)
        return any(any(arrivals) for arrivals in zip(forward, backward, strict=False))

    def contract(self, a: Any, b: Any) -> tuple[Any, Any]:
        """Gives the vertex that stays, which is the one with more edges, and the other."""
        gone, kept = sorted((a, b), key=lambda x: len(self._before[x]) + len(self._after[x]))
        for edges, opposite in ((self._before, self._after), (self._after, self._before)):
            for neighbour in edges.pop(gone):
                del opposite[neighbour][gone]
                if neighbour is not kept:
                    edges[kept][neighbour] = opposite[neighbour][kept] = None
        return kept, gone


def _search(edges: _Edges, start: Hashable, goal: Hashable) -> Iterator[bool]:
    """For each edge that is met, whether it comes to `goal` from elsewhere than `start`."""
    seen, pending = {start, goal}, [start]
    for vertex in pending:
        for neighbour in edges[vertex]:
            yield neighbour is goal and vertex is not start
            if neighbour not in seen:
                seen.add(neighbour)
                pending.append(neighbour)
