"""A library's weights, messages and tables. They go through the assembler, which takes a file
of any size as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mlir import ir

from baton.passes.codegen.emit.scope import create
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.runtime.memory import ALIGNMENT, aligned
from baton.runtime.weights import Weight

_WEIGHTS, _TABLES = "baton.weights", "baton.tables"


@dataclass(frozen=True)
class Address:
    symbol: str
    offset: int

    @property
    def pointer(self) -> Pointer:
        name = ir.FlatSymbolRefAttr.get(self.symbol)
        start = create("llvm.mlir.addressof", pointer_type(), global_name=name)
        return Pointer(start) + self.offset


class Constants:
    DECLARATION = f"llvm.mlir.global external constant @{_TABLES}() : !llvm.array<0 x i8>"
    """What a module needs in order to read them. It reaches weights only through tables, since
    those may lie further away than an instruction can point."""

    def __init__(self) -> None:
        self._weights: dict[Weight, int] = {}
        self._weight_bytes = 0
        self._tables: dict[tuple[Address | bytes, ...], int] = {}
        self._table_bytes = 0

    def weight(self, weight: Weight) -> Address:
        if weight not in self._weights:
            self._weights[weight] = self._weight_bytes
            self._weight_bytes += aligned(weight.size)
        return Address(_WEIGHTS, self._weights[weight])

    def table(self, fields: Sequence[Address | bytes]) -> Address:
        """Each field fills whole slots of eight bytes."""
        if (key := tuple(fields)) not in self._tables:
            self._tables[key] = self._table_bytes
            self._table_bytes += sum(aligned(len(f), 8) if isinstance(f, bytes) else 8 for f in key)
        return Address(_TABLES, self._tables[key])

    def text(self, text: str) -> Address:
        return self.table([text.encode() + b"\0"])

    def weight_file_parts(self) -> Iterator[memoryview | bytes]:
        for weight in self._weights:
            yield weight.data.data
            yield bytes(aligned(weight.size) - weight.size)

    def assembly(self, weight_file: Path) -> str:
        lines = [
            *_start_section(".baton_weights", "a", _WEIGHTS),
            f'.incbin "{weight_file}"',
            *_start_section(".data.rel.ro", "aw", _TABLES),
        ]
        for field in (field for table in self._tables for field in table):
            if isinstance(field, Address):
                lines.append(f".quad {field.symbol} + {field.offset}")
            else:
                lines += f".byte {','.join(map(str, field))}", ".balign 8"
        return "\n".join([*lines, ""])


def _start_section(name: str, flags: str, symbol: str) -> list[str]:
    return [f'.section {name},"{flags}"', f".balign {ALIGNMENT}", f".globl {symbol}", f"{symbol}:"]
