"""The half of the back end for oneDNN that chooses and compiles regions."""

from baton.offload.dnnl import OneDnnRuntime
from baton.offload.registry import extend_backend
from baton.passes.offload.dnnl.patterns import has_real_work, is_supported, pattern_table
from baton.passes.offload.dnnl.steps import describe


@extend_backend
class OneDnn(OneDnnRuntime):
    patterns = staticmethod(pattern_table)
    supports = staticmethod(is_supported)
    keeps = staticmethod(has_real_work)
    compile = staticmethod(describe)
