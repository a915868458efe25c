"""Measures on the workers of a Dask cluster, one trial at a time on each machine."""

import contextlib
import fcntl
import queue
import socket
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import baton
from baton.driver.cache import cache_path
from baton.errors import BatonError, DeviceError, OptionError
from baton.ir.target import HOST, Target
from baton.passes.codegen.gpu.machine import capability_of
from baton.runtime.features import host_features
from baton.support.isolation import in_new_interpreter
from baton.tools.tune.local import BuildResult, LocalRunner
from baton.tools.tune.programs import compile_program
from baton.tools.tune.trials import Times, Timing, building, run_trial
from baton.tuning.history import compiler_target, machine_of
from baton.tuning.log import MeasureResult
from baton.tuning.measure import MeasureErrorNo, MeasureInput, TrialError

_POLL_SECONDS = 0.25
_CONNECT_SECONDS = 10

# Beyond a trial's own limits, for a worker that is busy with other work or has stopped answering.
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Worker:
    """A Dask worker. `kind` is the model of its CPU, or the capability of its GPU."""

    host: str
    version: str
    kind: Any
    features: frozenset[str] = frozenset()

    def suits(self, target: Target) -> bool:
        if self.version != baton.__version__:
            return False
        if target.kind == "cuda":
            return self.kind == capability_of(target)
        needed = {target.architecture, *target.features}
        return needed <= self.features and (not target.is_host or self.kind == machine_of(target))


def describe_worker(target_kind: str) -> Worker:
    if target_kind == "cuda":
        return Worker(socket.gethostname(), baton.__version__, in_new_interpreter(_capability))
    features = host_features() | {HOST.architecture}
    return Worker(socket.gethostname(), baton.__version__, machine_of(HOST), features)


def _capability() -> int:
    from baton.runtime.gpu.driver import open_gpu

    return open_gpu().capability


def choose_workers(workers: dict[str, Worker], target: Target) -> dict[str, list[str]]:
    """The addresses of suitable workers, by host. All are of one kind, so their times compare."""
    suitable = {address: each for address, each in workers.items() if each.suits(target)}
    counts = Counter(each.kind for each in suitable.values())
    kind = max(counts, key=lambda each: (each == machine_of(target), counts[each]), default=None)
    hosts: dict[str, list[str]] = {}
    for address, each in sorted(suitable.items()):
        if each.kind == kind:
            hosts.setdefault(each.host, []).append(address)
    return hosts


def _build_and_time(built: BuildResult, build_timeout: float, timing: Timing) -> Any:
    """Runs on a worker. The lock keeps out the trials of other clients."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path = cache_path("locks", socket.gethostname())
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("w")), fcntl.LOCK_EX)
        try:
            candidate, reference = (
                building(partial(compile_program, program), build_timeout)
                for program in (built.candidate, built.reference)
            )
            return run_trial(candidate, reference, timing)
        except TrialError as error:
            return error.args


class ClusterRunner(LocalRunner):
    """Compiles and times on the cluster whose scheduler is at `address`.

    Templates run here, so workers need only Baton. It takes `LocalRunner`'s options too.
    """

    def __init__(self, address: str, *, build_timeout: float = 60, **options: Any) -> None:
        super().__init__(**options)
        if not address:
            # Dask would start a cluster of its own, which serves HTTP on every interface.
            raise OptionError(f"a cluster needs its scheduler's address, not {address!r}")
        try:
            import distributed
        except ImportError:
            raise BatonError(
                "a cluster needs the package distributed, from Baton's extra `tuning-cluster`"
            ) from None
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise DeviceError(f"cannot reach a scheduler at {address}: {error}") from None
        self.build_timeout = build_timeout
        self._described: dict[tuple[str, str], Any] = {}
        self._hosts: dict[str, list[str]] = {}
        self._idle: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._cancelled = threading.Event()

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_task(self, task: Any) -> None:
        super().set_task(task)
        self._find_workers()

    def get_build_kwargs(self) -> dict[str, Any]:
        return super().get_build_kwargs() | {"compiles": False}

    def _alive(self) -> set[str]:
        try:
            return set(self._client.nthreads())
        except (AttributeError, OSError, RuntimeError) as error:
            raise DeviceError(f"the scheduler is lost: {error}") from None

    def _find_workers(self) -> None:
        target = compiler_target(str(self.task.target))
        alive = self._alive()
        if new := [address for address in alive if (address, target.kind) not in self._described]:
            answers = self._client.run(describe_worker, target.kind, workers=new, on_error="return")
            self._described |= {(address, target.kind): each for address, each in answers.items()}
        known = ((address, self._described.get((address, target.kind))) for address in alive)
        self._hosts = choose_workers({a: w for a, w in known if isinstance(w, Worker)}, target)
        if not self._hosts:
            raise DeviceError(
                f"none of the cluster's {len(alive)} worker(s) has Baton {baton.__version__} "
                f"and matches the target {target} ({target.cpu})"
            )
        self.n_parallel = len(self._hosts)

    def run(
        self, measure_inputs: Sequence[MeasureInput], build_results: Sequence[Any]
    ) -> list[MeasureResult]:
        self._find_workers()
        self._idle, self._cancelled = queue.SimpleQueue(), threading.Event()
        for host in self._hosts:
            self._idle.put(host)
        with ThreadPoolExecutor(len(self._hosts)) as pool:
            try:
                return list(pool.map(self._result, measure_inputs, build_results))
            finally:
                self._cancelled.set()

    def _time(self, built: BuildResult) -> Times:
        while not self._cancelled.is_set():
            alive = self._alive()
            if all(alive.isdisjoint(addresses) for addresses in self._hosts.values()):
                break
            try:
                host = self._idle.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            # A machine that is gone is not put back.
            if addresses := sorted(self._alive().intersection(self._hosts[host])):
                try:
                    return self._time_on(addresses[0], built)
                finally:
                    self._idle.put(host)
        raise TrialError(MeasureErrorNo.UNKNOWN_ERROR, "no worker that matches is left")

    def _time_on(self, address: str, built: BuildResult) -> Times:
        arguments = built, self.build_timeout, self.timing
        future = self._client.submit(_build_and_time, *arguments, workers=[address], pure=False)
        limit = 2 * self.build_timeout + self.timeout + _PATIENCE_SECONDS
        try:
            # Dask would wait for ever for a lost worker to come back.
            for _ in range(int(limit / _POLL_SECONDS)):
                try:
                    answer = future.result(_POLL_SECONDS)
                except TimeoutError:
                    if address in self._alive() and not self._cancelled.is_set():
                        continue
                    answer = MeasureErrorNo.UNKNOWN_ERROR, f"the worker {address} was lost"
                except Exception as error:
                    answer = MeasureErrorNo.UNKNOWN_ERROR, f"the worker {address} failed: {error}"
                if isinstance(answer, Times):
                    return answer
                raise TrialError(*answer)
            raise TrialError(MeasureErrorNo.RUN_TIMEOUT, f"the worker {address} does not answer")
        finally:
            future.cancel()
