"""Analyses a graph without its shapes: what is unsupported, and which inputs decide shapes."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence

import onnx

from baton.errors import UnsupportedError
from baton.frontend.onnx.graph import Graph, Node
from baton.frontend.onnx.table import CONVERTERS, STATIC_INPUTS_OF_FUNCTIONS, find_converter
from baton.frontend.onnx.weights import Weights
from baton.runtime.signature import TensorInfo

# A shape or a list of attribute values is this short. Anything longer is data.
_MOST_STATIC_ELEMENTS = 64
# The results of these ops are data, and never a shape, whichever inputs they come from.
_DATA_SOURCES = {"Compress", "Conv", "Gemm", "MatMul", "NonMaxSuppression", "NonZero", "Unique"}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")


class Obstacles:
    """Collects what is unsupported, so that one error can list it all."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str], list[str]] = {}

    def add(self, node: Node, reason: str) -> None:
        self._nodes.setdefault((node.op, reason), []).append(node.label)

    def raise_if_any(self) -> None:
        lines = []
        for (op, reason), labels in self._nodes.items():
            count = "1 node:" if len(labels) == 1 else f"{len(labels)} nodes, first"
            lines.append(f"\n  {op}: {reason} ({count} {labels[0]!r})")
        if lines:
            raise UnsupportedError("the model needs what is unsupported:" + "".join(lines))


def has_function_body(schema: onnx.defs.OpSchema) -> bool:
    """Whether ONNX defines the op by other ops."""
    return schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]


def find_obstacle(node: Node) -> str | None:
    """Why the node cannot be imported, as far as its op, opset and attributes tell."""
    if node.body:
        return None
    domain = node.op.rpartition(".")[0]
    opset = node.opsets.get(domain)
    converter = find_converter(node)
    if not node.schema or not (converter or has_function_body(node.schema)):
        if node.op not in CONVERTERS and not (opset and onnx.defs.has(node.op) and not node.schema):
            return "the op"
        return f"the op at opset {opset}" if opset else "the op, as the model names no opset"
    if not domain and opset and opset > onnx.defs.onnx_opset_version():
        return f"opset {opset}, as the newest known is {onnx.defs.onnx_opset_version()}"
    for attribute in node.proto.attribute:
        if attribute.name not in node.schema.attributes and not attribute.name.startswith("_"):
            return f"the attribute {attribute.name} at opset {opset}"
    for name, allowed in converter.choices.items() if converter else ():
        value = node.attrs.get(name, [])
        if any(each not in allowed for each in (value if isinstance(value, list) else [value])):
            is_type = name in _TYPE_ATTRIBUTES and value in onnx.TensorProto.DataType.values()
            shown = onnx.TensorProto.DataType.Name(value) if is_type else repr(value)
            return f"the attribute {name} = {shown}"
    return None


def check_support(graph: Graph) -> None:
    obstacles = Obstacles()
    for node in graph.walk():
        if reason := find_obstacle(node):
            obstacles.add(node, reason)
    obstacles.raise_if_any()


def draws_numbers(graph: Graph, weights: Weights) -> bool:
    """Whether the graph has a random op, or a Dropout that may be in training mode."""
    nodes = list(graph.walk())
    stored = {x.outputs[0]: x.attrs.get("value") for x in nodes if x.op == "Constant"}
    copies = {x.outputs[0]: x.inputs[0] for x in nodes if x.op == "Identity" and x.schema}
    for each in graph, *(inner for node in nodes for inner in node.subgraphs):
        stored |= each.initializers

    def may_train(dropout: Node) -> bool:
        if dropout.version < 7:
            return not dropout.attrs["is_test"]
        mode = "".join(dropout.inputs[2:])
        tensor = stored.get(copies.get(mode, mode))
        return bool(mode if tensor is None else weights.read(tensor).any())

    return any(
        _is_random(node) or (node.schema and node.op == "Dropout" and may_train(node))
        for node in nodes
    )


def _is_random(node: Node) -> bool:
    converter = find_converter(node)
    return converter is not None and converter.is_random


def find_shape_inputs(graph: Graph, inputs: Sequence[TensorInfo]) -> tuple[str, ...]:
    """The inputs whose values decide a shape or an attribute.

    A shape that also depends on real data, such as a count of tokens, is left to run time:
    specialising on the data would mean computing the model while importing it.
    """
    tracer = _Tracer(data=1 << len(inputs))
    sources = {x.name: 1 << i if _is_short(x) else tracer.data for i, x in enumerate(inputs)}
    tracer.trace(graph, sources, {})
    return tuple(each.name for i, each in enumerate(inputs) if tracer.deciding >> i & 1)


def find_switch(graph: Graph, inputs: Sequence[TensorInfo]) -> str | None:
    """The input that chooses between two whole models, as in a decoder with and without a past."""
    flags = {x.name for x in inputs if x.dtype.kind == "b" and x.shape in ((), (1,))}
    for node in graph.nodes:
        gives_all = len(graph.outputs) > 1 and set(graph.outputs) <= set(node.outputs)
        if node.op == "If" and gives_all and node.inputs[0] in flags:
            return node.inputs[0]
    return None


def _is_short(value: TensorInfo) -> bool:
    if value.shape is None:
        return value.dtype.kind == "i"
    if len(value.shape) != 1:
        return not value.shape
    [length] = value.shape
    return length <= _MOST_STATIC_ELEMENTS if isinstance(length, int) else value.dtype.kind == "i"


class _Tracer:
    """Follows values forward. A set of inputs is a bit mask, with one bit for all real data,
    and one for all that comes out of a loop."""

    def __init__(self, data: int) -> None:
        self.data, self._looped = data, data << 1
        self.deciding = 0

    def trace(self, graph: Graph, inputs: dict[str, int], outer: Mapping[str, int]) -> list[int]:
        local = dict.fromkeys(graph.initializers, 0) | inputs
        sources: MutableMapping[str, int] = ChainMap(local, outer)  # type: ignore[arg-type]
        for node in graph.nodes:
            results = self._trace_node(node, sources)
            sources.update((n, r) for n, r in zip(node.outputs, results, strict=False) if n)
        return [sources.get(name, 0) for name in graph.outputs]

    def _trace_node(self, node: Node, sources: Mapping[str, int]) -> list[int]:
        operands = [sources.get(name, 0) for name in node.inputs]
        if node.body:
            return self.trace(node.body, dict(zip(node.body.inputs, operands, strict=False)), {})
        converter = find_converter(node)
        static = (
            converter.static_positions if converter else STATIC_INPUTS_OF_FUNCTIONS.get(node.op)
        )
        # A sequence that a loop builds is packed, and so takes any position as it runs.
        is_packed = node.op.startswith("Sequence") and any(x & self._looped for x in operands[:1])
        for position in () if is_packed else static or ():
            if position < len(operands) and not operands[position] & self.data:
                self.deciding |= operands[position]
        for subgraph in node.subgraphs:
            self.trace(subgraph, dict.fromkeys(subgraph.inputs, self.data), sources)
        reads = {"Shape": [], "Size": [], "CastLike": node.inputs[:1]}.get(node.op, node.reads)
        joint = self._looped if node.op == "Loop" else 0
        for name in reads:
            joint |= sources.get(name, 0)
        if (joint & ~self._looped and node.op in _DATA_SOURCES) or _is_random(node):
            joint |= self.data
        return [joint] * len(node.outputs)
