"""Where a run's time goes."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from baton.runtime import Model
from baton.runtime.manifest import Step
from baton.tools.peak import Peak, measure_peak
from baton.tools.text import printable
from baton.tools.timing import time_runs

_NODES_WIDTH = 60


@dataclass(frozen=True, kw_only=True)
class TimedStep(Step):
    """A step with its measured time."""

    nanoseconds: float


@dataclass(frozen=True)
class Profile:
    calls: Sequence[TimedStep]
    peak: Peak
    threads: int

    @property
    def nanoseconds(self) -> float:
        return sum(call.nanoseconds for call in self.calls)

    def rates(self, calls: Sequence[TimedStep]) -> dict[str, float]:
        time = max(sum(call.nanoseconds for call in calls), 1)
        return {
            "ms": time / 1e6,
            "share": time / max(self.nanoseconds, 1),
            "gflops": sum(call.operations for call in calls) / time,
            "gbytes_per_second": sum(call.bytes for call in calls) / time,
            "fraction_of_peak": sum(map(self._time_at_peak, calls)) / time,
        }

    @functools.cached_property
    def _weight_bytes(self) -> int:
        return sum(call.weight_bytes for call in self.calls)

    def _time_at_peak(self, call: TimedStep) -> float:
        """The nanoseconds that the call's arithmetic or its data would take, whichever is more.

        Its data may be in any cache that can hold it, but its weights only if the others fit too.
        """
        peak = self.peak
        arithmetic = call.operations / call.products_per_lane / peak.gflops
        data = call.bytes / peak.gbytes_for(call.bytes)
        weights = call.weight_bytes / peak.gbytes_for(self._weight_bytes)
        # A call that was quicker has skipped work, as attention does behind a mask.
        least = min(max(arithmetic, data, weights), call.nanoseconds)
        return max(least, arithmetic) if "winograd" in call.schedule else least

    def to_json(self) -> dict[str, Any]:
        return {
            "threads": self.threads,
            "ms": self.nanoseconds / 1e6,
            "peak": asdict(self.peak),
            "kernels": [asdict(call) | self.rates([call]) for call in self.calls],
        }

    def by_kernel(self) -> list[list[TimedStep]]:
        """The calls of each kernel, the slowest kernel first."""
        ordered = sorted(self.calls, key=lambda call: call.kernel)
        groups = [list(calls) for _, calls in itertools.groupby(ordered, lambda call: call.kernel)]
        return sorted(groups, key=lambda calls: -sum(call.nanoseconds for call in calls))

    def table(self, top: int | None = None) -> str:
        """A row for each kernel. The nodes are those of its first call."""
        rows: list[Sequence[str]] = [
            ("ms", "share", "calls", "GFLOP/s", "GB/s", "of peak", "result", "schedule", "nodes")
        ]
        for calls in self.by_kernel()[:top]:
            ms, share, gflops, gbytes, fraction = self.rates(calls).values()
            figures = f"{ms:.3f} {share:.1%} {len(calls)} {gflops:.1f} {gbytes:.1f} {fraction:.0%}"
            rows.append(
                (*figures.split(), calls[0].result, calls[0].schedule, _brief(calls[0].nodes))
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                cell.rjust(width) if position < 6 else cell.ljust(width)
                for position, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]
        return "\n".join([*lines, self.summary()])

    def summary(self) -> str:
        return (
            f"{self.nanoseconds / 1e6:.3f} ms in {len(self.calls)} calls "
            f"on {self.threads} thread(s); measured peak {self.peak.gflops:.0f} GFLOP/s "
            f"and {self.peak.gbytes_per_second:.0f} GB/s"
        )


def _brief(nodes: Sequence[str]) -> str:
    text = printable(", ".join(nodes))
    return text if len(text) <= _NODES_WIDTH else text[: _NODES_WIDTH - 3] + "..."


def profile(model: Model, inputs: Mapping[str, Any], runs: int | None = None) -> Profile:
    """Each call's median time over the runs, inside the whole model."""
    samples: list[np.ndarray] = []
    steps, _ = model._time_steps(inputs)
    time_runs(lambda: samples.append(model._time_steps(inputs)[1]), runs)
    times = np.median(samples[1:], axis=0).tolist()
    calls = [TimedStep(**vars(step), nanoseconds=ns) for step, ns in zip(steps, times, strict=True)]
    return Profile(calls, measure_peak(model.threads), model.threads)
