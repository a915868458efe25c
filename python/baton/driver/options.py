"""What a compile may be asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mlir import ir

from baton.passes.settings import EXTERNAL, Settings

type Progress = Callable[[str, int, int], None]
"""Called with what is about to be done, how many steps are done, and how many there are."""


def at_once(task: Callable[[], None]) -> None:
    task()


def no_progress(_label: str, _done: int, _total: int) -> None:
    """Shows nothing. A compile that takes a while replaces it with a line on the terminal."""


class Watcher(Protocol):
    """An observer of a compile, which is shown the IR after each pass, and the assembly."""

    def start(self, module: ir.Module) -> None: ...

    def after_pass(self, name: str, module: ir.Module) -> None: ...

    def assembled(self, file_name: str, text: bytes) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """The pipeline's settings, and what the driver does beside running it."""

    hints: Mapping[str, Sequence[int]] = field(default_factory=dict, hash=False)
    """Typical shapes of inputs, for which a plan with open axes is to be fastest."""
    progress: Progress = no_progress
    report: Callable[[str], None] | None = None  # is told what was offloaded or tuned
    watcher: Watcher | None = field(default=None, metadata=EXTERNAL)
    run_optimization: Callable[[ir.Module, str], None] | None = field(
        default=None, metadata=EXTERNAL
    )
    """Is given each pass that optimises or fuses the graph, to run it or to leave it out."""
    is_relocatable: bool = False  # whether a plan's code is an object file, to be linked later
    will_run: bool = True  # if a plan is only to be saved, its weights need not be laid out
    write_cache: Callable[[Callable[[], None]], object] = at_once
    """Is given each task that adds a plan to the cache. It may run them later, but in order."""
