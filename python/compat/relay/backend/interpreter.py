"""The values that the `debug` executor takes and gives, with their older names."""

from baton.relay.backend.values import ConstructorValue, RefValue, TupleValue
from baton.runtime.ndarray import NDArray as TensorValue

__all__ = ["ConstructorValue", "RefValue", "TensorValue", "TupleValue", "Value"]

Value = ConstructorValue | RefValue | TensorValue | TupleValue
