"""Gives a Python program the counts that `--mlir-pass-statistics` shows in `mlir-opt`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

type Totals = dict[str, Counter[str]]

_collectors: ContextVar[tuple[Totals, ...]] = ContextVar("collectors", default=())


@contextmanager
def collect_statistics() -> Iterator[Totals]:
    """Sums the counts of the passes that run meanwhile, as in `totals["relay-cse"]["merged"]`."""
    totals: Totals = defaultdict(Counter)
    token = _collectors.set((*_collectors.get(), totals))
    try:
        yield totals
    finally:
        _collectors.reset(token)


def record(pass_name: str, counts: Mapping[str, int]) -> None:
    if counts:
        for totals in _collectors.get():
            totals[pass_name].update(counts)
