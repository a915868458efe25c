"""The half of the back end for oneDNN that runs regions, through oneDNN's C API."""

from collections.abc import Callable
from typing import Any

from baton.errors import BackendError
from baton.offload.backend import Backend, Entry
from baton.offload.dnnl.api import library
from baton.offload.dnnl.program import Program
from baton.offload.dnnl.running import Executable


class OneDnnRuntime(Backend):
    name = "dnnl"

    def is_installed(self) -> bool:
        try:
            library()
        except BackendError:
            return False
        return True

    def load(self, description: Any, threads: int) -> Callable[[], Entry]:
        return Executable(Program(description, threads)).make_entry
