"""The settings of a compile: all that decides which passes run, and with which options."""

from dataclasses import dataclass, field, fields

from baton.errors import OptionError
from baton.ir.target import Target
from baton.offload import find_backend
from baton.passes.codegen.gpu.machine import capability_of
from baton.passes.host.callbacks import Callback

RUN_SYMBOL = "baton_run"
"""The symbol under which the runtime finds a plan."""

_DEVICES = {"llvm": "cpu", "cuda": "cuda"}

# Marks a field whose content is not in the pipeline's text: a back end, a file or a function.
EXTERNAL = {"external": True}


@dataclass(frozen=True)
class Settings:
    target: Target
    opt_level: int = 3
    strict_math: bool = False
    offload: str | None = field(default=None, metadata=EXTERNAL)  # a back end's name
    mixed_precision: bool = False
    tf32: bool = False
    emulate: bool = False
    entry: str | None = RUN_SYMBOL
    """The entry function's name once it is compiled. With None, every function is compiled."""
    stateful: bool = field(default=False, kw_only=True)
    last_position: bool = field(default=False, kw_only=True)
    is_lowered: bool = field(default=False, kw_only=True)
    """Whether the program's linalg is Baton's own stages, which are to stay just as they are."""
    # These five are options of `relay-generate-cpu` and `relay-to-linalg`, which describe them.
    tuning_log: str | None = field(default=None, metadata=EXTERNAL)
    configs: Callback | None = field(default=None, metadata=EXTERNAL)
    on_kernel: Callback | None = field(default=None, metadata=EXTERNAL)
    take_kernel: Callback | None = field(default=None, metadata=EXTERNAL, kw_only=True)
    implementations: Callback | None = field(default=None, metadata=EXTERNAL)

    @property
    def is_repeatable(self) -> bool:
        """Whether the pipeline's text holds all that decides the result, which can be cached."""
        return all(getattr(self, each.name) is None for each in fields(self) if each.metadata)

    @property
    def needs_cache(self) -> bool:
        """Whether a pass must find a decoder's cache, which takes open axes."""
        return self.stateful or self.last_position

    def __post_init__(self) -> None:
        if self.opt_level not in range(4):
            raise OptionError(f"the optimisation level must be from 0 to 3, not {self.opt_level!r}")
        if self.target.kind == "cuda":
            capability_of(self.target)
        elif names := [name for name in ("tf32", "emulate") if getattr(self, name)]:
            raise OptionError(f"{names[0]} needs a cuda target, not {self.target}")
        for name in (name for name in ("stateful", "last_position") if getattr(self, name)):
            if self.target.kind != "llvm" or self.offload:
                other = "offloading" if self.offload else "a GPU"
                raise OptionError(f"{name} needs one plan for all lengths, which {other} lacks")
        if self.offload is not None:
            self._check_backend(self.offload)

    def _check_backend(self, name: object) -> None:
        if self.emulate:
            raise OptionError("the emulator runs generated kernels only, so it cannot offload")
        if not isinstance(name, str):
            raise OptionError(f"offload must be the name of a back end, not {name!r}")
        if (device := find_backend(name).device) != _DEVICES[self.target.kind]:
            raise OptionError(
                f"the back end {name} runs on {device}, but the target is {self.target}"
            )
