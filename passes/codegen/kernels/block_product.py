"""Joins the marked stages of `nn.block_dense` into one, which reads the narrow weights itself."""

from dataclasses import dataclass

import numpy as np

from baton.ir.blocks import BLOCK_MULTIPLE
from baton.ir.index import is_open
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.nests import is_empty
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.stages import Generic, Read, Stage, WholeOp, indices_of
from baton.passes.codegen.kernels.statements import Apply, Body, Load, Register
from baton.passes.linalg.block_matmul import BITS

WORD_BYTES = 4
"""How many bytes of one column's codes a vector's lane holds."""


@dataclass(frozen=True)
class Operand:
    """A constant's read, in terms of the weight's unit, block and code. `dtype` has its sign."""

    read: Read
    dtype: np.dtype


class BlockProduct(WholeOp):
    """All of `nn.block_dense` as one sum, over the blocks and over the codes in each.

    `data` is the read of the data before any rounding.
    """

    def __init__(self, last: Generic, weights: Generic, data: Read, parts: list[Operand]) -> None:
        super().__init__(last, last.extents)
        self.inner, self.weights, self.data = last.inner, weights, data
        self.bits: int = last.marks[BITS].value
        self.quantizes_data = last.operand_with_role("rounded") is not None
        self.codes, self.zero_points, self.scales = parts
        own = weights.bind(indices_of([self.symbols[-1], *self.inner]))
        self.reads = [data, *(read.at(own) for read in weights.reads)]


def match_block_product(stage: Stage) -> BlockProduct | None:
    """The `BlockProduct` that can replace `stage`, if its weights are constants in whole words."""
    if not isinstance(stage, Generic) or BITS not in stage.marks or is_empty(stage):
        return None
    if stage.outputs[0].dtype != FLOAT32 or stage.extents[-1] % BLOCK_MULTIPLE != 0:
        return None
    if not (weights := stage.operand_with_role("weights")) or not (parts := _parts_of(weights)):
        return None
    data = [read for read in stage.reads if read.array.producer is not weights]
    if data and (rounded := stage.operand_with_role("rounded")):
        peaks = rounded.operand_with_role("peaks")
        sources = (read for read in rounded.reads if read.array.producer is not peaks)
        data = [read.at(rounded.bind(data[0].index)) for read in sources]
    return BlockProduct(stage, weights, data[0], parts) if len(data) == 1 else None


def _parts_of(weights: Generic) -> list[Operand] | None:
    """The operands of `(code - zero_point) * scale`, if they are three different constants."""
    body = weights.body
    match body.statement_of(body.results[0]):
        case Apply(name="arith.mulf", operands=(difference, scale)):
            subtraction = body.statement_of(difference)
        case _:
            return None
    if not isinstance(subtraction, Apply) or subtraction.name != "arith.subf":
        return None
    found = (_loaded(body, register) for register in (*subtraction.operands, scale))
    parts = [x for x in found if x and x.read.array.is_constant]
    is_fixed = not any(is_open(along) for part in parts for along in part.read.index)
    return parts if is_fixed and len({part.read.array for part in parts}) == 3 else None


def _loaded(body: Body, register: Register) -> Operand | None:
    """The load that a value is converted or unpacked from."""
    is_unsigned = False
    while isinstance(statement := body.statement_of(register), Apply):
        is_unsigned |= statement.name == "arith.uitofp"
        register = statement.operands[statement.name == "arith.select"]
    if not isinstance(statement, Load):
        return None
    dtype = statement.array.dtype
    read = through_moves(Read(statement.array, statement.index))
    return Operand(read, np.dtype(f"u{dtype.itemsize}") if is_unsigned else dtype)
