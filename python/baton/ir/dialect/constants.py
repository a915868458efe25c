"""Arrays as MLIR attributes, and back."""

import itertools
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect.types import TensorSpec, from_type, to_type
from baton.ir.native import native

# A dense attribute lives as long as its context, so anything larger becomes a blob.
_MOST_INLINE_ELEMENTS = 16

# Given a name that is taken, MLIR tries each suffix in turn, which takes quadratic time.
_blob_numbers: WeakKeyDictionary[ir.Context, Iterator[int]] = WeakKeyDictionary()


def make_elements(array: np.ndarray) -> ir.Attribute:
    """An attribute that holds a copy of `array`."""
    type_ = to_type(TensorSpec(array.shape, array.dtype))
    is_splat = array.size > 0 and not any(array.strides)
    stored = array.flat[:1] if is_splat else array
    data = np.ascontiguousarray(stored).reshape(-1).view(np.uint8)
    if stored.size <= _MOST_INLINE_ELEMENTS:
        return native.create_dense(type_, data)
    number = next(_blob_numbers.setdefault(type_.context, itertools.count()))
    return native.create_resource(type_, f"weight_{number}", data)


def read_elements(attribute: ir.Attribute) -> np.ndarray:
    """A read-only view of the attribute's data. It must not outlive the context."""
    spec = from_type(attribute.type)
    assert isinstance(spec, TensorSpec)
    try:
        data = native.read_elements(attribute)
    except TypeError:
        raise ModelError(f"a constant must be dense or a dense_resource: {attribute}") from None
    if data is None:
        raise ModelError(f"the data of {attribute} is missing; was it elided in printing?")
    elements = np.frombuffer(data, spec.dtype)
    if elements.size == spec.size:
        return elements.reshape(spec.shape)
    return np.broadcast_to(elements.reshape(()), spec.shape)
