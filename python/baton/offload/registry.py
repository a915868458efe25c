"""Finds a back end by its name."""

import functools
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from baton.errors import BackendError, BatonError
from baton.offload.backend import Backend

B = TypeVar("B", bound=type[Backend])

ENTRY_POINTS = "baton.backends"
"""The group in which another package names its subclass of `Backend`."""

GENERATED = "relay.ext"
"""The back end for what code generators return. Each is a callback, named `relay.ext.NAME`."""

# All that running a model needs. `baton.passes.offload` extends these.
_BUILT_IN = {
    "cudnn": "baton.offload.cudnn:CudnnRuntime",
    "dnnl": "baton.offload.dnnl:OneDnnRuntime",
}

_backends: dict[str, Backend] = {}


def register_backend(backend: B) -> B:
    """A decorator that makes a subclass of `Backend` known to this process, by its `name`."""
    _backends[backend.name] = backend()
    return backend


def extend_backend(backend: B) -> B:
    """Register a back end in place of its base class, unless a user's has taken the name."""
    is_free = backend.name not in _backends or type(_backends[backend.name]) in backend.__bases__
    return register_backend(backend) if is_free else backend


def declare_backend(name: str, path: str) -> None:
    """Add a built-in back end as "module:class", which is imported on its first use."""
    _BUILT_IN[name] = path


def has_backend(name: str) -> bool:
    return name in _backends or name in _BUILT_IN or name in _installed()


def find_backend(name: str) -> Backend:
    if not has_backend(name):
        known = ", ".join(sorted({*_backends, *_BUILT_IN, *_installed()} - {GENERATED}))
        raise BackendError(
            f"there is no back end {name!r} (there are {known}); install the package that "
            f"provides it, call baton.offload.register_backend, or register {GENERATED}.{name}"
        )
    if name not in _backends:
        with blaming(name, "start"):
            _backends[name] = pkgutil.resolve_name(_BUILT_IN.get(name) or _installed()[name])()
    return _backends[name]


@contextmanager
def blaming(name: str, action: str) -> Iterator[None]:
    """Turns whatever a back end raises into an error that names it."""
    try:
        yield
    except Exception as error:
        reason = error if isinstance(error, BatonError) else f"{type(error).__name__}: {error}"
        raise BackendError(f"the back end {name} cannot {action}: {reason}") from error


@functools.cache
def _installed() -> Mapping[str, str]:
    from importlib.metadata import entry_points  # which is slow to load, and seldom needed

    return {each.name: each.value for each in entry_points(group=ENTRY_POINTS)}
