"""The parts of TVM's `contrib` that Relay's users need."""

import importlib
import importlib.util
from typing import Any


def __getattr__(name: str) -> Any:
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
