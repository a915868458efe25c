"""The back end for oneDNN, which is reached through its C API."""

from collections.abc import Callable, Sequence
from typing import Any

from baton.errors import BackendError
from baton.offload.backend import Backend, CompiledRegion, Entry
from baton.offload.dnnl.api import library
from baton.offload.dnnl.program import Program
from baton.offload.dnnl.running import Executable
from baton.offload.region import Region


class OneDnn(Backend):
    """What needs the compiler imports it late, since a deployment may have only the runtime."""

    name = "dnnl"

    def is_installed(self) -> bool:
        try:
            library()
        except BackendError:
            return False
        return True

    def patterns(self) -> Sequence[tuple[Any, ...]]:
        from baton.offload.dnnl.patterns import pattern_table

        return pattern_table()

    def supports(self, call: Any) -> bool:
        from baton.offload.dnnl.patterns import is_supported

        return is_supported(call)

    def keeps(self, function: Any) -> bool:
        from baton.offload.dnnl.patterns import has_real_work

        return has_real_work(function)

    def compile(self, region: Region) -> CompiledRegion:
        from baton.offload.dnnl.steps import describe

        return describe(region)

    def load(self, description: Any, threads: int) -> Callable[[], Entry]:
        return Executable(Program(description, threads)).make_entry
