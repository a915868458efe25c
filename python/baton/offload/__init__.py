"""The interface for back ends, which run parts of a model in Baton's place.

It needs only NumPy, since the runtime imports it too. See docs/offload.md.
"""
# ruff: noqa: F401

from baton.offload.backend import Backend, CompiledRegion, Entry, NativeEntry, view
from baton.offload.region import Operation, Region, Tensor
from baton.offload.registry import find_backend, register_backend
