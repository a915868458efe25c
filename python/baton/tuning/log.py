"""The lines of a tuning log."""

import io
import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

from baton.errors import BatonError, InputError, OutputError
from baton.support import installation
from baton.support.file_kinds import describe_other
from baton.support.files import read_bytes
from baton.tuning.space import ConfigEntity, Workload, as_tuples
from baton.tuning.target_text import labels_of

VERSION = 0.2
"""The version of AutoTVM's format. A line has exactly that format's keys."""
FORMAT = 1
"""The version of what Baton means by those keys. A line has it after the name of its writer."""

_FORMAT = re.compile(r"log format (\d{1,9})")
_FAILED_COST = 1e9
_MISFITS = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class MeasureResult(NamedTuple):
    """`costs` are in seconds. Until it is logged, a failure has its reason there."""

    costs: Sequence[Any]
    error_no: int
    all_cost: float
    timestamp: float


@dataclass(frozen=True)
class Row:
    target: str
    workload: Workload
    kwargs: dict[str, Any]
    config: ConfigEntity
    result: MeasureResult

    @property
    def cost(self) -> float:
        costs = self.result.costs
        return math.inf if self.result.error_no else sum(costs) / len(costs)


class NewerFormatError(InputError):
    """A record comes from a later release, and may mean something else there."""


def format_row(row: Row) -> str:
    costs, error_no, all_cost, timestamp = row.result
    name, *args = row.workload
    fields = {
        "input": [row.target, name, args, row.kwargs],
        "config": row.config.to_json_dict(),
        "result": [[_FAILED_COST] if error_no else costs, error_no, all_cost, timestamp],
        "version": VERSION,
        "tvm_version": f"baton {installation.VERSION}, log format {FORMAT}",
    }
    return json.dumps(fields, default=lambda array: array.tolist())


def parse_row(line: str) -> Row | None:
    """The record on a line, or None for one of AutoTVM's version 0.1."""
    try:
        fields = json.loads(line)
        if fields.get("v", fields.get("version")) == 0.1:
            return None
        stated = _FORMAT.search(str(fields.get("tvm_version")))
        if not stated or int(stated[1]) <= FORMAT:
            return _to_row(fields)
    except (*_MISFITS, BatonError, RecursionError) as error:
        raise InputError(f"this is not a tuning record: {error}") from None
    raise NewerFormatError(f"log format {stated[1]}, as this Baton reads format {FORMAT}")


def _to_row(fields: dict[str, Any]) -> Row:
    target, name, args, kwargs = fields["input"]
    costs, error_no, all_cost, timestamp = fields["result"]
    result = MeasureResult(tuple(map(float, costs)), index(error_no), all_cost, timestamp)
    if not result.costs or not all(cost >= 0 for cost in result.costs):
        raise ValueError("its costs are not times")
    config = ConfigEntity.from_json_dict(fields["config"])
    workload = (str(name), *as_tuples(args))
    hash(workload)
    if any(tag != "ot" and not isinstance(x, list) for _, tag, x in fields["config"]["entity"]):
        raise ValueError("a split, an order or an annotation is not a list")
    labels_of(str(target))  # raises if the target is malformed
    return Row(str(target), workload, dict(kwargs), config, result)


def parse_rows(lines: Iterable[str], source: object) -> Iterator[Row]:
    """A kill may tear a line, so what cannot be read is skipped with a warning."""
    skipped, newer, is_log = [], Counter[str](), False
    for number, line in enumerate(lines, start=1):
        # Logs that were joined with `cat` may have a byte order mark on any line.
        if not (line := line.removeprefix("\ufeff").strip()) or line.startswith("#"):
            continue
        is_log = is_log or _is_like_a_record(line)
        try:
            if row := parse_row(line):
                yield row
                continue
        except NewerFormatError as error:
            newer[str(error)] += 1
            continue
        except InputError:
            pass
        skipped.append(number)
    if skipped and not is_log:
        raise InputError(f"{source} is not a tuning log: none of its lines is a record")
    for reason, count in newer.items():
        warnings.warn(f"{source}: skipped {count} record(s) in the newer {reason}", stacklevel=2)
    if skipped:
        message = f"skipped {len(skipped)} torn or unreadable line(s), from line {skipped[0]}"
        warnings.warn(f"{source}: {message}", stacklevel=2)


def _is_like_a_record(line: str) -> bool:
    """Whether the line is a record, even one that is cut off early or is of version 0.1."""
    return '{"input"'.startswith(line) or bool(re.match(r'\{.*"(input|i|tvm_version)"', line))


def read_rows(path: Path) -> Iterator[Row]:
    return parse_rows(_read_lines(path), path)


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    """Adds the rows, on a new line even after a torn one, and waits until they are on the disk."""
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


def newer_lines(path: Path) -> list[str]:
    """The records that `read_rows` skips because a later release wrote them."""
    return [
        line.removeprefix("\ufeff").strip()
        for line in _read_lines(path)
        if (stated := _FORMAT.search(line)) and int(stated[1]) > FORMAT
    ]


def _read_lines(path: Path) -> Iterable[str]:
    data = read_bytes(path, InputError)
    if reason := describe_other(data, "empty"):
        raise InputError(f"{path} is not a tuning log: {reason}")
    return io.StringIO(data.decode(errors="replace"), newline=None)
