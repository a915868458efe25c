"""The builder that frames report to."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from baton import tir
from baton.errors import ModelError
from baton.relax.block_builder import BlockBuilder

_entered: ContextVar[tuple[IRBuilder, ...]] = ContextVar("entered_builders", default=())


def local_symbols() -> dict[str, tir.Var]:
    return entered[-1].local_symbols if (entered := _entered.get()) else {}


class IRBuilder:
    """A context manager. Afterwards, `get` gives what its outermost frame has built."""

    def __init__(self) -> None:
        self.blocks = BlockBuilder()
        self.frames: list[Any] = []
        self.result: Any = None
        self.local_symbols: dict[str, tir.Var] = {}
        """What names stand for in a local function whose parameters define symbols of their own."""

    @staticmethod
    def current() -> IRBuilder:
        if not (entered := _entered.get()):
            raise ModelError("this works only inside `with IRBuilder()`, or in an R.function")
        return entered[-1]

    def __enter__(self) -> IRBuilder:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def get(self) -> Any:
        if self.result is None:
            raise ModelError("the builder has not finished a function")
        return self.result
