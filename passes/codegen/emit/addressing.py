"""Turns symbolic indices into values of the IR, and back."""

import math

from mlir import ir

from baton.ir.index import Atom, Idx, Index, Operation, Size, Symbol, bounds, proves
from baton.passes.codegen.emit.scope import create, remembered

# The keys under which a block remembers how it is to divide.
_SIGNED, _NARROW = "signed division", "narrow division"


def as_index(value: ir.Value, low: float = -math.inf, high: float = math.inf) -> Index:
    """Wraps an IR value of the type `index` as a symbolic index with the given range."""
    return Symbol(low, high, lambda: value).index


def as_size(value: ir.Value) -> Index:
    """Wraps an IR value of the type `index` as a size, which is an open extent."""
    return Size("?", emit=lambda: value).index


def index_value(index: Idx) -> ir.Value:
    """Emits the arithmetic for an index, or reuses what this scope has emitted for it."""
    return remembered(("index", index), lambda: _emit(index))


def extent_value(tensor: ir.Value, axis: int) -> ir.Value:
    """Emits a `tensor.dim`."""
    return create("tensor.dim", ir.IndexType.get(), tensor, index_value(axis))


def _emit(index: Idx) -> ir.Value:
    if not isinstance(index, Index):
        type_ = ir.IndexType.get()
        return create("arith.constant", type_, value=ir.IntegerAttr.get(type_, index))
    if index.offset:
        return _binary("arith.addi", index - index.offset, index.offset)
    *outer, (atom, k) = index.terms
    if outer:
        return _binary("arith.addi", Index(tuple(outer), 0), Index(((atom, k),), 0))
    return _emit_atom(atom) if k == 1 else _binary("arith.muli", Index(((atom, 1),), 0), k)


def _emit_atom(atom: Atom) -> ir.Value:
    if isinstance(atom, Symbol):
        assert atom.emit, "this variable stands for no value"
        return atom.emit()
    assert isinstance(atom, Operation)
    left, right = atom.left, atom.right
    if atom.kind in ("//", "%") and not proves(0, left):
        if atom.kind == "%":
            quotient = as_index(index_value(left // right))
            return index_value(left - quotient * right)
        # Division truncates, so a negative dividend is first moved away from zero.
        is_negative = as_index(_binary("arith.shrui", left, 63), 0, 1)
        return _binary("arith.divsi", left - is_negative * (right - 1), right)
    if atom.kind in ("//", "%") and _is_narrow(left, right):
        return _divide_narrowly("arith.divui" if atom.kind == "//" else "arith.remui", left, right)
    if atom.kind in ("//", "%") and isinstance(right, Index) and remembered(_SIGNED, lambda: False):
        return _binary("arith.divsi" if atom.kind == "//" else "arith.remsi", left, right)
    names = {"*": "muli", "//": "divui", "%": "remui", "min": "minsi", "max": "maxsi"}
    return _binary(f"arith.{names[atom.kind]}", left, right)


def prefer_signed_division() -> None:
    """In this block, divide by variables as signed numbers, although both sides are positive.

    LLVM's loop passes see through an unsigned division, and then dare not hoist what depends on it.
    """
    remembered(_SIGNED, lambda: True)


def prefer_narrow_division() -> None:
    """In this block, divide in 32 bits where ranges allow. A GPU has no wider multiplier."""
    remembered(_NARROW, lambda: True)


def _is_narrow(left: Idx, right: Idx) -> bool:
    if isinstance(right, int) and right.bit_count() == 1:
        return False
    fits = max(bounds(left)[1], bounds(right)[1]) < 2**31
    return fits and remembered(_NARROW, lambda: False)


def _divide_narrowly(name: str, left: Idx, right: Idx) -> ir.Value:
    narrow = ir.IntegerType.get_signless(32)
    operands = (create("arith.index_castui", narrow, index_value(side)) for side in (left, right))
    return create("arith.index_castui", ir.IndexType.get(), create(name, narrow, *operands))


def _binary(name: str, left: Idx, right: Idx) -> ir.Value:
    first = index_value(left)
    return create(name, first.type, first, index_value(right))
