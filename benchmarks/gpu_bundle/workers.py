"""Runs cases in a child process, which is replaced after a failure, and reports on them.

A fault ruins a process's CUDA context, and only ending the process stops a kernel that hangs.
"""

import faulthandler
import multiprocessing
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from contents import Case

from baton.errors import DeviceError
from baton.runtime.gpu.driver import open_gpu

NO_GPU = 77

_STARTING_SECONDS, _ENDING_SECONDS = 120, 20
_MOST_LISTED_FAILURES = 20

type Job = Callable[[], str]
"""Gives a note for the summary, which may be empty."""


class SkipError(Exception):
    """This machine lacks something that the case needs."""


@dataclass(frozen=True)
class Outcome:
    status: str  # passed, failed or skipped
    note: str


def _serve(pipe: Connection) -> None:
    faulthandler.enable()
    pipe.send(None)
    while job := pipe.recv():
        try:
            pipe.send(Outcome("passed", job()))
        except SkipError as error:
            pipe.send(Outcome("skipped", str(error)))
        except Exception as error:
            if not isinstance(error, AssertionError):
                traceback.print_exc()
            pipe.send(Outcome("failed", first_line(error)))


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


class _Worker:
    def __init__(self) -> None:
        # CUDA does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self._has_started = self._is_idle = False

    def run(self, job: Job, seconds: float) -> Outcome:
        self._is_idle = False
        try:
            if not self._has_started:
                self._receive(_STARTING_SECONDS)
                self._has_started = True
            self._pipe.send(job)
            outcome: Outcome = self._receive(seconds)
        except TimeoutError as error:
            return Outcome("failed", str(error))
        except (EOFError, ConnectionError):
            self._process.join(_ENDING_SECONDS)
            return Outcome("failed", f"its process ended with the code {self._process.exitcode}")
        self._is_idle = True
        return outcome

    def _receive(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise TimeoutError(f"it was stopped after {seconds:g} s")
        return self._pipe.recv()

    def stop(self) -> None:
        # A process that is killed cannot hand its findings to compute-sanitizer.
        if self._is_idle and self._process.is_alive():
            self._pipe.send(None)
            self._process.join(_ENDING_SECONDS)
        self._process.kill()
        self._process.join(_ENDING_SECONDS)


def _describe_gpu() -> str:
    try:
        device = open_gpu()
    except DeviceError as error:
        raise SkipError(error) from None
    return f"{device.name}, sm_{device.capability}"


def run_cases(run: Callable[[Case], str], cases: Sequence[Case], seconds: float) -> int:
    """Prints a line for each case and then a summary, and gives the exit status."""
    outcomes, worker = {}, _Worker()
    try:
        gpu = worker.run(_describe_gpu, _STARTING_SECONDS)
        if gpu.status != "passed":
            print(f"nothing was run: {gpu.note}")
            return NO_GPU if gpu.status == "skipped" else 1
        for case in cases:
            outcomes[case["name"]] = outcome = worker.run(partial(run, case), seconds)
            line = f"{outcome.status.upper()} {case['name']}: {outcome.note}"
            print(line.removesuffix(": "), flush=True)
            if outcome.status == "failed":
                worker.stop()
                worker = _Worker()
    finally:
        worker.stop()
    _summarize(gpu.note, outcomes)
    statuses = {outcome.status for outcome in outcomes.values()}
    return int("failed" in statuses or "passed" not in statuses)


def _summarize(gpu: str, outcomes: dict[str, Outcome]) -> None:
    counts = Counter(outcome.status for outcome in outcomes.values())
    totals = (f"{counts[status]} {status}" for status in ("passed", "failed", "skipped"))
    print(f"\n{gpu}: {', '.join(totals)}")
    alike: dict[Outcome, list[str]] = {}
    for name, outcome in outcomes.items():
        if outcome.note:
            alike.setdefault(outcome, []).append(name)
    failures = [outcome for outcome in alike if outcome.status == "failed"]
    others = [outcome for outcome in alike if outcome.status != "failed"]
    for outcome in (*others, *failures[:_MOST_LISTED_FAILURES]):
        first, *rest = alike[outcome]
        names = f"{first} and {len(rest)} more" if rest else first
        print(f"  {outcome.status} {names}: {outcome.note}")
    if len(failures) > _MOST_LISTED_FAILURES:
        print("  the other failures are listed above")


def require_torch() -> None:
    """A PyTorch that is installed but cannot be imported is a failure, and no reason to skip."""
    try:
        import torch
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise SkipError("PyTorch is not installed") from None
    if not torch.cuda.is_available():
        raise SkipError("the installed PyTorch cannot use CUDA")
