"""The values that only the `debug` executor gives."""

from baton.relay.backend.values import ConstructorValue, RefValue

__all__ = ["ConstructorValue", "RefValue"]
