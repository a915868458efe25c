"""What a compile may be asked for."""

from collections.abc import Callable
from dataclasses import dataclass

from baton.errors import OptionError
from baton.ir.target import Target

type Progress = Callable[[str, int, int], None]
"""Called with what is about to be done, how many steps are done, and how many there are."""


def no_progress(_label: str, _done: int, _total: int) -> None:
    """Shows nothing."""


@dataclass(frozen=True)
class Options:
    target: Target
    opt_level: int = 3
    strict_math: bool = False
    progress: Progress = no_progress
    offload: str | None = None  # a back end's name
    report: Callable[[str], None] | None = None  # is told what was offloaded
    mixed_precision: bool = False
    tf32: bool = False
    emulate: bool = False

    def __post_init__(self) -> None:
        for name in ("tf32", "emulate"):
            if getattr(self, name) and self.target.kind != "cuda":
                raise OptionError(f"{name} needs a cuda target, not {self.target}")
        if self.emulate and self.offload:
            raise OptionError("the emulator runs generated kernels only, so it cannot offload")

    @property
    def is_repeatable(self) -> bool:
        """Whether the pipeline's text is all that decides the result, which can then be cached."""
        return self.offload is None
