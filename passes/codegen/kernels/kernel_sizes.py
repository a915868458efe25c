"""The sizes of an outlined kernel: its first arguments, of which its other extents are formulas.

They are named by position, so that equal kernels stay equal whichever sizes they are called with.
"""

import itertools
import math
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from baton.ir.formulas import read_formulas, write_formulas
from baton.ir.index import Idx, Size, Symbol, substitute, symbols_of
from baton.ir.sizes import Extents
from baton.passes.codegen.kernels.records import get_record, set_record
from baton.passes.codegen.kernels.shapes import Shapes, is_index, is_tensor

KERNEL_SIZES = "baton.sizes"
"""On a kernel: the range and the hint of each size, and the formulas of each other argument."""


def size_name(position: int) -> str:
    return f"s{position}"


class CallSizes:
    """The sizes that these operands of a call depend on, and each operand's formulas."""

    def __init__(self, shapes: Shapes, operands: Sequence[ir.Value]) -> None:
        self._shapes = shapes
        self._formulas = [
            shapes.of(x) if is_tensor(x) else (shapes.index(x),) if is_index(x) else ()
            for x in operands
        ]
        found = symbols_of(*(formula for each in self._formulas for formula in each))
        self.symbols = sorted(found, key=lambda symbol: symbol.order)

    def describe(self, kernel: func.FuncOp) -> None:
        if not self.symbols:
            return
        renamed: dict[Symbol, Idx] = {
            symbol: Size(size_name(position), -math.inf).index
            for position, symbol in enumerate(self.symbols)
        }
        formulas = [write_formulas([substitute(x, renamed) for x in f]) for f in self._formulas]
        record = {"sizes": list(map(self._describe, self.symbols)), "formulas": formulas}
        set_record(kernel, KERNEL_SIZES, record)

    def _describe(self, size: Symbol) -> dict[str, int | None]:
        assert isinstance(size, Size)
        low, high = (int(n) if math.isfinite(n) else None for n in (size.low, size.high))
        is_measured = self._shapes.sizes.is_measured(size.index)
        return {"low": low, "high": high, "hint": size.hint, "is_measured": int(is_measured)}


class KernelSizes:
    """What `CallSizes.describe` has written. A kernel without it has no sizes and no formulas."""

    def __init__(self, kernel: func.FuncOp) -> None:
        record = get_record(kernel, KERNEL_SIZES) or {"sizes": [], "formulas": []}
        self.sizes = [
            Size(size_name(i), each.get("low", -math.inf), each.get("high", math.inf), each["hint"])
            for i, each in enumerate(record["sizes"])
        ]
        self.are_measured = all(each["is_measured"] for each in record["sizes"])
        """Whether all are known before the run, so that the threads' memory may depend on them."""
        self._formulas = record["formulas"]

    def formulas(self, argument: int) -> Extents | None:
        """The shape of a tensor, or the value of an index."""
        if not 0 <= (position := argument - len(self.sizes)) < len(self._formulas):
            return None
        return read_formulas(self._formulas[position], {x.name: x.index for x in self.sizes})


def read_call_formula(text: str, call: ir.Operation, shapes: Shapes) -> Idx:
    """A formula in a kernel's sizes, for the values that `call` passes."""
    operands = itertools.takewhile(is_index, call.operands)
    return read_formulas(text, {size_name(i): shapes.index(x) for i, x in enumerate(operands)})[0]
