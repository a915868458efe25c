"""Separates a program's tensor arithmetic from its control structure, for a virtual machine.

A run is a set of tensor ops of one block that can execute with no call, closure or match between
them. Each run moves to a function of its own, marked `relay.run`, and equal runs share one.
Branches, loops and calls that hold only tensor ops count as tensor ops themselves, and so does tail
recursion on tensors. Constants, tuples and items are copied into the runs that read them.

Ops are reordered to make the runs few and long, so the program must have no refs.
"""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import Node, captured_values, users
from baton.ir.module import functions
from baton.ir.native import native
from baton.passes.host.expr_pass import public_functions
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.language.copying import Copier, ops_of
from baton.passes.language.tail_recursion import make_loop
from baton.passes.language.to_first_order import FOREIGN, remove_lets, symbols_in
from baton.support.recursion import depth_first

RUN = "relay.run"
"""Marks a function that holds one run."""

_VIEWS = ("relay.constant", "relay.tuple", "relay.tuple_get_item", "relay.coerce")
_NO_OPERATORS = ("constant", "coerce", "fused", "if", "while", "yield")


@register_pass("relay-outline-runs", dialects=["func"], statistics={"runs": "Functions made"})
def outline_runs(rewriter: Rewriter) -> None:
    """Move each run of tensor ops to a function of its own, and leave the control structure."""
    if native.find_ops(rewriter.root, "relay.ref_", []):
        raise UnsupportedError("relay-outline-runs reorders ops, so it takes no refs")
    remove_lets(rewriter)
    bodies = {each.name.value: each for each in functions(rewriter.root)}
    outliner = _Outliner(rewriter, _tensor_functions(rewriter, list(bodies.values())))

    def visit(name: str) -> Iterable[str]:
        outliner.outline_function(bodies[name])
        return [each for each in symbols_in(bodies[name].operation) if each in bodies]

    # A function that only runs call is compiled with them, and stays whole.
    depth_first(public_functions(rewriter.root), visit)


def _is_data(type_: ir.Type) -> bool:
    if isinstance(type_, ir.TupleType):
        return all(_is_data(type_.get_type(i)) for i in range(type_.num_types))
    return isinstance(type_, ir.RankedTensorType)


def _is_on_data(op: ir.Operation) -> bool:
    return all(_is_data(value.type) for value in (*op.operands, *op.results))


def _is_view(op: ir.Operation) -> bool:
    """Whether `op` gives tensors without computing any."""
    return op.name in _VIEWS and _is_on_data(op)


def _inputs(op: ir.Operation) -> list[ir.Value]:
    return [*op.operands, *(captured_values(op) if len(op.regions) else ())]


def _inner_ops(op: ir.Operation) -> list[ir.Operation]:
    if op.name == "relay.fused" or not len(op.regions):
        return []
    return [each.operation for each in native.find_ops(op, "", ["relay.fused"])]


def _are_tensor_ops(ops: Iterable[ir.Operation], callees: Container[str]) -> bool:
    def is_allowed(op: ir.Operation) -> bool:
        if node := Node.of(op):
            return node.is_operator or node.name in _NO_OPERATORS
        is_call = op.name == "func.call"
        return op.attributes["callee"].value in callees if is_call else op.name == "func.return"

    return all(is_allowed(op) and _is_on_data(op) for op in ops)


def _tensor_functions(rewriter: Rewriter, candidates: Sequence[func.FuncOp]) -> set[str]:
    """The functions that hold only tensor ops, once their tail recursion is a loop."""
    found = {each.name.value for each in candidates if FOREIGN in each.attributes}
    bodies = {each.name.value: each for each in candidates}
    for name in depth_first(bodies, lambda x: [y for y in symbols_in(bodies[x]) if y in bodies]):
        function = bodies[name].operation
        if name in found or not all(map(_is_data, bodies[name].type.inputs)):
            continue
        if _are_tensor_ops(ops := _inner_ops(function), {*found, name}):
            calls = [op for op in ops if op.name == "func.call" and name in symbols_in(op)]
            make_loop(rewriter, bodies[name].entry_block, list(bodies[name].arguments), calls)
            if name not in symbols_in(function):
                found.add(name)
    for node in rewriter.nodes("function"):
        block = node.op.regions[0].blocks[0]
        if node.attrs.recursive:
            *params, itself = block.arguments
            calls = users(itself)
            others = (
                op for op in _inner_ops(node.op) if op.name != "relay.call" or op not in calls
            )
            if all(_is_data(each.type) for each in params) and _are_tensor_ops(others, found):
                make_loop(rewriter, block, params, calls)
    return found


class _Schedule:
    """Gives each op of a block a step. The runs have the odd steps, and control the even ones.

    Control comes as early as it can, which makes the fewest runs. Tensor ops then come as late as
    they can, to fuse with their users.
    """

    def __init__(self, terminator: ir.Operation, block: ir.Block, callees: Container[str]) -> None:
        producers = {result: op for op in ops_of(block) for result in op.results}
        inputs = {op: [x for x in _inputs(op) if x in producers] for op in ops_of(block)}
        self.ops = depth_first([terminator], lambda op: [producers[x] for x in inputs[op]])
        views = set(filter(_is_view, self.ops))
        self.tensor_ops = {
            op
            for op in self.ops[:-1]
            if op not in views and _are_tensor_ops([op, *_inner_ops(op)], callees)
        }
        self.steps: dict[ir.Operation, int] = {}
        for op in self.ops:
            step = max((self.steps[producers[x]] for x in inputs[op]), default=0)
            is_misplaced = op not in views and step % 2 != (op in self.tensor_ops)
            self.steps[op] = step + is_misplaced

        first_uses: dict[ir.Operation, int] = {}
        self.last_uses: dict[ir.Value, int] = defaultdict(int)
        for op in reversed(self.ops):
            if op in views:
                self.steps[op] = first_uses[op]
            elif op in self.tensor_ops:
                self.steps[op] = first_uses[op] - (first_uses[op] % 2 == 0)
            step = self.steps[op]
            last = self.last_uses[op.result] if op in views else step
            for value in inputs[op]:
                first_uses[producers[value]] = min(first_uses.get(producers[value], step), step)
                self.last_uses[value] = max(self.last_uses[value], last)


class _Outliner:
    def __init__(self, rewriter: Rewriter, tensor_functions: Container[str]) -> None:
        self._rewriter, self._callees = rewriter, tensor_functions
        self._symbols = ir.SymbolTable(rewriter.root)
        self._names = (f"run{n}" for n in itertools.count() if f"run{n}" not in self._symbols)
        self._known: dict[str, str] = {}  # the name of each run, by its text

    def outline_function(self, function: func.FuncOp) -> None:
        # Inner blocks go first, since that changes which values they capture.
        for block in depth_first([function.entry_block], self._control_blocks):
            self._outline_block(block)

    def _control_blocks(self, block: ir.Block) -> Iterator[ir.Block]:
        for op in ops_of(block):
            if len(op.regions) and not _are_tensor_ops([op, *_inner_ops(op)], self._callees):
                yield from (region.blocks[0] for region in op.regions)

    def _outline_block(self, block: ir.Block) -> None:
        *body, terminator = ops_of(block)
        schedule = _Schedule(terminator, block, self._callees)
        for op in reversed(body):
            if op not in schedule.steps and self._rewriter.is_live(op):
                self._rewriter.erase(op)
        ordered = sorted(schedule.ops[:-1], key=schedule.steps.__getitem__)
        for op in ordered:
            op.move_before(terminator)
        for step, group in itertools.groupby(ordered, schedule.steps.__getitem__):
            ops = list(filter(self._rewriter.is_live, group))
            if run := [op for op in ops if op in schedule.tensor_ops]:
                results = [x for op in run for x in op.results if schedule.last_uses[x] > step]
                self._replace(run, results, ops[0])

    def _replace(
        self, run: list[ir.Operation], results: list[ir.Value], first: ir.Operation
    ) -> None:
        members = set(run)

        def copied_producers(op: ir.Operation) -> Iterator[ir.Operation]:
            owners = (native.defining_op(value, "") for value in _inputs(op))
            return (x for x in owners if x is not None and (x in members or _is_view(x)))

        ops = depth_first(run, copied_producers)
        own = {result for op in ops for result in op.results}
        arguments = list(dict.fromkeys(x for op in ops for x in _inputs(op) if x not in own))
        with self._rewriter.at(first):
            callee = self._function(ops, arguments, results)
            call = func.CallOp([each.type for each in results], callee, arguments)
        for old, new in zip(results, call.results, strict=True):
            old.replace_all_uses_with(new)
        for op in reversed(run):
            if self._rewriter.is_live(op):
                self._rewriter.erase(op)

    def _function(
        self, ops: list[ir.Operation], arguments: list[ir.Value], results: list[ir.Value]
    ) -> str:
        """The name of a function of these ops: an earlier one if that is equal."""
        types = [each.type for each in arguments], [each.type for each in results]
        with ir.InsertionPoint(self._rewriter.root.regions[0].blocks[0]):
            function = func.FuncOp("", types, visibility="private")
        function.attributes[RUN] = ir.UnitAttr.get()
        with ir.InsertionPoint(function.add_entry_block()):
            copier = Copier(arguments, function.arguments)
            copier.copy(ops)
            func.ReturnOp([copier[each] for each in results])
        # A weight prints as the name of its blob.
        text = function.operation.get_asm(use_local_scope=True, assume_verified=True)
        if text in self._known:
            self._rewriter.erase(function)
        else:
            self._known[text] = next(self._names)
            ir.SymbolTable.set_symbol_name(function, self._known[text])
            self._rewriter.count("runs")
        return self._known[text]
