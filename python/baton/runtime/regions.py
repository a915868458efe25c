"""The offloaded regions of a plan, made ready to run by their back ends."""

import ctypes
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from baton.offload import Entry, NativeEntry, find_backend
from baton.offload.registry import blaming


class LoadedRegion:
    """Shared by all sessions. `record` is the region's part of the manifest."""

    def __init__(self, record: Mapping[str, Any], threads: int) -> None:
        self.name, self.backend = record["name"], record["backend"]
        self.address_count: int = record["addresses"]
        backend = find_backend(self.backend)
        with blaming(self.backend, f"load {self.name}"):
            self._make_entry = backend.load(record["description"], threads)

    def make_entry(self) -> Entry:
        with blaming(self.backend, f"load {self.name}"):
            return self._make_entry()


class RegionCalls:
    """One session's entries, as function pointers for a plan on the CPU."""

    def __init__(self, regions: Sequence[LoadedRegion]) -> None:
        self._failures: list[tuple[LoadedRegion, BaseException]] = []
        self._functions = [self._function(region) for region in regions]
        self.addresses = [ctypes.cast(each, ctypes.c_void_p).value for each in self._functions]

    def _function(self, region: LoadedRegion) -> Any:
        entry = region.make_entry()
        if isinstance(entry, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return entry
        server = _serve(region, entry, self._failures)
        next(server)
        return NativeEntry(server.send)

    def raise_failure(self) -> None:
        """Raise what an entry in Python raised during the last run, if one did."""
        if self._failures:
            region, error = self._failures.pop()
            with blaming(region.backend, f"run {region.name}"):
                raise error


def _serve(
    region: LoadedRegion, entry: Entry, failures: list[tuple[LoadedRegion, BaseException]]
) -> Generator[int, Any, None]:
    """ctypes drops what a callback raises, and a pending Ctrl-C is raised as soon as one starts.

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
            failures.append((region, error))
            status = 1
