"""The best config that a log has for each workload and target."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from baton.errors import OptionError
from baton.ir.target import Target
from baton.tuning.log import Row, read_rows
from baton.tuning.space import ConfigEntity, Configs, Workload
from baton.tuning.target_text import Label, compiler_text, labels_of, split_target

REVISION = "baton-1"
"""The `code_hash` of Baton's own templates. Raise it when a knob comes to mean something else."""

STAGE, TRIAL, FINAL = "stage", "trial", "final"
"""In the kwargs of `baton tune`'s records. A trial may be lucky, so it is never applied. A final
record has been confirmed, and replaces all before it."""

_MACHINE = "MACHINE"


def machine_of(target: Target) -> tuple[Any, ...]:
    """The first argument of each workload of Baton's own, since `llvm` means any CPU."""
    vector_bits = [8 * target.vector_bytes] if target.kind == "llvm" else []
    return (_MACHINE, target.cpu, *vector_bits)


def is_own(workload: Workload) -> bool:
    return len(workload) > 1 and isinstance(workload[1], tuple) and workload[1][:1] == (_MACHINE,)


def compiler_target(text: str) -> Target:
    """The compiler's target, for a target as a log spells it."""
    return Target.parse(compiler_text(*split_target(text)))


def _machine_here(target: str) -> tuple[Any, ...] | None:
    try:
        return machine_of(compiler_target(target))
    except OptionError:
        return None


def usable_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows that suit this Baton and this machine. It warns of the others."""
    kept, skipped = [], Counter[str]()
    for row in rows:
        if is_own(row.workload) and row.config.code_hash != REVISION:
            skipped["an older template"] += 1
        elif is_own(row.workload) and row.workload[1] != _machine_here(row.target):
            skipped["another target"] += 1
        else:
            kept.append(row)
    for reason, count in skipped.items():
        warnings.warn(f"skipped {count} tuning record(s) for {reason}", stacklevel=2)
    return kept


class History:
    def __init__(self, rows: Iterable[Row] = (), *, keeps_all: bool = False) -> None:
        """With `keeps_all`, even the records that are of no use on this machine count."""
        self._keeps_all = keeps_all
        self._best: dict[tuple[Label, Workload], Row] = {}
        self._origins = Counter[tuple[Any, tuple[Label, ...]]]()
        self._checked: set[str] = set()
        self.add(rows)

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows if self._keeps_all else usable_rows(rows):
            labels, stage = labels_of(row.target), row.kwargs.get(STAGE)
            self._origins[row.workload[1] if is_own(row.workload) else None, labels] += 1
            if row.result.error_no or stage == TRIAL:
                continue
            for key in ((label, row.workload) for label in labels):
                if key not in self._best or stage == FINAL or row.cost < self._best[key].cost:
                    self._best[key] = row

    def best_rows(self) -> list[Row]:
        return list({id(row): row for row in self._best.values()}.values())

    def check_target(self, target: str) -> None:
        """Warns, once, of the records that are of no use to it."""
        if target in self._checked:
            return
        self._checked.add(target)
        own, machines = set(labels_of(target)), (None, _machine_here(target))
        count = sum(
            count
            for (machine, labels), count in self._origins.items()
            if machine not in machines or own.isdisjoint(labels)
        )
        if count:
            warnings.warn(f"skipped {count} tuning record(s) for another target", stacklevel=2)

    def best_config(self, target: str, workload: Workload) -> ConfigEntity | None:
        for label in labels_of(target):
            if row := self._best.get((label, workload)):
                row.config.cost = row.cost
                return row.config
        return None


def open_log(path: str | os.PathLike[str] | None, target: Target) -> Configs | None:
    """The configs that a log has for `target`. The file is read once, now."""
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"tuning_log must be a path, not {path!r}")
    history = History(read_rows(Path(path)))
    history.check_target(str(target))
    return partial(history.best_config, str(target))
