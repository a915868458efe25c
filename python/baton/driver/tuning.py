"""Compiles under a tuning log, and says what came of it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baton.driver.options import Options
from baton.errors import OptionError
from baton.passes.codegen.kernels.configs import Choice, relay_target, watching
from baton.tuning.dispatch import asking_first
from baton.tuning.history import History
from baton.tuning.log import read_rows


def open_log(path: str | os.PathLike[str] | None) -> History | None:
    if path is not None and not isinstance(path, str | os.PathLike):
        raise OptionError(f"tuning_log must be a path, not {path!r}")
    return None if path is None else History(read_rows(Path(path)))


@contextmanager
def applying_log(options: Options) -> Iterator[None]:
    if options.tuning is None:
        yield
        return
    kernels: list[list[int | None]] = []

    def note(_kernel: Any, choices: Sequence[Choice]) -> None:
        if choices:
            kernels.append([choice.index for choice in choices])

    options.tuning.check_target(relay_target(options.target))
    with asking_first(options.tuning), watching(note):
        yield
    if options.report:
        tuned = sum(any(index is not None for index in each) for each in kernels)
        options.report(
            f"{tuned} of {len(kernels)} tunable kernels took a tuned config "
            f"({sum(map(any, kernels))} other than the default)"
        )
