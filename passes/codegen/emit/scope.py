"""Creates ops, and remembers values for as long as they dominate the insertion point."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from mlir import ir

from baton.ir.dialect.types import element_type

_scopes: ContextVar[tuple[dict[Hashable, Any], ...]] = ContextVar("scopes", default=())


@contextmanager
def inside(block: ir.Block, *, isolated: bool = False) -> Iterator[None]:
    """Appends ops to `block`. If `isolated`, values remembered in outer blocks are not reused."""
    token = _scopes.set(({},) if isolated else ({}, *_scopes.get()))
    try:
        with ir.InsertionPoint(block):
            yield
    finally:
        _scopes.reset(token)


@contextmanager
def before(op: ir.Operation, memory: dict[Hashable, Any] | None = None) -> Iterator[None]:
    """Inserts ops in front of `op`. Of earlier values, only those in `memory` are reused.

    Any other may be defined after `op`.
    """
    token = _scopes.set(({} if memory is None else memory,))
    try:
        with ir.InsertionPoint(op):
            yield
    finally:
        _scopes.reset(token)


def remembered[T](key: Hashable, make: Callable[[], T]) -> T:
    """Calls `make` once for `key`, and reuses the result in this block and those inside it."""
    scopes = _scopes.get()
    for scope in scopes:
        if key in scope:
            return scope[key]
    made = make()
    if scopes:
        scopes[0][key] = made
    return made


def create(name: str, type_: ir.Type, /, *operands: ir.Value, **attrs: ir.Attribute) -> ir.Value:
    """The result of a new op."""
    return ir.Operation.create(name, [type_], operands, attrs).result


def perform(name: str, /, *operands: ir.Value, **attrs: ir.Attribute) -> ir.Operation:
    """A new op that has no result."""
    return ir.Operation.create(name, [], operands, attrs).operation


def with_regions(
    name: str, types: Sequence[ir.Type], operands: Sequence[ir.Value], *signatures: list[ir.Type]
) -> tuple[ir.Operation, list[ir.Block]]:
    """A new op, with one block of each signature, each in a region of its own."""
    op = ir.Operation.create(name, list(types), list(operands), regions=len(signatures)).operation
    pairs = zip(op.regions, signatures, strict=True)
    return op, [region.blocks.append(*signature) for region, signature in pairs]


def signless(dtype: np.dtype) -> np.dtype:
    """The signed dtype of that width. Below the relay dialect, signedness is in the ops."""
    return np.dtype(f"i{dtype.itemsize}") if dtype.kind == "u" else dtype


def number_type(dtype: np.dtype, lanes: int = 1) -> ir.Type:
    def make() -> ir.Type:
        element = element_type(signless(dtype))
        return element if lanes == 1 else ir.VectorType.get([lanes], element)

    return remembered(("type", dtype, lanes), make)


def integer_attribute(value: int, width: int = 64) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(width), value)
