"""Emits a plan's calls of offloaded regions, through function pointers that the runtime gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.passes.codegen.cpu.services import call_runtime
from baton.passes.codegen.cpu.session import Fields
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.pointers import Pointer, stack_slots


class RegionCaller:
    """Emits calls of regions. Their entry points are in `pointers`, from the index `first` on, in
    the order of `records`."""

    def __init__(
        self,
        generated: GeneratedModule,
        summaries: Mapping[str, Any],
        session: Fields,
        pointers: Fields,
        first: int,
    ) -> None:
        self.records = {name: each for name, each in summaries.items() if "backend" in each}
        self._session, self._pointers = session, pointers
        self._slots = {name: slot for slot, name in enumerate(self.records, start=first)}
        for record in self.records.values():
            what = f"{record['name']}, which is offloaded to {record['backend']},"
            if record["device"] != "cpu":
                raise UnsupportedError(f"{what} needs a {record['device']} target")
            record["error_code"] = generated.error_code(f"{what} has failed")
        if self.records:
            longest = max(record["addresses"] for record in self.records.values())
            self._addresses = Fields(stack_slots(longest))

    def call(self, name: str, arguments: Sequence[ir.Value]) -> None:
        workspace, *tensors = arguments
        for field, address in enumerate((*tensors, workspace)):
            self._addresses[field] = Pointer(address)
        entry, code = self._pointers.pointer(self._slots[name]), self.records[name]["error_code"]
        call_runtime("baton_call_region", self._session, entry, self._addresses.start, code)
