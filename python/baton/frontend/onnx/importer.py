"""Walks a graph, and has each node's converter build it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from mlir import ir
from onnx.checker import ValidationError
from onnx.defs import SchemaError
from onnx.shape_inference import InferenceError

from baton.errors import InputError, ModelError, UnsupportedError
from baton.frontend.onnx.branches import at_one_rank, branch
from baton.frontend.onnx.graph import Graph, GraphReader, Node
from baton.frontend.onnx.outputs import settle_outputs
from baton.frontend.onnx.survey import Obstacles, find_obstacle
from baton.frontend.onnx.table import WIDENED_FUNCTIONS, Converter, find_converter
from baton.frontend.onnx.values import Either, Value, decide, tensors_of
from baton.frontend.onnx.weights import Weights
from baton.ir.composing.arrays import cast, widen
from baton.ir.composing.liveness import keep_failures, must_run
from baton.ir.composing.tensor import Extent, Tensor, constant
from baton.ir.dialect import frozen
from baton.ir.dialect.types import accumulator_dtype
from baton.support.limits import check_nodes

_UNDEFINED = "ONNX does not define it for these operands and attributes"

_UNAVAILABLE: Any = object()
"""Stands for the results of an unsupported node, so that the walk can find the other ones."""


class _Skipped(Exception):
    """A subgraph's result is unavailable. The cause has been noted."""


class _LocatedError(ModelError):
    """It already names its node."""


@dataclass
class Call:
    """What a converter sees of its node."""

    node: Node
    scope: Scope

    @property
    def op(self) -> str:
        return self.node.op

    @property
    def attrs(self) -> dict[str, Any]:
        return self.node.attrs

    @property
    def version(self) -> int:
        return self.node.version

    def wants(self, output: int) -> bool:
        return self.node.wants(output)

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Tensor:
        return Tensor(self.scope.importer.weights.read(tensor))

    def run(self, subgraph: Graph, inputs: Sequence[Value], *iterations: Extent) -> list[Any]:
        if len(inputs) != len(subgraph.inputs):
            raise ModelError(f"a subgraph has {len(subgraph.inputs)} inputs, not {len(inputs)}")
        importer, outer = self.scope.importer, self.scope.importer.iterations
        importer.iterations = [*outer, *iterations]
        try:
            return importer.run_inner(subgraph, inputs, self.scope)
        finally:
            importer.iterations = outer


class Scope:
    """The values of one graph. Each is read when first used, and dropped after its last use."""

    def __init__(self, importer: Importer, graph: Graph, outer: Scope | None) -> None:
        self.importer = importer
        self.values: dict[str, Value] = {}
        self._graph = graph
        self._outer = outer
        self._uses = Counter(name for node in graph.nodes for name in node.reads)
        self._uses.update(graph.outputs)

    def __getitem__(self, name: str) -> Value:
        if name not in self.values and name in self._graph.initializers:
            array = self.importer.weights.read(self._graph.initializers[name])
            self.values[name] = Tensor(frozen(array))
        if name in self.values or not self._outer:
            return self.values.get(name)
        return self._outer[name]

    def release(self, names: Sequence[str]) -> None:
        for name in names:
            self._uses[name] -= 1
            if not self._uses[name]:
                self.values.pop(name, None)


class Importer:
    def __init__(self, weights: Weights, random_key: Tensor | None = None) -> None:
        self.weights, self.random_key = weights, random_key
        self._obstacles = Obstacles()
        self._node_count = 0
        self.copies = 1
        """How many times the short loops around the current node are unrolled."""
        self.path: list[str] = []
        """A result's name for the current node, and for each node whose body it lies in."""
        self._decided: dict[object, bool] = {}
        """For each `Either` whose branch encloses the current node, the side that it lies in."""
        self.iterations: list[Extent] = []
        """The iteration that each loop around the current node is in."""

    def run_main(self, graph: Graph, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Build the graph at the insertion point. `inputs` may override initializers."""
        results = self._run(graph, dict(inputs), None)
        self._obstacles.raise_if_any()
        outputs = settle_outputs(dict(zip(graph.outputs, results, strict=True)))
        return dict(zip(outputs, keep_failures([*outputs.values()]), strict=True))

    def run_inner(self, graph: Graph, inputs: Sequence[Value], outer: Scope | None) -> list[Value]:
        given = dict(zip(graph.inputs, inputs, strict=False))
        return [*_available(self._run(graph, given, outer))]

    def _run(self, graph: Graph, inputs: dict[str, Value], outer: Scope | None) -> list[Value]:
        self._count(max(len(graph.nodes), 1))
        scope = Scope(self, graph, outer)
        scope.values = inputs
        for node in graph.nodes:
            results = self._visit(node, scope)
            for position, name in enumerate(node.outputs):
                if name and position >= len(results):
                    raise _LocatedError(f"node {node.label!r}: {node.op} has no output {position}")
                if name:
                    scope.values[name] = results[position]
                    for tensor in tensors_of(results[position]):
                        must_run(tensor)
            scope.release(node.reads)
        return [self._read(scope, name) for name in graph.outputs]

    def _visit(self, node: Node, scope: Scope) -> Sequence[Value]:
        self.path.append(next(filter(None, node.proto.output)))
        try:
            with ir.Location.name(node.label):
                return self._run_node(node, scope)
        finally:
            self.path.pop()

    def _read(self, scope: Scope, name: str) -> Value:
        value = scope[name] if name else None
        for choice, is_true in self._decided.items():
            value = decide(value, choice, is_true)
        return value

    def _run_node(self, node: Node, scope: Scope) -> Sequence[Value]:
        try:
            inputs = [self._read(scope, name) for name in node.inputs]
            if not any(each is _UNAVAILABLE for each in inputs):
                return self._convert(Call(node, scope), inputs)
        except UnsupportedError as error:
            self._obstacles.add(node, str(error).removesuffix(" is not supported"))
        except _Skipped:
            pass
        except _LocatedError:
            raise
        except (ModelError, InputError) as error:
            raise _LocatedError(f"node {node.label!r} ({node.op}): {error}") from None
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            # Converters leave it to Python to notice operands of the wrong rank or length.
            operands = ", ".join(map(_describe, inputs))
            message = f"its operands ({operands}) and attributes do not fit together: {error}"
            raise _LocatedError(f"node {node.label!r} ({node.op}): {message}") from error
        return [_UNAVAILABLE] * len(node.outputs)

    def _run_side(self, call: Call, choice: object, is_true: bool) -> Sequence[Value]:
        self._count(1)
        self._decided[choice] = is_true
        try:
            return _available(self._run_node(call.node, call.scope))
        finally:
            del self._decided[choice]

    def _count(self, nodes: int) -> None:
        self._node_count += nodes
        check_nodes(self._node_count)

    def _convert(self, call: Call, inputs: list[Value]) -> Sequence[Value]:
        node = call.node
        if reason := find_obstacle(node):
            raise UnsupportedError(reason)
        converter = find_converter(node)
        if converter and any(map(_is_counter, self.iterations)):
            for position in map(converter.parameters.index, converter.one_rank_in_loops):
                inputs[position] = at_one_rank(inputs[position])
        read = [self._read(call.scope, name) for name in node.reads] if node.subgraphs else inputs
        if either := next((each for each in read if isinstance(each, Either)), None):
            sides = (partial(self._run_side, call, either.choice, x) for x in (True, False))
            return branch(either.condition, next(sides), next(sides), either.choice)
        if converter:
            build, widens = partial(_call_converter, converter, call), converter.widen
        else:
            build = partial(self._call_function, node)
            widens = not node.body and node.op in WIDENED_FUNCTIONS
        return _in_float32(build, inputs) if widens else build(inputs)

    def _call_function(self, node: Node, inputs: list[Value]) -> Sequence[Value]:
        body = node.body or GraphReader(self.weights).read_function(_expand(node, inputs), node)
        return self.run_inner(body, [*inputs, *[None] * len(body.inputs)], None)


def _is_counter(number: Extent) -> bool:
    """Whether an iteration's number is known only at run time, because its loop is not unrolled."""
    return isinstance(number, Tensor) and not number.is_folded


def _available(values: Sequence[Value]) -> Sequence[Value]:
    if any(each is _UNAVAILABLE for each in values):
        raise _Skipped
    return values


def _describe(value: Value) -> str:
    if isinstance(value, Tensor):
        return str(value.spec)
    if isinstance(value, Either):
        return f"{_describe(value.if_true)} or {_describe(value.if_false)}"
    return "none" if value is None else "a sequence"


def _call_converter(converter: Converter, call: Call, inputs: list[Value]) -> Sequence[Value]:
    promoted = {
        name: constant(call.attrs[name], np.int64 if call.attrs[name] == [] else None)
        for name in converter.parameters[len(inputs) :]
        if name in call.attrs
    }
    results = converter.function(call, *inputs, **promoted)
    return results if isinstance(results, tuple) else (results,)


def _in_float32(
    build: Callable[[list[Value]], Sequence[Value]], inputs: list[Value]
) -> Sequence[Value]:
    """Builds a node on widened half floats, and rounds its results to its first input's dtype."""
    if not isinstance(inputs[0], Tensor):
        return build(inputs)
    narrow = inputs[0].dtype
    results = build([widen(each) if isinstance(each, Tensor) else each for each in inputs])
    wide = accumulator_dtype(narrow)
    return [cast(x, narrow) if isinstance(x, Tensor) and x.dtype == wide else x for x in results]


def _expand(node: Node, inputs: list[Value]) -> onnx.FunctionProto:
    """The body that ONNX defines for the node's op."""
    schema: Any = node.schema
    opset = node.opsets[schema.domain]
    if versions := schema.context_dependent_function_opset_versions:
        version = max((each for each in versions if each <= opset), default=min(versions))
        types = [_type_proto(each).SerializeToString() for each in inputs]
        try:
            body = schema.get_context_dependent_function_with_opset_version(
                version, node.proto.SerializeToString(), types
            )
        except (RuntimeError, InferenceError, SchemaError, ValidationError) as error:
            raise ModelError(f"{_UNDEFINED}: {error}") from None
    else:
        versions = schema.function_opset_versions
        version = max((each for each in versions if each <= opset), default=min(versions))
        body = schema.get_function_with_opset_version(version)
    if not body and any(isinstance(x, Tensor) and not x.spec.is_static for x in inputs):
        raise UnsupportedError("an operand whose size is known only at run time")
    if not body:
        raise ModelError(_UNDEFINED)
    return onnx.FunctionProto.FromString(body)


def _type_proto(value: Value) -> onnx.TypeProto:
    if not isinstance(value, Tensor):
        return onnx.TypeProto()
    shape = [extent if extent >= 0 else None for extent in value.spec.shape]
    code = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_type_proto(code, shape)
