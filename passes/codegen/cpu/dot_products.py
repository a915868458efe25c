"""The instructions that add several products of narrow integers to each int32 lane.

None of them saturates. x86's `pmaddubsw` could, and so is used only on codes of 4 bits.
"""

from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.ir.target import Target
from baton.passes.codegen.cpu.assembly import hidden
from baton.passes.codegen.emit import Number, constant
from baton.passes.codegen.emit.numbers import INT32
from baton.passes.codegen.emit.scope import create, number_type

INT8, UINT8, INT16 = map(np.dtype, ("int8", "uint8", "int16"))

# By the bytes of a vector: the extension that `pmaddwd` needs, if any, and its intrinsic.
_PMADDWD = {
    16: (None, "llvm.x86.sse2.pmadd.wd"),
    32: ("avx2", "llvm.x86.avx2.pmadd.wd"),
    64: ("avx512bw", "llvm.x86.avx512.pmaddw.d.512"),
}
_PMADDUBSW = {
    16: ("ssse3", "llvm.x86.ssse3.pmadd.ub.sw.128"),
    32: ("avx2", "llvm.x86.avx2.pmadd.ub.sw"),
    64: ("avx512bw", "llvm.x86.avx512.pmaddubs.w.512"),
}


@dataclass(frozen=True)
class DotProduct:
    """An instruction that adds `group` products, consecutive along the depth, to each lane.
    `operand` is the dtype that the intrinsic takes."""

    name: str
    intrinsic: str
    group: int
    operand: np.dtype
    accumulates: bool = True

    def widened(self, elements: Number) -> Number:
        """`elements` at the width that the instruction multiplies."""
        return elements.astype(INT16) if self.group == 2 else elements

    def add_to(self, sums: Number, left: Number, right: Number) -> Number:
        operands = [reinterpreted(each, self.operand) for each in (left, right)]
        if self.accumulates:
            return _intrinsic(self.intrinsic, sums, sums, *operands)
        return hidden(sums + _intrinsic(self.intrinsic, sums, *operands))


@dataclass(frozen=True)
class CodeProduct:
    """Multiplies unsigned codes by int8 data, four to a lane of int32 sums.

    Between `begin` and `end` come at most eight steps. With `widening`, their sums have 16 bits.
    """

    dot: DotProduct
    widening: DotProduct | None = None

    def begin(self, sums: Number) -> Number:
        return constant(0, INT16, 2 * sums.lanes) if self.widening else sums

    def end(self, steps: Number, sums: Number) -> Number:
        if not self.widening:
            return steps
        return self.widening.add_to(sums, steps, constant(1, INT16, steps.lanes))


def _intrinsic(name: str, like: Number, *operands: Number) -> Number:
    values = (each.value for each in operands)
    value = create("llvm.call_intrinsic", like.value.type, *values, intrin=ir.StringAttr.get(name))
    return Number(value, like.dtype, like.lanes)


def reinterpreted(vector: Number, dtype: np.dtype) -> Number:
    """The same bytes, in as many lanes of `dtype` as they fill."""
    lanes = vector.lanes * vector.dtype.itemsize // dtype.itemsize
    if lanes == vector.lanes:
        return vector.bitcast(dtype)
    return Number(create("llvm.bitcast", number_type(dtype, lanes), vector.value), dtype, lanes)


def _has_vnni(target: Target) -> bool:
    return ("avx512vnni" if target.vector_bytes == 64 else "avxvnni") in target.features


def byte_operand(target: Target) -> np.dtype | None:
    """The 8-bit dtype that the target multiplies by int8 weights, four to a lane, if it can."""
    return UINT8 if _has_vnni(target) else INT8 if "dotprod" in target.features else None


def choose_dot_product(target: Target, left: np.dtype, right: np.dtype) -> DotProduct | None:
    """The best instruction for factors of these dtypes, if there is any."""
    bits = 8 * target.vector_bytes
    if (left, right) == (byte_operand(target), INT8):
        if left == INT8:
            return DotProduct("sdot", "llvm.aarch64.neon.sdot", 4, INT8)
        return DotProduct("vpdpbusd", f"llvm.x86.avx512.vpdpbusd.{bits}", 4, INT32)
    if not {left, right} <= {INT8, UINT8, INT16}:
        return None
    if _has_vnni(target):
        return DotProduct("vpdpwssd", f"llvm.x86.avx512.vpdpwssd.{bits}", 2, INT32)
    feature, intrinsic = _PMADDWD[target.vector_bytes]
    if target.architecture == "x86_64" and feature in (None, *target.features):
        return DotProduct("pmaddwd", intrinsic, 2, INT16, accumulates=False)
    return None


def choose_code_product(target: Target, bits: int) -> CodeProduct | None:
    """The best instructions for codes of this many bits, if there are any."""
    # Codes of 4 bits are the same whether or not they count as signed.
    for operand in (UINT8, INT8) if bits == 4 else (UINT8,):
        if (dot := choose_dot_product(target, operand, INT8)) and dot.group == 4:
            return CodeProduct(dot)
    feature, intrinsic = _PMADDUBSW[target.vector_bytes]
    if bits != 4 or feature not in target.features:
        return None
    dot = DotProduct("pmaddubsw", intrinsic, 4, INT8, accumulates=False)
    return CodeProduct(dot, choose_dot_product(target, INT16, INT16))
