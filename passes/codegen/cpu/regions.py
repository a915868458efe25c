"""Emits a plan's calls of offloaded regions, through function pointers that the runtime gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.passes.codegen.cpu import services
from baton.passes.codegen.cpu.session import Fields, Header
from baton.passes.codegen.emit import Number, compare, when
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import create, number_type
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type, stack_slots
from baton.passes.codegen.kernels.symbols import ModuleSymbols


class RegionCaller:
    """The entries are in `pointers` from `first` on, in the order of `records`."""

    def __init__(
        self,
        symbols: ModuleSymbols,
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
            record["error_code"] = symbols.error_code(f"{what} has failed")
        if self.records:
            longest = max(record["addresses"] for record in self.records.values())
            self._addresses = Fields(stack_slots(longest))

    def call(self, name: str, arguments: Sequence[ir.Value]) -> None:
        session, (workspace, *tensors) = self._session, arguments
        with when(services.is_sound(session)):
            for field, address in enumerate((*tensors, workspace)):
                self._addresses[field] = Pointer(address)
            type_ = ir.FunctionType.get([pointer_type()], [number_type(INT64)])
            entry = self._pointers.pointer(self._slots[name]).value
            callee = create("builtin.unrealized_conversion_cast", type_, entry)
            session.post(Header.IS_AWAY, 1)
            addresses = self._addresses.start.value
            status = create("func.call_indirect", number_type(INT64), callee, addresses)
            session.post(Header.IS_AWAY, 0)
            with when(compare("!=", Number.of(status), 0)):
                session[Header.ERROR] = self.records[name]["error_code"]
