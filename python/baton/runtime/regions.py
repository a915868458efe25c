"""The offloaded regions of a plan, made ready to run by their back ends."""

import ctypes
from collections.abc import Generator, Sequence
from typing import Any

from baton.errors import BackendError
from baton.offload.backend import Entry, NativeEntry
from baton.offload.registry import blaming, find_backend
from baton.runtime.manifest import RegionInfo

_NO_REASON = "its native code reported a failure"


class LoadedRegion:
    """An offloaded region that its back end has loaded. All sessions share it."""

    def __init__(self, info: RegionInfo, threads: int) -> None:
        self.name, self.backend = info.name, info.backend
        self.address_count, self.error_code = info.addresses, info.error_code
        backend = find_backend(self.backend)
        with blaming(self.backend, f"load {self.name}"):
            self._make_entry = backend.load(info.description, threads)

    def make_entry(self) -> Entry:
        with blaming(self.backend, f"load {self.name}"):
            return self._make_entry()


class RegionCalls:
    """One session's entries, as function pointers for a plan on the CPU."""

    def __init__(self, regions: Sequence[LoadedRegion]) -> None:
        self._regions = regions
        self._failures: list[BaseException] = []
        self._functions = [self._function(region) for region in regions]
        self.addresses = [ctypes.cast(each, ctypes.c_void_p).value for each in self._functions]

    def _function(self, region: LoadedRegion) -> Any:
        entry = region.make_entry()
        if isinstance(entry, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return entry
        server = _serve(region, entry, self._failures)
        next(server)
        return NativeEntry(server.send)

    def raise_failure(self, code: int) -> None:
        """If a run ended with this code because a region failed, raise the reason."""
        for region in (each for each in self._regions if each.error_code == code):
            with blaming(region.backend, f"run {region.name}"):
                raise self._failures.pop() if self._failures else BackendError(_NO_REASON)


def _serve(
    region: LoadedRegion, entry: Entry, failures: list[BaseException]
) -> Generator[int, Any, None]:
    """A callback that runs a region, and keeps any exception in `failures`.

    ctypes drops what a callback raises, and a pending Ctrl-C is raised as soon as one starts.
    A generator resumes inside its `try`, so nothing is lost.
    """
    status = 0
    while True:
        try:
            while True:
                addresses = yield status
                entry([each or 0 for each in addresses[: region.address_count]], 0)
                status = 0
        except GeneratorExit:
            return
        except BaseException as error:
            failures.append(error)
            status = 1
