"""Lets users' templates take the place of an op's lowering. `baton.autotvm` does the choosing."""

from collections.abc import Sequence
from typing import Protocol

from baton.ir.dialect import Node
from baton.ir.target import Target
from baton.passes.linalg.registry import Lowering


class Strategy(Protocol):
    @property
    def is_active(self) -> bool: ...

    def select(self, node: Node, constants: Sequence[bool], target: Target) -> Lowering | None:
        """None leaves the call to Baton. `constants` says which operands are constant."""


STRATEGIES: list[Strategy] = []


def has_implementations() -> bool:
    return any(strategy.is_active for strategy in STRATEGIES)


def implementation_of(node: Node, constants: Sequence[bool], target: Target) -> Lowering | None:
    answers = (each.select(node, constants, target) for each in STRATEGIES if each.is_active)
    return next(filter(None, answers), None)
