"""What a compile may be asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from mlir import ir

from baton.ir.target import Target
from baton.passes.host.callbacks import Callback
from baton.passes.settings import EXTERNAL, Settings

type Progress = Callable[[str, int, int], None]
"""Called with what is about to be done, how many steps are done, and how many there are."""


def no_progress(_label: str, _done: int, _total: int) -> None:
    """Shows nothing. A compile that takes a while replaces it with a line on the terminal."""


class Watcher(Protocol):
    """Is shown all that a compile makes."""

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


CONTEXT_READERS: list[Callable[[Target, Callback | None], dict[str, Any]]] = []
"""Given a compile's target and `configs`, each turns the contexts that a user has entered into
settings. `baton.autotvm` adds one."""


def read_contexts(target: Target, configs: Callback | None = None) -> dict[str, Any]:
    """Settings by name, starting from `configs`. Only a public entry point calls this, once."""
    settings = {"configs": configs, "implementations": None}
    for read in CONTEXT_READERS:
        settings |= read(target, settings["configs"])
    return settings
