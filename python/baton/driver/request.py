"""What a user asks of a compile, as plain values that need none of the compiler."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from baton.driver.contexts import read_contexts

if TYPE_CHECKING:
    from baton.driver.options import Options
    from baton.frontend.shapes import Shapes


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields are parameters of `baton.compile`."""

    target: str = "llvm"
    opt_level: int = 3
    strict_math: bool = False
    offload: str | None = None
    tuning_log: str | os.PathLike[str] | None = None
    mixed_precision: bool = False
    tf32: bool = False
    emulate: bool = False
    hints: Shapes = field(default_factory=dict)
    stateful: bool = False
    last_position: bool = False

    def to_options(self, *, obeys_contexts: bool = False, **others: Any) -> Options:
        """This loads the compiler, and checks the values. `others` are further options."""
        from baton.driver.options import Options
        from baton.ir.target import Target
        from baton.tuning.history import open_log

        target = Target.parse(self.target)
        configs = open_log(self.tuning_log, target)
        tuning = read_contexts(target, configs) if obeys_contexts else {"configs": configs}
        return Options(**vars(self) | {"target": target, "tuning_log": None} | tuning | others)
