"""A module as boxes and arrows. A constant has no box: it is listed with the op that reads it."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import Node, Pattern, constant_value
from baton.ir.dialect.types import Spec, from_type
from baton.ir.module import entry_function, functions, input_names, output_names
from baton.ir.native import native
from baton.passes.graph.matching import BROADCASTS, GENERATORS, RESHAPES, SLICES
from baton.passes.linalg.kept_ops import in_dominance_order

_LONGEST_IR = 4000
_MOST_SHOWN_ELEMENTS = 8
_MOVES = (*RESHAPES, *SLICES, *BROADCASTS, "transpose", "layout_transform", "cast", "coerce")
_PACKAGING = ("tuple", "tuple_get_item", "split")


class Role(IntEnum):
    """Of several ops with one source node, that with the highest role does the node's work."""

    PREPARES_CONSTANTS = 0
    MOVES_DATA = 1
    ELEMENTWISE = 2
    MAIN = 3


@dataclass
class Item:
    """An op, or a box round other items. Items are known by their place in a stage's list."""

    kind: str  # input, output, op; or for a box: fused, offloaded, region
    title: str
    parent: int | None
    type: str = ""
    sources: Sequence[str] = ()
    operands: list[tuple[int | None, str]] = field(default_factory=list)  # producer and type
    attributes: dict[str, str] = field(default_factory=dict)
    ir: str = ""
    role: Role = Role.MAIN
    step: int | None = None  # its place in `all_ops`, unless it is part of a group
    kernel: int | None = None
    milliseconds: float | None = None

    @property
    def is_box(self) -> bool:
        return self.kind in ("fused", "offloaded", "region")


def describe_type(type_: ir.Type) -> str:
    def show(spec: Spec) -> str:
        return f"({', '.join(map(show, spec))})" if isinstance(spec, tuple) else str(spec)

    try:
        return show(from_type(type_))
    except UnsupportedError:
        return str(type_)


def all_ops(module: ir.Module) -> list[ir.Operation]:
    """The ops of the entry function, at any depth."""
    return [op.operation for op in native.find_ops(entry_function(module).operation, "", [])]


def read_graph(module: ir.Module) -> list[Item]:
    """The module's items. Producers come before their users, and a box before what is in it."""
    return _Reader(module).items


class _Reader:
    def __init__(self, module: ir.Module) -> None:
        self.items: list[Item] = []
        self._ends: dict[ir.Value, tuple[int | None, str]] = {}
        self._texts: dict[ir.Operation, str] = {}
        self._inline: dict[ir.Value, ir.Operation] = {}
        self._steps = {op: position for position, op in enumerate(all_ops(module))}
        entry, found = entry_function(module), functions(module)
        self._offloaded = {x.name.value: x for x in found if "relay.Compiler" in x.attributes}
        for function in [entry, *(x for x in found if x.name.value != entry.name.value)]:
            if (name := function.name.value) in self._offloaded:
                continue
            self._print(function)
            box = None if function is entry else self._add(Item("region", f"@{name}", None))
            self._add_inputs(function.entry_block, input_names(function), box)
            first, *others = in_dominance_order(function.body)
            self._read_function_block(function, first, box)
            for number, block in enumerate(others, 1):
                inner = self._add(Item("region", f"block {number}", box))
                self._add_inputs(block, ["argument"] * len(block.arguments), inner)
                self._read_function_block(function, block, inner)

    def _read_function_block(self, function: func.FuncOp, block: ir.Block, box: int | None) -> None:
        """It ends in the function's outputs, or in a jump, which is drawn as an op."""
        ends, (*_, terminator) = self._read_block(block, box), block
        if terminator.operation.name != "func.return":
            self._read_op(terminator.operation, box)
            return
        for title, end in zip(output_names(function), ends, strict=True):
            self._add(Item("output", title, box, end[1], operands=[end]))

    def _add(self, item: Item) -> int:
        self.items.append(item)
        return len(self.items) - 1

    def _add_inputs(self, block: ir.Block, names: Sequence[str], box: int | None) -> None:
        for name, argument in zip(names, block.arguments, strict=True):
            type_ = describe_type(argument.type)
            self._ends[argument] = self._add(Item("input", name, box, type_)), type_

    def _read_block(self, block: ir.Block, box: int | None) -> list[tuple[int | None, str]]:
        *body, terminator = (op.operation for op in block)
        is_in_group = box is not None and self.items[box].kind != "region"
        for op in body:
            if (item := self._read_op(op, box)) and not is_in_group:
                item.step = self._steps.get(op)
        return [self._ends[value] for value in terminator.operands]

    def _read_op(self, op: ir.Operation, box: int | None) -> Item | None:
        if op.name == "relay.constant":
            self._ends[op.result] = None, _describe_constant(op.result)
            return None
        if op.name == "relay.function" and _is_only_called(op):
            self._inline[op.result] = op
            return None
        operands = list(op.operands)
        callee = self._inline.get(operands[0]) if op.name == "relay.call" else None
        operands = operands[1:] if callee else operands
        item = Item(
            "op",
            op.name.removeprefix("relay."),
            box,
            ", ".join(describe_type(result.type) for result in op.results),
            list(dict.fromkeys(native.location_names(op.location))),
            [self._ends[value] for value in operands],
            _attributes(op),
            self._text(op),
        )
        item.role = self._role(op, item)
        if op.name == "func.call":
            name = op.attributes["callee"].value
            item.title, callee = f"call @{name}", self._offloaded.get(name)
        if op.name == "relay.fused" or callee:
            self._read_group(item, op, (callee or op).operation)
            return item
        for number, region in enumerate(op.regions):
            inner = self._add(Item("region", _region_title(item.title, number), box))
            block = region.blocks[0]
            self._add_inputs(block, ["argument"] * len(block.arguments), inner)
            for end in self._read_block(block, inner):
                result = self._add(Item("output", "result", inner, end[1], operands=[end]))
                item.operands.append((result, end[1]))
        position = self._add(item)
        self._ends.update({x: (position, describe_type(x.type)) for x in op.results})
        return item

    def _role(self, op: ir.Operation, item: Item) -> Role:
        node = Node.of(op)
        if not node or op.regions or node.schema.stateful:
            return Role.MAIN
        roles = [self.items[x].role for x, _ in item.operands if x is not None]
        if all(role == Role.PREPARES_CONSTANTS for role in roles) and node.name not in GENERATORS:
            return Role.PREPARES_CONSTANTS
        if node.name in (*_MOVES, *_PACKAGING):
            return Role.MOVES_DATA
        return Role.ELEMENTWISE if node.schema.pattern <= Pattern.BROADCAST else Role.MAIN

    def _read_group(self, item: Item, op: ir.Operation, holder: ir.Operation) -> None:
        """Arrows go straight to and from the ops inside."""
        attributes, block = _attributes(holder), holder.regions[0].blocks[0]
        item.kind, item.title = "fused", attributes.get("Composite", "fused")
        if holder.name == "func.func":
            item.kind, item.title = "offloaded", attributes["Compiler"]
            item.ir = self._text(holder)
            self._print(holder.opview)
        self._ends.update(zip(block.arguments, item.operands, strict=True))
        box = self._add(item)
        self._ends.update(zip(op.results, self._read_block(block, box), strict=True))
        item.sources = list(dict.fromkeys(x for each in self.items[box:] for x in each.sources))

    def _print(self, function: func.FuncOp) -> None:
        """Prints all the ops at once, since to print one, MLIR numbers its whole function."""
        if len(function.body.blocks) > 1:
            return
        text = _assembly(function.operation).removesuffix("}").rstrip()
        _heading, *parts = re.split(r"\n(?=  [^ }^])", text)
        ops = (op.operation for op in function.entry_block)
        self._texts |= dict(zip(ops, map(textwrap.dedent, parts), strict=True))

    def _text(self, op: ir.Operation) -> str:
        text = self._texts.get(op) or _assembly(op)
        return text if len(text) <= _LONGEST_IR else text[:_LONGEST_IR] + " ..."


def _assembly(op: ir.Operation) -> str:
    return op.get_asm(use_local_scope=True, assume_verified=True).rstrip()


def _is_only_called(function: ir.Operation) -> bool:
    uses = list(function.result.uses)
    is_callee = len(uses) == 1 and uses[0].owner.operation.name == "relay.call"
    return is_callee and not uses[0].operand_number and not Node(function).attrs.recursive


def _region_title(name: str, number: int) -> str:
    return {"if": ("then", "else"), "while": ("test", "body")}.get(name, [name] * (number + 1))[
        number
    ]


def _attributes(op: ir.Operation) -> dict[str, str]:
    shown = {each.name.removeprefix("relay."): each.attr for each in op.attributes}
    if node := Node.of(op):
        shown |= {key: value for key, value in vars(node.attrs).items() if key in shown}
    return {
        key: value.value if isinstance(value, ir.StringAttr) else str(value)
        for key, value in shown.items()
    }


def _describe_constant(value: ir.Value) -> str:
    data = constant_value(value)
    is_small = data is not None and data.size <= _MOST_SHOWN_ELEMENTS
    elements = f" = {data}" if is_small else ""
    return " ".join(f"constant {describe_type(value.type)}{elements}".split())
