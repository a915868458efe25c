"""The lines of a tuning log."""

import json
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import baton
from baton.errors import BatonError, InputError
from baton.files import read_bytes
from baton.ir.tuning.dispatch import Workload
from baton.ir.tuning.space import ConfigEntity, as_tuples
from baton.target import Target

VERSION = 0.2
_FAILED_COST = 1e9


class MeasureResult(NamedTuple):
    """`costs` are in seconds. Until it is logged, a failure has its reason there."""

    costs: Sequence[Any]
    error_no: int
    all_cost: float
    timestamp: float


@dataclass(frozen=True)
class Row:
    target: Target
    workload: Workload
    kwargs: dict[str, Any]
    config: ConfigEntity
    result: MeasureResult

    @property
    def cost(self) -> float:
        costs = self.result.costs
        return math.inf if self.result.error_no else sum(costs) / len(costs)


def format_row(row: Row) -> str:
    costs, error_no, all_cost, timestamp = row.result
    name, *args = row.workload
    fields = {
        "input": [str(row.target), name, args, row.kwargs],
        "config": row.config.to_json_dict(),
        "result": [[_FAILED_COST] if error_no else costs, error_no, all_cost, timestamp],
        "version": VERSION,
        "tvm_version": f"baton {baton.__version__}",
    }
    return json.dumps(fields, default=lambda array: array.tolist())


def parse_row(line: str) -> Row | None:
    """None for a line of version 0.1."""
    try:
        fields = json.loads(line)
        if fields.get("v", fields.get("version")) == 0.1:
            return None
        target, name, args, kwargs = fields["input"]
        costs, *rest = fields["result"]
        result = MeasureResult(tuple(map(float, costs)), *rest)
        workload = (str(name), *as_tuples(args))
        hash(workload)
        if not result.costs or not all(cost >= 0 for cost in result.costs):
            raise ValueError("its costs are not times")
        config = ConfigEntity.from_json_dict(fields["config"])
        return Row(Target(target), workload, dict(kwargs), config, result)
    except (AttributeError, BatonError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"this is not a tuning record: {error}") from None


def parse_rows(lines: Iterable[str], source: object) -> Iterator[Row]:
    """A kill may tear a line, so what cannot be read is skipped with a warning."""
    skipped = []
    for number, line in enumerate(lines, start=1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            row = parse_row(line)
        except InputError:
            row = None
        if row:
            yield row
        else:
            skipped.append(number)
    if skipped:
        message = f"skipped {len(skipped)} torn or unreadable line(s), from line {skipped[0]}"
        warnings.warn(f"{source}: {message}", stacklevel=2)


def read_rows(path: Path) -> Iterator[Row]:
    return parse_rows(read_bytes(path, InputError).decode(errors="replace").split("\n"), path)
