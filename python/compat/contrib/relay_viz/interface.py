"""What a parser and a plotter of one's own must offer, and the parser that suits most plotters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from baton.expr.match import Match
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Op,
    Tuple,
    TupleGetItem,
    Var,
)
from baton.expr.types import TensorType

UNKNOWN_TYPE = "unknown"


class VizNode:
    identity: str
    type_name: str
    detail: str

    def __init__(self, node_id: str, node_type: str, node_detail: str) -> None:
        self.identity, self.type_name, self.detail = node_id, node_type, node_detail

    def __repr__(self) -> str:
        return f"VizNode({self.identity!r}, {self.type_name!r}, {self.detail!r})"


class VizEdge:
    """It runs from a producer's id to a consumer's."""

    start: str
    end: str

    def __init__(self, start_node: str, end_node: str) -> None:
        self.start, self.end = start_node, end_node


type Parsed = tuple[VizNode | None, list[VizEdge]]


class VizParser(ABC):
    @abstractmethod
    def get_node_edges(
        self, node: Expr, relay_param: Mapping[str, Any], node_to_id: Mapping[Expr, str]
    ) -> Parsed:
        """What stands for `node`, if anything does, and the edges that lead to it."""


class VizGraph(ABC):
    @abstractmethod
    def node(self, viz_node: VizNode) -> None: ...

    @abstractmethod
    def edge(self, viz_edge: VizEdge) -> None: ...


class Plotter(ABC):
    @abstractmethod
    def create_graph(self, name: str) -> VizGraph:
        """Is called once for each global function."""

    @abstractmethod
    def render(self, filename: str | None) -> None: ...


def parsed(
    node: Expr, ids: Mapping[Expr, str], type_name: str, detail: str = "", *sources: Expr
) -> Parsed:
    own = ids[node]
    return VizNode(own, type_name, detail), [VizEdge(ids[source], own) for source in sources]


class DefaultVizParser(VizParser):
    """An operator is part of its call's node, and has none of its own."""

    def get_node_edges(
        self, node: Expr, relay_param: Mapping[str, Any], node_to_id: Mapping[Expr, str]
    ) -> Parsed:
        match node:
            case Var():
                kind = "Param" if node.name_hint in relay_param else "Input"
                return parsed(node, node_to_id, f"Var({kind})", _describe_variable(node))
            case Call():
                name, detail = _describe_callee(node)
                callee = [node.op] if isinstance(node.op, Constructor) else []
                return parsed(node, node_to_id, f"Call {name}", detail, *callee, *node.args)
            case Function():
                name = node.attrs.get("Composite", "")
                return parsed(node, node_to_id, f"Func {name}", _lines(node.attrs), node.body)
            case Constant():
                detail = f"shape: {node.data.shape}, dtype: {node.data.dtype}"
                return parsed(node, node_to_id, "Const", detail)
            case Tuple():
                return parsed(node, node_to_id, "Tuple", "", *node.fields)
            case TupleGetItem():
                detail = f"idx: {node.index}"
                return parsed(node, node_to_id, "TupleGetItem", detail, node.tuple_value)
            case Match():
                patterns = "\n".join(repr(each.lhs) for each in node.clauses)
                return parsed(node, node_to_id, "Match", patterns, node.data, *node.bodies)
            case Constructor():
                return parsed(node, node_to_id, "Constructor", node.name_hint)
            case Op() | GlobalVar():
                return None, []
        return parsed(node, node_to_id, UNKNOWN_TYPE, f"don't know how to parse {type(node)}")


def _lines(attrs: Mapping[str, Any] | None) -> str:
    return "\n".join(f"{key}: {value}" for key, value in (attrs or {}).items())


def _describe_variable(variable: Var) -> str:
    facts: dict[str, Any] = {"name_hint": variable.name_hint}
    if isinstance(type_ := variable.type_annotation, TensorType):
        facts |= {"shape": tuple(type_.shape), "dtype": type_.dtype}
    elif type_ is not None:
        facts["type_annotation"] = type_
    return _lines(facts)


def _describe_callee(call: Call) -> tuple[str, str]:
    match callee := call.op:
        case Op():
            return callee.name, _lines(call.attrs)
        case Function():
            return callee.attrs.get("Composite", "Anonymous Func"), _lines(callee.attrs)
        case Constructor():
            return callee.name_hint, f"type: {callee.belong_to}"
        case GlobalVar():
            return "GlobalVar", f"GlobalVar.name_hint: {callee.name_hint}"
    return UNKNOWN_TYPE, ""
