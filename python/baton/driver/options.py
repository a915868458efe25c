"""What a compile may be asked for."""

from collections.abc import Callable
from dataclasses import dataclass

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
