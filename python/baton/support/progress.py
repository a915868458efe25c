"""Shows a compile's progress on a terminal."""

import sys
import time

_QUIET_SECONDS = 1.0


def show_progress(label: str, done: int, total: int) -> None:
    """One line on a terminal, which is wiped when the work is done."""
    rewrite_line(f"[{done + 1}/{total}] {label}" if done < total else "")


def rewrite_line(line: str) -> None:
    """Replaces the terminal's last line. If standard error is no terminal, it prints nothing."""
    if sys.stderr and sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def wipe_progress() -> None:
    rewrite_line("")


class LateProgress:
    """Progress for a compile inside a user's program. It stays silent for the first second."""

    def __init__(self) -> None:
        self._start = time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        if time.monotonic() - self._start >= _QUIET_SECONDS:
            show_progress(f"baton: {label}", done, total)
