"""What a compile may be asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from mlir import ir

from baton.ir.target import Target
from baton.passes.host.callbacks import Callback
from baton.passes.settings import Settings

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
    is_relocatable: bool = False  # whether a plan's code is an object file, to be linked later


CONTEXT_READERS: list[Callable[[Options], Options]] = []
"""Each turns the contexts that a user has entered into settings. `baton.autotvm` adds one."""


def with_contexts(options: Options) -> Options:
    """For a public entry point to call once. Nothing below one reads a context."""
    for read in CONTEXT_READERS:
        options = read(options)
    return options


def users_implementations(target: str) -> Callback | None:
    """The setting `implementations` of a compile that would begin now."""
    return with_contexts(Options(Target.parse(target))).implementations
