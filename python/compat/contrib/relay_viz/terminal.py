"""Draws each function as a tree of text, from its result towards its inputs."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baton.contrib.relay_viz.interface import (
    DefaultVizParser,
    Parsed,
    Plotter,
    VizEdge,
    VizGraph,
    VizNode,
    VizParser,
    parsed,
)
from baton.expr.nodes import Call, Expr, Function, GlobalVar, If, Let, Op
from baton.support.files import write_atomically
from baton.tools.text import printable

# A chain of n residual blocks takes 2^n lines. Beyond this many, no node is expanded twice.
_MOST_LINES = 10_000


class TermVizParser(VizParser):
    """A call's callee is its first child."""

    def get_node_edges(
        self, node: Expr, relay_param: Mapping[str, Any], node_to_id: Mapping[Expr, str]
    ) -> Parsed:
        match node:
            case Call():
                return parsed(node, node_to_id, "Call", "", node.op, *node.args)
            case Function():
                listed = ", ".join(f"Var({each.name_hint})" for each in node.params)
                return parsed(node, node_to_id, "Func", f"[{listed}]", node.body)
            case Let():
                parts = node.var, node.value, node.body
                return parsed(node, node_to_id, "Let", "(var, val, body)", *parts)
            case If():
                return parsed(node, node_to_id, "If", "(cond, true, false)", *node.children)
            case Op():
                return parsed(node, node_to_id, node.name)
            case GlobalVar():
                return parsed(node, node_to_id, "GlobalVar", node.name_hint)
        return DefaultVizParser().get_node_edges(node, relay_param, node_to_id)


class TermGraph(VizGraph):
    """Its root is the node that was added last, which is the function."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._nodes: dict[str, VizNode] = {}
        self._sources: dict[str, list[str]] = defaultdict(list)

    def node(self, viz_node: VizNode) -> None:
        self._nodes[viz_node.identity] = viz_node

    def edge(self, viz_edge: VizEdge) -> None:
        self._sources[viz_edge.end].append(viz_edge.start)

    def render(self) -> str:
        lines = list(itertools.islice(self._lines(repeats=True), _MOST_LINES + 1))
        whole = lines if len(lines) <= _MOST_LINES else self._lines(repeats=False)
        return "\n".join(map(printable, whole))

    def _lines(self, *, repeats: bool) -> Iterator[str]:
        """With `repeats`, a shared node is expanded again under each new prefix."""
        root = next(reversed(self._nodes.values()), None)
        yield f"@{self._name}({_in_line(root.detail) if root else ''})"
        pending = self._children(root.identity, "") if root else []
        expanded = set()
        while pending:
            identity, prefix, is_last = pending.pop()
            node = self._nodes[identity]
            yield f"{prefix}{'`--' if is_last else '|--'}{node.type_name} {_in_line(node.detail)}"
            prefix += "   " if is_last else "|  "
            if (key := (identity, prefix if repeats else "")) not in expanded:
                expanded.add(key)
                pending += self._children(identity, prefix)

    def _children(self, identity: str, prefix: str) -> list[tuple[str, str, bool]]:
        """The last comes first, as a stack wants them."""
        sources = [each for each in self._sources[identity] if each in self._nodes]
        return [(each, prefix, not i) for i, each in enumerate(reversed(sources))]


def _in_line(detail: str) -> str:
    return str(detail).replace("\n", ", ")


class TermPlotter(Plotter):
    def __init__(self) -> None:
        self._name_to_graph: dict[str, TermGraph] = {}  # users' subclasses fill it by this name

    def create_graph(self, name: str) -> TermGraph:
        graph = self._name_to_graph[name] = TermGraph(name)
        return graph

    def render(self, filename: str | None = None) -> None:
        """Prints, unless it is given a file to write."""
        text = "\n".join(graph.render() for graph in self._name_to_graph.values())
        if filename is None:
            print(text)
            return
        with write_atomically(Path(filename)) as file:
            file.write(text.encode())
