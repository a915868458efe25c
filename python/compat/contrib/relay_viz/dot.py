"""Draws with Graphviz."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from baton.contrib.relay_viz.interface import DefaultVizParser, Plotter, VizEdge, VizGraph, VizNode
from baton.tools.dot import graphviz_errors, import_graphviz, label

DotVizParser = DefaultVizParser

type Attributes = Mapping[str, str]
type NodeStyle = Callable[[VizNode], Attributes]


def _default_style(node: VizNode) -> Attributes:
    return {"shape": "ellipse" if node.type_name.startswith("Var") else "box"}


class DotGraph(VizGraph):
    def __init__(
        self,
        name: str,
        graph_attr: Attributes | None = None,
        node_attr: Attributes | None = None,
        edge_attr: Attributes | None = None,
        get_node_attr: NodeStyle | None = None,
    ) -> None:
        graphviz = import_graphviz()
        # Graphviz draws a box round a subgraph whose name starts with "cluster".
        self.digraph = graphviz.Digraph(
            name=graphviz.escape(f"cluster_{name}"),
            graph_attr=graph_attr,
            node_attr=node_attr,
            edge_attr=edge_attr,
        )
        self.digraph.attr(label=label(name))
        self._style = get_node_attr or _default_style

    def node(self, viz_node: VizNode) -> None:
        lines = [viz_node.type_name, *str(viz_node.detail).splitlines()]
        self.digraph.node(viz_node.identity, **{"label": label(*lines), **self._style(viz_node)})

    def edge(self, viz_edge: VizEdge) -> None:
        self.digraph.edge(viz_edge.start, viz_edge.end)


class DotPlotter(Plotter):
    """`get_node_attr` styles each `VizNode`. `render_kwargs` go to `graphviz.Digraph.render`."""

    def __init__(
        self,
        graph_attr: Attributes | None = None,
        node_attr: Attributes | None = None,
        edge_attr: Attributes | None = None,
        get_node_attr: NodeStyle | None = None,
        render_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        self._graphviz = import_graphviz()
        self._styles = graph_attr, node_attr, edge_attr, get_node_attr
        self._render_kwargs = dict(render_kwargs or {})
        self._graphs: dict[str, DotGraph] = {}

    def create_graph(self, name: str) -> DotGraph:
        graph = self._graphs[name] = DotGraph(name, *self._styles)
        return graph

    def render(self, filename: str | None = None) -> None:
        """Writes the DOT source to `filename`, and by default the drawing to that plus `.pdf`."""
        unnamed = re.sub(r"\W", "_", "_".join(self._graphs))
        filename = filename or self._render_kwargs.get("filename") or unnamed
        whole = self._graphviz.Digraph()
        for graph in self._graphs.values():
            whole.subgraph(graph.digraph)
        with graphviz_errors():
            whole.render(**self._render_kwargs | {"filename": filename})
