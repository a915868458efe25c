"""Groups the ops that can run as one kernel, by Relay's rules. Each group becomes a `relay.fused`.

An op may only join its post-dominator, and brings along all that lies between them. So a group has
one result, and a residual add fuses although its operand branched. What may join depends on the
ops' patterns: a convolution takes in the elementwise ops after it, elementwise and injective ops
merge freely, and a reduction can end a group but not continue one.

Even a single operator becomes a group. Existing groups stay as they are, groups never span blocks,
and `annotation.stop_fusion` keeps two groups apart and then goes. A group gets its own copy of
each `sized.range` and `sized.values` that it reads.
"""

from collections import defaultdict
from collections.abc import Sequence

from mlir import ir

from baton.errors import OptionError
from baton.ir.dialect import Node, Pattern
from baton.ir.dialect.schema import SCHEMAS
from baton.ir.dialect.types import flatten, from_type
from baton.passes.graph.dataflow import Vertex, dataflow_graph
from baton.passes.graph.grouping import wrap_group
from baton.passes.graph.matching import GENERATORS
from baton.passes.graph.scopes import open_blocks
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_BARRIER = "annotation.stop_fusion"


class _Partition:
    """A union-find over the ops. A group's leader is its last op, and holds its kind and size."""

    def __init__(self, vertices: Sequence[Vertex], most_ops: int, most_arguments: int) -> None:
        self._vertices = vertices
        self._most_ops = most_ops
        self._most_arguments = most_arguments
        self._parent = {vertex: vertex for vertex in vertices}
        self._kind = {vertex: vertex.kind for vertex in vertices}
        self._size = dict.fromkeys(vertices, 1)
        self._inputs: dict[Vertex, set[ir.Value]] = {}

    def fuse(self) -> None:
        # Convolutions choose first, before an injective op can claim what follows them.
        for sweep in (self._first_sweep, self._second_sweep, self._third_sweep):
            for vertex in self._vertices:
                target = vertex.dominator
                if target and self._leader(vertex) is not self._leader(target):
                    sweep(vertex, target)

    def groups(self) -> list[list[Node]]:
        members = defaultdict(list)
        for vertex in self._vertices:
            members[self._leader(vertex)].append(vertex.node)
        return list(members.values())

    def _first_sweep(self, vertex: Vertex, target: Vertex) -> None:
        if target.kind == Pattern.TUPLE:
            return
        if self._kind[vertex] != Pattern.OUT_ELEMWISE_FUSABLE:
            self._join_elementwise(vertex, target)
        elif vertex.route_kind == Pattern.ELEMWISE:
            self._join(vertex, target, Pattern.BROADCAST, Pattern.BROADCAST)

    def _second_sweep(self, vertex: Vertex, target: Vertex) -> None:
        if target.kind == Pattern.TUPLE:
            return
        if self._kind[vertex] in (Pattern.INJECTIVE, Pattern.TUPLE):
            self._join(vertex, target, Pattern.INJECTIVE, Pattern.INJECTIVE)
        else:
            self._join_elementwise(vertex, target)

    def _third_sweep(self, vertex: Vertex, target: Vertex) -> None:
        """The fields of a tuple follow it into the group that it has joined."""
        if target.kind == Pattern.TUPLE and self._kind[vertex] <= Pattern.INJECTIVE:
            self._join(vertex, target, Pattern.INJECTIVE, Pattern.INJECTIVE)

    def _join_elementwise(self, vertex: Vertex, target: Vertex) -> None:
        if self._kind[vertex] <= Pattern.BROADCAST and vertex.route_kind <= Pattern.COMM_REDUCE:
            self._join(vertex, target, Pattern.INJECTIVE, Pattern.OUT_ELEMWISE_FUSABLE)

    def _join(self, vertex: Vertex, target: Vertex, on_route: Pattern, at_end: Pattern) -> None:
        """Merge the groups from `vertex` to `target`, if their kinds are at most those given."""
        leader = self._leader(target)
        if self._kind[leader] > at_end or (route := vertex.route(self._most_ops)) is None:
            return
        between = set(map(self._leader, route))
        if any(self._kind[group] > on_route for group in between):
            return
        joining = (between | {self._leader(vertex)}) - {leader}
        size = self._size[leader] + sum(self._size[group] for group in joining)
        if size > self._most_ops:
            return
        if self._most_arguments:
            inputs = self._joint_inputs({leader, *joining})
            if _count_tensors(*inputs, leader.node.result) > self._most_arguments:
                return
            self._inputs[leader] = inputs
        self._size[leader] = size
        for group in joining:
            self._parent[group] = leader
            if self._kind[group] == Pattern.OUT_ELEMWISE_FUSABLE:
                self._kind[leader] = Pattern.OUT_ELEMWISE_FUSABLE

    def _joint_inputs(self, leaders: set[Vertex]) -> set[ir.Value]:
        read = {value for each in leaders for value in self._inputs.get(each, each.node.operands)}
        return read - {each.node.result for each in leaders}

    def _leader(self, vertex: Vertex) -> Vertex:
        parent = self._parent
        while parent[vertex] is not vertex:
            parent[vertex] = parent[parent[vertex]]
            vertex = parent[vertex]
        return vertex


def _count_tensors(*values: ir.Value) -> int:
    return sum(1 for value in values for _ in flatten(from_type(value.type)))


def _read_pattern(entry: str) -> tuple[str, Pattern]:
    name, _, number = entry.partition(":")
    if name not in SCHEMAS or not SCHEMAS[name].operator:
        raise OptionError(f"in patterns, {name!r} is not an operator")
    if not number.isdecimal() or int(number) not in set(Pattern) - {Pattern.TUPLE}:
        raise OptionError(f"the pattern of {name} must be from 0 to 4, or 8, but is {number!r}")
    return name, Pattern(int(number))


def _is_kernel(group: Sequence[Node]) -> bool:
    last = group[-1]
    if last.name in ("tuple", "tuple_get_item"):
        return len(group) > 1
    return last.is_operator and last.name != _BARRIER


@register_pass(
    "relay-fuse", statistics={"groups": "Groups formed", "grouped": "Ops moved into groups"}
)
def fuse(
    rewriter: Rewriter,
    *,
    fuse_opt_level: int = -1,
    max_depth: int = 256,
    max_function_args: int = 0,
    link_params: bool = False,
    patterns: tuple[str, ...] = (),
) -> None:
    """Group the ops that can run as one kernel.

    With `fuse-opt-level=0`, each operator is a group of its own. `max-depth` limits the ops in a
    group, and `max-function-args`, unless it is 0, the tensors that a group takes and gives.
    `link-params` moves all constants into the groups, and not just scalars. `patterns` changes how
    operators fuse: `nn.relu:8` makes that one opaque.
    """
    if max_depth < 1:
        raise OptionError(f"max-depth must be at least 1, but is {max_depth}")
    if max_function_args < 0:
        raise OptionError(f"max-function-args must not be negative, but is {max_function_args}")
    overrides = dict(map(_read_pattern, patterns))
    kernels: list[list[Node]] = []
    for block in open_blocks(rewriter):
        vertices = dataflow_graph(block, max_depth, overrides)
        partition = _Partition(vertices, max_depth, max_function_args)
        if fuse_opt_level != 0:
            partition.fuse()
        kernels += filter(_is_kernel, partition.groups())
    for barrier in rewriter.nodes(_BARRIER):
        rewriter.replace(barrier, *barrier.operands)
    # Generators come last, since one needs a group only if it has a reader that is in none.
    for group in sorted(kernels, key=lambda group: group[-1].name in GENERATORS):
        if rewriter.is_live(group[-1]):
            wrap_group(rewriter, group, embed=lambda node: link_params or node.name in GENERATORS)
            rewriter.count("groups")
            rewriter.count("grouped", len(group))
