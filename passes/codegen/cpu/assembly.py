"""Inline x86 assembly, for what LLVM cannot be told in any other way."""

from mlir import ir

from baton.passes.codegen.emit import Number
from baton.passes.codegen.emit.scope import create, perform
from baton.passes.codegen.kernels.lanes import first_lanes, shuffle
from baton.passes.codegen.kernels.pointers import Pointer

_NARROWEST_REGISTER = 16


def perform_on_memory(instruction: str, operand: Pointer) -> None:
    """Emits an instruction that no load or store may pass."""
    perform("llvm.inline_asm", operand.value, **_attributes(f"{instruction} ($0)", "r,~{memory}"))


def pinned(total: Number) -> Number:
    """The same value, which LLVM must have in a register here, and cannot use any earlier."""
    whole = total
    if total.lanes > 1:
        fewest = _NARROWEST_REGISTER // total.dtype.itemsize
        if (lanes := max(1 << (total.lanes - 1).bit_length(), fewest)) != total.lanes:
            whole = shuffle(total, total, [i % total.lanes for i in range(lanes)])
    value = create("llvm.inline_asm", whole.value.type, whole.value, **_attributes("", "=v,0"))
    return first_lanes(Number(value, whole.dtype, whole.lanes), total.lanes)


def hidden(sums: Number) -> Number:
    """Hides a sum from LLVM, which would reorder integer additions until the tile spilled."""
    attributes = _attributes("", "=v,0", keeps_its_turn=False)
    value = create("llvm.inline_asm", sums.value.type, sums.value, **attributes)
    return Number(value, sums.dtype, sums.lanes)


def accumulate(left: Number, right: Number, total: Number) -> Number:
    """A multiply-add of float32 vectors that LLVM may not reorder, with `total` in a register.

    Where the factors are sums, LLVM would start so many of them early that the totals spill.
    """
    operands = (each.broadcast(total.lanes).value for each in (left, right, total))
    attributes = _attributes("vfmadd231ps $1, $2, $0", "=v,v,v,0")
    return Number.of(create("llvm.inline_asm", total.value.type, *operands, **attributes))


def _attributes(
    text: str, constraints: str, *, keeps_its_turn: bool = True
) -> dict[str, ir.Attribute]:
    effects = {"has_side_effects": ir.UnitAttr.get()} if keeps_its_turn else {}
    return {
        "asm_string": ir.StringAttr.get(text),
        "constraints": ir.StringAttr.get(constraints),
        **effects,
    }
