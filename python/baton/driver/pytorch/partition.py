"""Divides a pure graph of ATen's ops between Baton and PyTorch.

Baton gets all the arithmetic on tensors. PyTorch keeps what has a meaning only there:

- Random ops, so that they draw from its generator, and ops that depend on where elements lie in
  memory. Each of these is a barrier: it ends one region, and the next starts after it.
- The views among the results, so that they have eager mode's strides and share memory as there.
- Results that are Python's numbers, and arithmetic on its floats, which ONNX would do in float32.
- Assertions.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.operator_schemas import normalize_function

type RegionCompiler = Callable[[fx.GraphModule, Sequence[fx.Node]], Callable[..., Sequence[Any]]]
"""Compiles a region, given its body and the nodes of the whole graph that are its operands."""

_aten = torch.ops.aten
_ASSERTIONS = (_aten._assert_async.default, _aten._assert_async.msg, _aten._assert_scalar.default)
_CONVERSIONS = (_aten._local_scalar_dense.default, _aten.scalar_tensor.default)
_ON_MEMORY = (
    *(_aten.as_strided, _aten.as_strided_copy, _aten.as_strided_scatter),
    *(_aten.sym_stride, _aten.sym_storage_offset),
)


def partition(module: fx.GraphModule, compile_region: RegionCompiler) -> fx.GraphModule:
    """A module that does the same, by calling compiled regions."""
    nodes = list(module.graph.nodes)
    kept = [x for x in nodes if x.op in ("placeholder", "output") or _is_kept(x)]
    regions = _Regions(nodes, kept)
    graph, copies = fx.Graph(), dict[fx.Node, fx.Node]()
    root = fx.GraphModule(module, module.graph)

    def copy(node: fx.Node) -> fx.Node:
        if node not in copies and (number := regions.source_of(node)) is not None:
            body, operands = regions.extract(module, number)
            setattr(root, name := f"region_{number}", compile_region(body, operands))
            call = graph.call_module(name, tuple(map(copy, operands)))
            for position, result in enumerate(regions.results[number]):
                copies[result] = graph.call_function(operator.getitem, (call, position))
        elif node not in copies:
            copies[node] = graph.node_copy(node, copy)
        return copies[node]

    for node in kept:
        copy(node)
    return fx.GraphModule(root, graph)


class _Regions:
    """Region n computes what is needed of the nodes between barriers n and n + 1."""

    def __init__(self, nodes: Sequence[fx.Node], kept: Sequence[fx.Node]) -> None:
        self._nodes = nodes
        self._numbers: dict[fx.Node, int | None] = {}
        self._early: set[fx.Node] = set()
        """The numbers that PyTorch can work out without any region."""
        barriers = 0
        for node in nodes:
            if _gives_number(node) and all(map(self._is_at_hand, node.all_input_nodes)):
                self._early.add(node)
            if node in self._early and _involves_float(node):
                self._numbers[node] = None
            elif node.target is operator.getitem:
                self._numbers[node] = self._numbers[node.args[0]]
            else:
                barriers += _is_barrier(node)
                is_own = node.op == "call_function" and not _is_kept(node)
                self._numbers[node] = barriers if is_own or _is_subgraph(node) else None

        self.results: dict[int, dict[fx.Node, None]] = defaultdict(dict)
        self._demanded: set[fx.Node] = set()
        for node in kept:
            self._demand(node)
        for number in range(barriers, -1, -1):
            for operand in self._trace(number)[1]:
                self._demand(operand)

    def source_of(self, node: fx.Node) -> int | None:
        """The region from which PyTorch gets this value, or None if it makes the value itself."""
        is_light = _is_view(node) or _is_on_numbers(node) or node.target in _CONVERSIONS
        if is_light or node in self._early:
            return None
        return self._numbers[node]

    def extract(self, module: fx.GraphModule, number: int) -> tuple[fx.GraphModule, list[fx.Node]]:
        """A region's body and its operands."""
        members, operands = self._trace(number)
        graph = fx.Graph()
        copies = {each: graph.placeholder(each.name) for each in operands}
        for operand, placeholder in copies.items():
            placeholder.meta["val"] = operand.meta["val"]
        for node in members:
            copies[node] = graph.node_copy(node, copies.__getitem__)
        graph.output(tuple(copies[each] for each in self.results[number]))
        return fx.GraphModule(module, graph), operands

    def _is_at_hand(self, node: fx.Node) -> bool:
        return node in self._early or self._numbers[node] is None

    def _demand(self, node: fx.Node) -> None:
        """Note that PyTorch must have this node's value."""
        if node in self._demanded:
            return
        self._demanded.add(node)
        if (number := self.source_of(node)) is not None:
            self.results[number][node] = None
        else:
            for operand in node.all_input_nodes:
                self._demand(operand)

    def _trace(self, number: int) -> tuple[list[fx.Node], list[fx.Node]]:
        """A region's nodes and its operands. It repeats earlier nodes that cost nothing."""
        needed, members, operands = set(self.results[number]), [], []
        for node in filter(needed.__contains__, reversed(self._nodes)):
            is_free = _is_view(node) or _is_on_numbers(node) or _is_extent(node)
            if (own := self._numbers[node]) == number or (is_free and own is not None):
                members.append(node)
                needed.update(node.all_input_nodes)
            else:
                operands.append(node)
        return members[::-1], operands[::-1]


def _is_kept(node: fx.Node) -> bool:
    return _is_barrier(node) or node.target in _ASSERTIONS


def _is_barrier(node: fx.Node) -> bool:
    return _is_random(node) or getattr(node.target, "overloadpacket", None) in _ON_MEMORY


def _is_random(node: fx.Node) -> bool:
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    # Attention has the tag for the sake of its dropout.
    named = normalize_function(
        node.target, node.args, node.kwargs, normalize_to_only_use_kwargs=True
    )
    return not named or named.kwargs.get("dropout_p") != 0


def _is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return getattr(node.target, "is_view", False)


def _is_extent(node: fx.Node) -> bool:
    return node.target in (_aten.sym_size.int, _aten.sym_numel.default)


def _gives_number(node: fx.Node) -> bool:
    return isinstance(node.meta.get("val"), torch.types.py_sym_types)


def _is_on_numbers(node: fx.Node) -> bool:
    return node.op == "call_function" and all(map(_gives_number, (node, *node.all_input_nodes)))


def _involves_float(node: fx.Node) -> bool:
    return any(isinstance(x.meta["val"], torch.SymFloat) for x in (node, *node.all_input_nodes))


def _is_subgraph(node: fx.Node) -> bool:
    return node.op == "get_attr" and not isinstance(node.meta.get("val"), torch.Tensor)
