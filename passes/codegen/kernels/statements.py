"""The scalar code of a stage, as statements that can be emitted again at any index.

A register is an `int` that names a value. Index arithmetic has no statements: it is folded into the
symbolic indices that loads and stores hold.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.ir.index import Idx, Symbol

if TYPE_CHECKING:
    from baton.passes.codegen.kernels.stages import Array

type Register = int
type Position = tuple[Idx, ...]


@dataclass(frozen=True)
class Constant:
    result: Register
    value: float
    dtype: np.dtype


@dataclass(frozen=True)
class Apply:
    """An op of the arith or math dialect."""

    result: Register
    name: str
    operands: tuple[Register, ...]
    attributes: dict[str, Any]
    dtype: np.dtype
    operand_dtype: np.dtype


@dataclass(frozen=True)
class Load:
    result: Register
    array: Array
    index: Position


@dataclass(frozen=True)
class Store:
    source: Register
    array: Array
    index: Position


@dataclass(frozen=True)
class ToIndex:
    symbol: Symbol
    source: Register


@dataclass(frozen=True)
class FromIndex:
    result: Register
    index: Idx


@dataclass(frozen=True)
class Less:
    result: Register
    left: Idx
    right: Idx


@dataclass(frozen=True)
class Check:
    condition: Register
    message: str


@dataclass(frozen=True)
class If:
    results: tuple[Register, ...]
    dtypes: tuple[np.dtype, ...]
    condition: Register
    then: Body
    otherwise: Body


@dataclass(frozen=True)
class For:
    results: tuple[Register, ...]
    symbol: Symbol
    start: Idx
    stop: Idx
    initial: tuple[Register, ...]
    body: Body
    across_lanes: str | None = None
    """If it may be vectorised: the reduction that joins the lanes' states, or "" if it has none."""


@dataclass(frozen=True)
class While:
    """The first result of `test` is the condition."""

    results: tuple[Register, ...]
    initial: tuple[Register, ...]
    test: Body
    body: Body


type Statement = (
    Constant | Apply | Load | Store | ToIndex | FromIndex | Less | Check | If | For | While
)


@dataclass
class Body:
    parameters: tuple[Register, ...] = ()
    statements: list[Statement] = field(default_factory=list)
    results: tuple[Register, ...] = ()

    def walk(self) -> Iterator[Statement]:
        """Every statement, including those in branches and loops."""
        for statement in self.statements:
            yield statement
            for inner in vars(statement).values():
                if isinstance(inner, Body):
                    yield from inner.walk()

    def statement_of(self, register: Register) -> Statement | None:
        """The statement, outside any branch or loop, that sets `register`."""
        return next((s for s in self.statements if getattr(s, "result", None) == register), None)
