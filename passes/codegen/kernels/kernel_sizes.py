"""The sizes of an outlined kernel: its first arguments, of which its other extents are formulas.

They are named by position, so that equal kernels stay equal whichever sizes they are called with.
"""

import itertools
import math
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from baton.ir.formulas import read_formulas, write_formulas
from baton.ir.index import (
    Idx,
    Operation,
    Size,
    Symbol,
    bounds,
    offset_of,
    substitute,
    symbols_of,
    terms_of,
    typical,
)
from baton.ir.sizes import Extents
from baton.passes.codegen.kernels.records import Record, get_record
from baton.passes.codegen.kernels.shapes import Shapes, is_index, is_tensor

KERNEL_SIZES = "baton.sizes"
"""On a kernel: the range and the hint of each size, and the formulas of each other argument."""


def size_name(position: int) -> str:
    return f"s{position}"


class CallSizes:
    """The sizes that these operands of a call depend on, and each operand's formulas.

    A part that all formulas share, such as `batch * length` or `(height + 3) // 4`, is one size.
    That keeps the kernel's indices short, and lets more kernels be equal.
    """

    def __init__(self, shapes: Shapes, operands: Sequence[ir.Value]) -> None:
        self._shapes = shapes
        self._formulas = [
            shapes.of(x) if is_tensor(x) else (shapes.index(x),) if is_index(x) else ()
            for x in operands
        ]
        self._meanings: dict[Symbol, Idx] = {x: x.index for x in self._symbols()}
        while any(map(self._absorb, self._parts())):
            pass
        self.values = [self._meanings[symbol] for symbol in self._symbols()]
        """What the caller passes for each size."""

    def _symbols(self) -> list[Symbol]:
        found = symbols_of(*itertools.chain(*self._formulas))
        return sorted(found, key=lambda symbol: symbol.order)

    def _parts(self) -> list[tuple[Idx, Symbol, int, int]]:
        """The parts of the formulas that might become sizes, as (part, symbol, scale, offset).

        If the part becomes the size `s`, then `symbol` is replaced by `scale * s - offset`.
        """
        terms = (terms_of(formula) for formula in itertools.chain(*self._formulas))
        parts: dict[tuple[Idx, Symbol, int, int], None] = {}
        for factors in (atom.factors for each in terms for atom, _ in each):
            for atom in factors:
                if isinstance(atom, Operation) and atom.kind == "//":
                    match terms_of(atom.left), atom.right:
                        case ((Symbol() as symbol, 1),), int(divisor):
                            parts[atom.index, symbol, divisor, offset_of(atom.left)] = None
            for a, b in itertools.combinations(factors, 2):
                if isinstance(a, Symbol) and isinstance(b, Symbol) and a is not b:
                    parts[a.index * b.index, a, 1, 0] = None
        return list(parts)

    def _absorb(self, candidate: tuple[Idx, Symbol, int, int]) -> bool:
        """Makes the part a size, if the formulas depend on its symbols only through it."""
        part, symbol, scale, offset = candidate
        size = Size("?", *bounds(part), typical(part))
        change: dict[Symbol, Idx] = dict.fromkeys(symbols_of(part), 1)
        change[symbol] = size.index * scale - offset
        shorter = [tuple(substitute(x, change) for x in each) for each in self._formulas]
        pairs = zip(itertools.chain(*self._formulas), itertools.chain(*shorter), strict=True)
        if any(substitute(new, {size: part}) != old for old, new in pairs):
            return False
        self._formulas, self._meanings[size] = shorter, substitute(part, self._meanings)
        return True

    def describe(self) -> Record | None:
        """The kernel's `KERNEL_SIZES` record, or None if it has no sizes."""
        if not (symbols := self._symbols()):
            return None
        renamed: dict[Symbol, Idx] = {
            symbol: Size(size_name(position), -math.inf).index
            for position, symbol in enumerate(symbols)
        }
        formulas = [write_formulas([substitute(x, renamed) for x in f]) for f in self._formulas]
        return {"sizes": list(map(self._describe, symbols)), "formulas": formulas}

    def _describe(self, size: Symbol) -> dict[str, int | None]:
        assert isinstance(size, Size)
        low, high = (int(n) if math.isfinite(n) else None for n in (size.low, size.high))
        is_measured = self._shapes.sizes.is_measured(self._meanings[size])
        factors = (x for atom, _ in terms_of(self._meanings[size]) for x in atom.factors)
        is_strided = any(isinstance(x, Operation) and x.kind == "//" for x in factors)
        flags = {"is_measured": int(is_measured), "is_strided": 1 if is_strided else None}
        return {"low": low, "high": high, "hint": size.hint} | flags


class KernelSizes:
    """Reads a kernel's `KERNEL_SIZES` record. Without one, it has no sizes and no formulas."""

    def __init__(self, kernel: func.FuncOp) -> None:
        record = get_record(kernel, KERNEL_SIZES) or {"sizes": [], "formulas": []}
        self.sizes = [
            Size(size_name(i), each.get("low", -math.inf), each.get("high", math.inf), each["hint"])
            for i, each in enumerate(record["sizes"])
        ]
        self.are_measured = all(each["is_measured"] for each in record["sizes"])
        """Whether all are known before the run, so that the threads' memory may depend on them."""
        self.are_strided = any(each.get("is_strided") for each in record["sizes"])
        self._formulas = record["formulas"]

    def formulas(self, argument: int) -> Extents | None:
        """The formulas of an argument: a tensor's shape, or an index's value."""
        if not 0 <= (position := argument - len(self.sizes)) < len(self._formulas):
            return None
        return read_formulas(self._formulas[position], {x.name: x.index for x in self.sizes})


def read_call_formula(text: str, call: ir.Operation, shapes: Shapes) -> Idx:
    """A formula in a kernel's sizes, for the values that `call` passes."""
    operands = itertools.takewhile(is_index, call.operands)
    return read_formulas(text, {size_name(i): shapes.index(x) for i, x in enumerate(operands)})[0]
