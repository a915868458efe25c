"""The back end for cuDNN: a convolution, perhaps with a bias and a ReLU, in each region."""

from collections.abc import Callable
from typing import Any

from baton.errors import BackendError
from baton.offload.backend import Backend, CompiledRegion, Entry
from baton.offload.cudnn.convolution import Convolution, describe
from baton.offload.cudnn.library import load_library
from baton.offload.region import Region


class CudnnRuntime(Backend):
    name, device, merges_regions = "cudnn", "cuda", False

    def is_installed(self) -> bool:
        try:
            load_library()
        except BackendError:
            return False
        return True

    def compile(self, region: Region) -> CompiledRegion:
        return describe(region)

    def load(self, description: Any, threads: int) -> Callable[[], Entry]:
        convolution = Convolution(description)
        # Runs on a GPU take turns, so one entry serves them all.
        return lambda: convolution.run
