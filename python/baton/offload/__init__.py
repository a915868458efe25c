"""The interface for back ends, which run parts of a model in Baton's place.

It needs only NumPy, since the runtime imports it too. See docs/offload.md.
"""
# ruff: noqa: F401

from baton.offload.backend import Backend, CompiledRegion, Entry, NativeEntry, view
from baton.offload.region import Operation, Region, Tensor
from baton.offload.registry import GENERATED, declare_backend, find_backend, register_backend

# It runs whole models, and a model needs the registry, so the registry cannot name it.
declare_backend(GENERATED, "baton.offload.generated:GeneratedCode")
