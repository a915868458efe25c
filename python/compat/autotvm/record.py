"""Reads and writes tuning logs, as pairs of a `MeasureInput` and a `MeasureResult`."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from baton.autotvm.measure.protocol import MeasureInput, Record
from baton.autotvm.task.task import Task
from baton.errors import OptionError, OutputError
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

type FilePath = str | os.PathLike[str]


def to_row(inp: MeasureInput, result: MeasureResult) -> Row:
    return Row(Target(inp.target), inp.task.workload, inp.task.kwargs, inp.config, result)


def to_record(row: Row) -> Record:
    task = Task(row.workload[0], row.workload[1:])
    task.kwargs, task.target = row.kwargs, row.target
    return MeasureInput(row.target, task, row.config), row.result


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


def rows_of(records: Any) -> Iterator[Row]:
    """From a path, an open file, a pair, None, or any collection of those."""
    if isinstance(records, str | os.PathLike):
        yield from read_rows(Path(records))
    elif isinstance(records, io.IOBase):
        yield from parse_rows(records, getattr(records, "name", "the log"))  # type: ignore[arg-type]
    elif isinstance(records, tuple | list) and records and isinstance(records[0], MeasureInput):
        yield to_row(*records)
    elif isinstance(records, Iterable):
        for each in records:
            yield from rows_of(each)
    elif records is not None:
        raise OptionError(f"expected a log or its records, but found {type(records).__name__}")


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    """They are on the disk when this returns, and never run on from a torn line."""
    data = "".join(f"{format_row(row)}\n" for row in rows).encode()
    try:
        with path.open("a+b") as file:
            if data and (size := file.seek(0, os.SEEK_END)):
                file.seek(size - 1)
                data = data if file.read(1) == b"\n" else b"\n" + data
            file.write(data)
            file.flush()
            if path.is_file():
                os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None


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
