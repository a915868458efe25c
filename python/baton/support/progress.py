"""Shows a compile's progress on a terminal."""

import sys
import time

_QUIET_SECONDS = 1.0


def show_progress(label: str, done: int, total: int) -> None:
    """One line on a terminal, which is wiped when the work is done."""
    if sys.stderr and sys.stderr.isatty():
        line = f"[{done + 1}/{total}] {label}" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def wipe_progress() -> None:
    show_progress("", 0, 0)


class LateProgress:
    """For a compile inside a user's program, which stays silent unless it takes a while."""

    def __init__(self) -> None:
        self._start = time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        if time.monotonic() - self._start >= _QUIET_SECONDS:
            show_progress(f"baton: {label}", done, total)
