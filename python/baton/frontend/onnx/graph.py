"""ONNX's graphs as plain values: checked, sorted, without dead nodes, with functions resolved."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import onnx
from onnx.defs import OpSchema

from baton.errors import ModelError
from baton.frontend.onnx.extensions import EXTENSIONS
from baton.frontend.onnx.weights import Weights
from baton.support.limits import check_nesting, check_nodes

type Opsets = Mapping[str, int]
type Initializer = onnx.TensorProto | onnx.SparseTensorProto

_NESTED = "subgraphs or functions"


@dataclass(eq=False)
class Node:
    op: str  # with its domain in front, unless that is the default one
    label: str  # how users know it
    inputs: list[str]  # an omitted one is ""
    outputs: list[str]
    attrs: dict[str, Any]  # with the defaults
    opsets: Opsets
    schema: OpSchema | None  # None for a local function or an unknown op
    proto: onnx.NodeProto
    body: Graph | None = None  # of a local function

    @property
    def version(self) -> int:
        """The opset that last changed the op's meaning."""
        assert self.schema
        return self.schema.since_version

    @property
    def subgraphs(self) -> list[Graph]:
        return [value for value in self.attrs.values() if isinstance(value, Graph)]

    @functools.cached_property
    def reads(self) -> list[str]:
        """Its inputs, and what its subgraphs take from the enclosing graphs."""
        captured = [name for graph in self.subgraphs for name in graph.captures]
        return [name for name in (*self.inputs, *captured) if name]

    def wants(self, output: int) -> bool:
        return output < len(self.outputs) and bool(self.outputs[output])


@dataclass(eq=False)
class Graph:
    inputs: list[str]
    outputs: list[str]
    nodes: list[Node]
    initializers: dict[str, Initializer] = field(default_factory=dict)
    captures: list[str] = field(default_factory=list)
    input_ranks: list[int] = field(default_factory=list)  # as declared, or else 0

    def walk(self) -> Iterator[Node]:
        """Every node, those of subgraphs and local functions too."""
        for node in self.nodes:
            yield node
            for graph in (*node.subgraphs, node.body):
                yield from graph.walk() if graph else ()


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {_domain(opset.domain): opset.version for opset in owner.opset_import}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


@dataclass(frozen=True)
class _Context:
    opsets: Opsets
    depth: int = 0
    # In a function's body: the caller's attributes, and the label of the calling node.
    arguments: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    caller: str = ""


class GraphReader:
    def __init__(self, weights: Weights, functions: Iterable[onnx.FunctionProto] = ()) -> None:
        self._weights = weights
        self._functions = {(f.domain, f.name, f.overload): f for f in functions}
        self._node_count = 0
        self._function_sizes: dict[tuple[str, str, str], int] = {}

    def read_main(self, proto: onnx.GraphProto, opsets: Opsets) -> Graph:
        check_nodes(self._expanded_size(proto.node, 0))
        graph = self._read_graph(proto, _Context(opsets))
        graph.inputs = [name for name in graph.inputs if name not in graph.initializers]
        _refuse_captures(graph)
        return graph

    def read_function(self, function: onnx.FunctionProto, call: Node, depth: int = 0) -> Graph:
        """The function's body, as `call` instantiates it."""
        declared = call.schema.attributes.items() if call.schema else ()
        arguments = {name: each.default_value for name, each in declared if each.default_value.type}
        arguments |= {
            each.name: each for each in (*function.attribute_proto, *call.proto.attribute)
        }
        opsets = {**call.opsets, **opsets_of(function)}
        context = _Context(opsets, depth + 1, arguments, call.label)
        outputs = [name if call.wants(i) else "" for i, name in enumerate(function.output)]
        graph = self._arrange(function.node, function.input, outputs, {}, context)
        _refuse_captures(graph)
        return graph

    def _expanded_size(self, protos: Sequence[onnx.NodeProto], depth: int) -> int:
        """Foresees the count of nodes that the import will reach, without expanding anything."""
        check_nesting(depth, _NESTED)
        size = len(protos)
        for proto in protos:
            if (key := (proto.domain, proto.op_type, proto.overload)) in self._functions:
                if key not in self._function_sizes:
                    body = self._functions[key].node
                    self._function_sizes[key] = self._expanded_size(body, depth + 1)
                size += self._function_sizes[key]
            # A loop's body is built once to find its types, and then again.
            builds = 2 if proto.op_type in ("Loop", "Scan") else 1
            for attribute in proto.attribute:
                if attribute.HasField("g"):
                    size += builds * self._expanded_size(attribute.g.node, depth + 1)
        return size

    def _read_graph(self, proto: onnx.GraphProto, context: _Context) -> Graph:
        for tensor in proto.initializer:
            self._weights.check(tensor)
        initializers: dict[str, Initializer] = {each.name: each for each in proto.initializer}
        initializers |= {each.values.name: each for each in proto.sparse_initializer}
        inputs, outputs = ([each.name for each in side] for side in (proto.input, proto.output))
        graph = self._arrange(proto.node, inputs, outputs, initializers, context)
        graph.input_ranks = [len(each.type.tensor_type.shape.dim) for each in proto.input]
        return graph

    def _arrange(
        self,
        protos: Sequence[onnx.NodeProto],
        inputs: Sequence[str],
        outputs: Sequence[str],
        initializers: dict[str, Initializer],
        context: _Context,
    ) -> Graph:
        self._node_count += len(protos)
        check_nodes(self._node_count)
        check_nesting(context.depth, _NESTED)
        given = {*inputs, *initializers}
        nodes = _schedule([self._read_node(proto, context) for proto in protos], given, outputs)
        defined = given.union(*(node.outputs for node in nodes))
        read = dict.fromkeys([*(name for node in nodes for name in node.reads), *outputs])
        captures = [name for name in read if name and name not in defined]
        return Graph(list(inputs), list(outputs), nodes, initializers, captures)

    def _read_node(self, proto: onnx.NodeProto, context: _Context) -> Node:
        names = proto.op_type, proto.domain, *(attribute.name for attribute in proto.attribute)
        # Protobuf gives text that is not UTF-8 as bytes.
        if not all(isinstance(name, str) for name in names):
            raise ModelError(f"the node {_label(proto, context.caller)!r} is damaged")
        proto = _bind_attributes(proto, context.arguments)
        domain = _domain(proto.domain)
        function = self._functions.get((proto.domain, proto.op_type, proto.overload))
        schema = (
            None if function else find_schema(proto.op_type, context.opsets.get(domain), domain)
        )
        node = Node(
            op=f"{domain}.{proto.op_type}" if domain else proto.op_type,
            label=_label(proto, context.caller),
            inputs=list(proto.input),
            outputs=list(proto.output),
            attrs=dict(_defaults(schema)) if schema else {},
            opsets=context.opsets,
            schema=schema,
            proto=proto,
        )
        if function:
            node.body = self.read_function(function, node, context.depth)
            return node
        if schema and (fault := _find_fault(proto, schema)):
            raise ModelError(f"node {node.label!r}: {node.op} {fault}")
        inner = _Context(context.opsets, context.depth + 1, context.arguments, context.caller)
        for attribute in proto.attribute:
            is_graph = attribute.type == onnx.AttributeProto.GRAPH
            value = self._read_graph(attribute.g, inner) if is_graph else _value(attribute)
            node.attrs[attribute.name] = value
        return node


@functools.cache
def find_schema(op_type: str, opset: int | None, domain: str) -> OpSchema | None:
    if opset is None or not 0 < opset < 2**31 or not onnx.defs.has(op_type, opset, domain):
        return EXTENSIONS.get((domain, op_type))
    return onnx.defs.get_schema(op_type, opset, domain)


@functools.cache
def _defaults(schema: OpSchema) -> dict[str, Any]:
    defaults = {name: each.default_value for name, each in schema.attributes.items()}
    return {name: _value(default) for name, default in defaults.items() if default.type}


def _value(attribute: onnx.AttributeProto) -> Any:
    if attribute.type == onnx.AttributeProto.STRING:
        return attribute.s.decode(errors="replace")
    if attribute.type == onnx.AttributeProto.STRINGS:
        return [each.decode(errors="replace") for each in attribute.strings]
    return onnx.helper.get_attribute_value(attribute)


def _bind_attributes(
    proto: onnx.NodeProto, arguments: Mapping[str, onnx.AttributeProto]
) -> onnx.NodeProto:
    """`proto` with its references to the enclosing function's attributes filled in."""
    if not any(attribute.ref_attr_name for attribute in proto.attribute):
        return proto
    bound = onnx.NodeProto()
    bound.CopyFrom(proto)
    del bound.attribute[:]
    for attribute in proto.attribute:
        source = arguments.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if source is not None:
            bound.attribute.append(source)
            bound.attribute[-1].name = attribute.name
    return bound


def _find_fault(proto: onnx.NodeProto, schema: OpSchema) -> str | None:
    for side, names, least, most in (
        ("inputs", proto.input, schema.min_input, schema.max_input),
        ("outputs", proto.output, schema.min_output, schema.max_output),
    ):
        if not least <= len(names) <= most:
            bound = f"at least {least}" if len(names) < least else f"at most {most}"
            return f"has {len(names)} {side}, but takes {bound}"
    for formal, name in zip(schema.inputs, proto.input, strict=False):
        if not name and formal.option == OpSchema.FormalParameterOption.Single:
            return f"needs its input {formal.name}"
    given = {attribute.name: attribute.type for attribute in proto.attribute}
    for name, formal_attribute in schema.attributes.items():
        if formal_attribute.required and name not in given:
            return f"needs the attribute {name}"
        kind: Any = formal_attribute.type
        if name in given and given[name] != kind.value:
            return f"needs the type {kind.name} for its attribute {name}"
    return None


def _label(proto: onnx.NodeProto, caller: str) -> str:
    """The node's name or else its result's, and the PyTorch module that it came from."""
    if caller and not proto.name:
        return caller
    label = str(proto.name or next(filter(None, proto.output), proto.op_type))
    for entry in proto.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            # A Python list of the enclosing modules' paths, and last the call's own name.
            paths = re.findall(r"'([^']*)'", str(entry.value))[:-1]
            label += f" in {paths[-1]}" if paths and paths[-1] else ""
    return f"{caller}/{label}" if caller else label


def _schedule(nodes: list[Node], given: set[str], outputs: Sequence[str]) -> list[Node]:
    """The nodes that the outputs need, each after its operands, otherwise in the model's order."""
    producers: dict[str, Node] = {}
    for node in nodes:
        for name in filter(None, node.outputs):
            if name in producers or name in given:
                raise ModelError(f"node {node.label!r} defines {name!r} a second time")
            producers[name] = node

    def operands(node: Node) -> Iterator[Node]:
        return (producers[name] for name in node.reads if name in producers)

    finished: dict[Node, bool] = {}
    order = []
    for root in nodes:
        stack = [] if root in finished else [(root, operands(root))]
        while stack:
            node, remaining = stack[-1]
            finished[node] = False
            if (operand := next(remaining, None)) is None:
                finished[node] = True
                order.append(stack.pop()[0])
            elif operand not in finished:
                stack.append((operand, operands(operand)))
            elif not finished[operand]:
                raise ModelError(f"the graph has a cycle through node {operand.label!r}")

    needed, live = set(filter(None, outputs)), []
    for node in reversed(order):
        if not needed.isdisjoint(node.outputs):
            node.outputs = [name if name in needed else "" for name in node.outputs]
            needed.update(node.reads)
            live.append(node)
    return live[::-1]


def _refuse_captures(graph: Graph) -> None:
    for name in graph.captures:
        reader = next((node for node in graph.nodes if name in node.reads), None)
        who = f"node {reader.label!r} reads" if reader else "an output is"
        raise ModelError(f"{who} {name!r}, which nothing defines")
