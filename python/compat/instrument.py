"""Instruments: objects that a `PassContext` tells about each pass."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baton.expr.module import IRModule
    from baton.transform import PassInfo


class PassInstrument:
    """Override any of the hooks."""

    def enter_pass_ctx(self) -> None:
        """The context was entered."""

    def exit_pass_ctx(self) -> None:
        """The context is being left."""

    def should_run(self, mod: IRModule, info: PassInfo) -> bool:
        return True

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        """`mod` is the pass's input."""

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        """`mod` is the pass's result."""


def pass_instrument(pi_cls: type | None = None) -> Any:
    """Make a class that defines some of the hooks a `PassInstrument`."""
    if pi_cls is None:
        return pass_instrument
    if not isinstance(pi_cls, type):
        raise TypeError("pass_instrument decorates a class")
    if issubclass(pi_cls, PassInstrument):
        return pi_cls
    kept = {"__doc__": pi_cls.__doc__, "__module__": pi_cls.__module__}
    return type(pi_cls.__name__, (pi_cls, PassInstrument), kept)


@dataclass
class _Timing:
    name: str
    parent: _Timing | None
    depth: int
    start: float
    total: float = 0.0
    in_children: float = 0.0


class PassTimingInstrument(PassInstrument):
    """Times each pass. Call `render` before the context ends."""

    def __init__(self) -> None:
        self._timings: list[_Timing] = []
        self._running: list[_Timing] = []

    def exit_pass_ctx(self) -> None:
        self._timings, self._running = [], []

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        parent = self._running[-1] if self._running else None
        self._running.append(_Timing(info.name, parent, len(self._running), time.perf_counter()))
        self._timings.append(self._running[-1])

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        timing = self._running.pop()
        timing.total = time.perf_counter() - timing.start
        if timing.parent:
            timing.parent.in_children += timing.total

    def render(self) -> str:
        """A line for each pass: its time, [its own part], (its share of all; of its parent)."""
        whole = sum(each.total for each in self._timings if not each.parent) or 1.0
        lines = []
        for each in self._timings:
            parent = each.parent.total if each.parent and each.parent.total else whole
            times = f"{each.total * 1e6:.0f}us [{(each.total - each.in_children) * 1e6:.0f}us]"
            shares = f"({each.total / whole:.2%}; {each.total / parent:.2%})"
            lines.append("\t" * each.depth + f"{each.name}: {times} {shares}\n")
        return "".join(lines)
