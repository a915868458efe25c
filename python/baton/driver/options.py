"""What a compile may be asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from mlir import ir

from baton.passes.codegen.kernels.configs import is_watched
from baton.passes.linalg.implementations import has_implementations
from baton.passes.settings import Settings
from baton.tuning.dispatch import is_dispatching
from baton.tuning.history import History

type Progress = Callable[[str, int, int], None]
"""Called with what is about to be done, how many steps are done, and how many there are."""


def no_progress(_label: str, _done: int, _total: int) -> None:
    """Shows nothing."""


class Watcher(Protocol):
    """Is shown all that a compile makes."""

    def start(self, module: ir.Module) -> None: ...

    def after_pass(self, name: str, module: ir.Module) -> None: ...

    def assembled(self, file_name: str, text: bytes) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """The pipeline's settings, and what the driver does beside running it."""

    progress: Progress = no_progress
    report: Callable[[str], None] | None = None  # is told what was offloaded or tuned
    watcher: Watcher | None = None
    tuning: History | None = None
    is_relocatable: bool = False  # whether a plan's code is an object file, to be linked later

    @property
    def is_repeatable(self) -> bool:
        """Whether the pipeline's text is all that decides the result, which can then be cached."""
        is_tuning = self.tuning or is_dispatching() or is_watched() or has_implementations()
        return self.watcher is None and self.offload is None and not is_tuning
