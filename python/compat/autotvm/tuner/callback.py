"""What `Tuner.tune` may call after each batch."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from baton.autotvm.record import check_protocol, encode
from baton.errors import OptionError
from baton.tuning.log import MeasureResult, append_rows
from baton.tuning.measure import MeasureInput, to_row
from baton.tuning.search.tuner import Callback, flops_of

_SCALES = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}


def log_to_file(file_out: str | os.PathLike[str] | TextIO, protocol: str = "json") -> Callback:
    """Appends each record to a path, or to an open file."""
    check_protocol(protocol)

    def log(_: Any, inputs: Sequence[MeasureInput], results: Sequence[MeasureResult]) -> None:
        if isinstance(file_out, str | os.PathLike):
            append_rows(Path(file_out), map(to_row, inputs, results))
        else:
            file_out.write("".join(f"{line}\n" for line in map(encode, inputs, results)))
            file_out.flush()

    return log


def progress_bar(total: int, prefix: str = "", si_prefix: str = "G") -> Callback:
    if si_prefix not in _SCALES:
        raise OptionError(f"si_prefix is one of {[*_SCALES]}, not {si_prefix!r}")
    start, done, scale = time.monotonic(), 0, _SCALES[si_prefix]

    def show(tuner: Any, _: Sequence[MeasureInput], results: Sequence[MeasureResult]) -> None:
        nonlocal done
        done += len(results)
        latest, best = flops_of(tuner.task, results[-1]) / scale, tuner.best_flops / scale
        sys.stdout.write(
            f"\r{prefix} latest {latest:.2f}, best {best:.2f} {si_prefix}FLOPS | "
            f"{done}/{total} | {time.monotonic() - start:.1f} s" + "\n" * (tuner.trials_left <= 0)
        )
        sys.stdout.flush()

    return show
