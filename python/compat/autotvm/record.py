"""Reads and writes tuning logs, as pairs of a `MeasureInput` and a `MeasureResult`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from baton.autotvm.task.dispatcher import rows_of
from baton.autotvm.task.task import Task
from baton.errors import OptionError
from baton.support.files import write_atomically
from baton.target import Target
from baton.tuning.history import History
from baton.tuning.log import (
    MeasureResult,
    Row,
    format_row,
    newer_lines,
    parse_row,
    parse_rows,
    read_rows,
)
from baton.tuning.measure import MeasureInput, Record, to_row

type FilePath = str | os.PathLike[str]


def to_record(row: Row) -> Record:
    task = Task(row.workload[0], row.workload[1:])
    task.kwargs, task.target = row.kwargs, Target(row.target)
    return MeasureInput(task.target, task, row.config), row.result


def check_protocol(protocol: str) -> None:
    if protocol != "json":
        raise OptionError(f"a log is always json, so its protocol cannot be {protocol!r}")


def encode(inp: MeasureInput, result: MeasureResult, protocol: str = "json") -> str:
    check_protocol(protocol)
    return format_row(to_row(inp, result))


def decode(row: str, protocol: str = "json") -> Record | None:
    check_protocol(protocol)
    return to_record(parsed) if (parsed := parse_row(row)) else None


def load_from_file(filepath: FilePath) -> Iterator[Record]:
    yield from map(to_record, read_rows(Path(filepath)))


def load_from_buffer(file: TextIO) -> Iterator[Record]:
    yield from map(to_record, parse_rows(file, getattr(file, "name", "the log")))


def pick_best(in_file: FilePath, out_file: FilePath | TextIO) -> None:
    """Write the best record of each workload. Those that `out_file` has already compete too.

    Its records in a newer format cannot be judged, so they stay.
    """
    is_path = isinstance(out_file, str | os.PathLike)
    earlier = out_file if is_path and Path(str(out_file)).is_file() else None
    best = History(rows_of([earlier, in_file]), keeps_all=True).best_rows()
    kept = newer_lines(Path(str(earlier))) if earlier else []
    text = "".join(f"{line}\n" for line in (*kept, *map(format_row, best)))
    if isinstance(out_file, str | os.PathLike):
        with write_atomically(Path(out_file)) as file:
            file.write(text.encode())
    else:
        out_file.write(text)
