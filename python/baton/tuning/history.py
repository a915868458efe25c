"""The contexts that answer with the best that a log has, or with given configs."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from baton.errors import BatonError, OptionError
from baton.ir.target import Target as CompilerTarget
from baton.target import Target
from baton.tuning.dispatch import DispatchContext, Workload
from baton.tuning.log import Row
from baton.tuning.space import ConfigSpace, FallbackConfigEntity

REVISION = "baton-1"
"""The `code_hash` of Baton's own templates. Raise it when a knob comes to mean something else."""

STAGE, TRIAL, FINAL = "stage", "trial", "final"
"""In the kwargs of `baton tune`'s records. A trial may be lucky, so it is never applied. A final
record has been confirmed, and replaces all before it."""

_MACHINE = "MACHINE"


def machine_of(target: CompilerTarget) -> tuple[Any, ...]:
    """The first argument of each workload of Baton's own, since `llvm` means any CPU."""
    vector_bits = [8 * target.vector_bytes] if target.kind == "llvm" else []
    return (_MACHINE, target.cpu, *vector_bits)


def is_own(workload: Workload) -> bool:
    return len(workload) > 1 and isinstance(workload[1], tuple) and workload[1][:1] == (_MACHINE,)


def _machine_here(target: Target) -> tuple[Any, ...] | None:
    try:
        return machine_of(CompilerTarget.parse(target.compiler_text))
    except BatonError:
        return None


def _labels(target: Target) -> list[tuple[str, str]]:
    """What a target is looked up by, in order."""
    model = [("model", target.model)] * (target.model != "unknown")
    return [*model, *(("key", key) for key in target.keys)]


def is_for(recorded: Any, target: Any) -> bool:
    """Whether a record that was made for one target would be looked up for the other."""
    return not set(_labels(Target(recorded))).isdisjoint(_labels(Target(target)))


def usable_rows(rows: Iterable[Row]) -> list[Row]:
    """Warns of those that it leaves out."""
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


class Pinned(DispatchContext):
    """Answers with these configs, and with a fallback for every other workload."""

    def __init__(self, configs: Mapping[Workload, ConfigSpace] | None = None) -> None:
        super().__init__()
        self._configs = dict(configs or {})

    def _query_inside(self, target: Any, workload: Workload) -> ConfigSpace:
        return self._configs.setdefault(workload, FallbackConfigEntity())


class History(DispatchContext):
    def __init__(self, rows: Iterable[Row] = (), *, keeps_all: bool = False) -> None:
        """With `keeps_all`, even the records that are of no use on this machine count."""
        super().__init__()
        self._keeps_all = keeps_all
        self._best: dict[tuple[tuple[str, str], Workload], Row] = {}
        self._updated: dict[tuple[tuple[str, str], Workload], Any] = {}
        self._origins = Counter[tuple[Any, tuple[tuple[str, str], ...]]]()
        self._checked: set[str] = set()
        self.add(rows)

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows if self._keeps_all else usable_rows(rows):
            labels, stage = _labels(row.target), row.kwargs.get(STAGE)
            self._origins[row.workload[1] if is_own(row.workload) else None, tuple(labels)] += 1
            if row.result.error_no or stage == TRIAL:
                continue
            for key in ((label, row.workload) for label in labels):
                if key not in self._best or stage == FINAL or row.cost < self._best[key].cost:
                    self._best[key] = row

    def best_rows(self) -> list[Row]:
        return list({id(row): row for row in self._best.values()}.values())

    def check_target(self, target: Target) -> None:
        """Warns, once, of the records that are of no use to it."""
        if str(target) in self._checked:
            return
        self._checked.add(str(target))
        own, machines = set(_labels(target)), (None, _machine_here(target))
        count = sum(
            count
            for (machine, labels), count in self._origins.items()
            if machine not in machines or own.isdisjoint(labels)
        )
        if count:
            warnings.warn(f"skipped {count} tuning record(s) for another target", stacklevel=2)

    def _query_inside(self, target: Any, workload: Workload) -> Any:
        if target is None:
            raise OptionError("a tuning log needs a target; enter one with `with Target(...)`")
        self.check_target(target := Target(target))
        for key in ((label, workload) for label in _labels(target)):
            if key in self._updated:
                return self._updated[key]
            if row := self._best.get(key):
                row.config.cost = row.cost
                return row.config
        return None

    def update(self, target: Any, workload: Workload, cfg: Any) -> None:
        self._updated.update({(label, workload): cfg for label in _labels(Target(target))})
