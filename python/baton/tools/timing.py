"""Times repeated runs."""

import time
from collections.abc import Callable

_SECONDS = 2.0
_FEWEST_RUNS = 5


def time_runs(
    run: Callable[[], object], count: int | None = None, seconds: float = _SECONDS
) -> list[float]:
    """The seconds that each run took. One before them, which warms the caches, is left out."""
    run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < (count or _FEWEST_RUNS) or (not count and time.perf_counter() < end):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times
