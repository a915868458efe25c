"""What a layout hook answers with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from mlir import ir

from baton.ir.dialect import SCHEMAS, Node


@dataclass(frozen=True)
class Call:
    """An op that is not built yet.

    Its attributes may name new layouts while its operands are still in the old ones. The engine
    transforms them, and then builds it.
    """

    name: str
    operands: list[ir.Value]
    attrs: dict[str, Any]

    @staticmethod
    def of(node: Node, **changed: Any) -> Call:
        """`node` again, but for the attributes given."""
        return Call(node.name, node.operands, vars(node.attrs) | changed)

    def stated_layouts(self) -> tuple[list[str], str] | None:
        """The layouts that the attributes give to the first operands, and to the result."""
        known = SCHEMAS[self.name].attributes if self.name in SCHEMAS else {}
        stated = {name: self.attrs.get(name) or each.default for name, each in known.items()}
        names = [name for name in ("layout", "data_layout", "kernel_layout") if name in stated]
        if not names:
            return None
        operands = [str(stated[name]) for name in names]
        if self.name == "nn.deformable_conv2d":
            operands.insert(1, operands[0])  # The offsets are stored as the data is.
        return operands, str(stated.get("out_layout") or operands[0])
