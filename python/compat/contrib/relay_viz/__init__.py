"""Draws an `IRModule`: a parser turns each expression into a node, and a plotter draws those."""

from collections.abc import Mapping
from typing import Any

from baton.contrib.relay_viz.dot import DotGraph, DotPlotter, DotVizParser
from baton.contrib.relay_viz.interface import (
    DefaultVizParser,
    Plotter,
    VizEdge,
    VizGraph,
    VizNode,
    VizParser,
)
from baton.contrib.relay_viz.terminal import TermGraph, TermPlotter, TermVizParser
from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.expr.traversal import post_order
from baton.ir.module import ENTRY

__all__ = [
    "DefaultVizParser",
    "DotGraph",
    "DotPlotter",
    "DotVizParser",
    "Plotter",
    "RelayVisualizer",
    "TermGraph",
    "TermPlotter",
    "TermVizParser",
    "VizEdge",
    "VizGraph",
    "VizNode",
    "VizParser",
]


class RelayVisualizer:
    """Gives the plotter a graph for each global function. By default it draws for a terminal."""

    def __init__(
        self,
        relay_mod: IRModule,
        relay_param: Mapping[str, Any] | None = None,
        plotter: Plotter | None = None,
        parser: VizParser | None = None,
    ) -> None:
        self._plotter = TermPlotter() if plotter is None else plotter
        parser = TermVizParser() if parser is None else parser
        parameters = {} if relay_param is None else relay_param
        names = [each.name_hint for each in relay_mod.get_global_vars()]
        count = 0
        for name in sorted(names, key=lambda name: (name != ENTRY, name)):
            nodes = post_order(relay_mod[name])
            ids: dict[Expr, str] = {node: str(i) for i, node in enumerate(nodes, count)}
            count += len(nodes)
            graph = self._plotter.create_graph(name)
            for node in nodes:
                viz_node, edges = parser.get_node_edges(node, parameters, ids)
                if viz_node is not None:
                    graph.node(viz_node)
                for edge in edges:
                    graph.edge(edge)

    def render(self, filename: str | None = None) -> None:
        self._plotter.render(filename=filename)
