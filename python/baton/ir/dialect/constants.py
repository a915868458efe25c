"""Arrays as MLIR attributes, and back."""

import itertools
from collections.abc import Iterator
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect.types import TensorSpec, from_type, to_type
from baton.ir.native import native
from baton.runtime.parallel import in_parallel

# A dense attribute lives as long as its context, so anything larger becomes a blob.
_MOST_INLINE_ELEMENTS = 16

_BYTES_COPIED_AT_ONCE = 1 << 19
_SHORTEST_RUN = 32

# Given a name that is taken, MLIR tries each suffix in turn, which takes quadratic time.
_blob_numbers: WeakKeyDictionary[ir.Context, Iterator[int]] = WeakKeyDictionary()

# The arrays that will never change, by their memory's address and length.
_frozen: WeakValueDictionary[tuple[int, int], np.ndarray] = WeakValueDictionary()


def make_elements(array: np.ndarray) -> ir.Attribute:
    """An attribute that holds a copy of `array`, or shares the memory of a `frozen` one."""
    type_ = to_type(TensorSpec(array.shape, array.dtype))
    is_splat = array.size > 0 and not any(array.strides)
    stored = array.flat[:1] if is_splat else array
    if stored.size <= _MOST_INLINE_ELEMENTS:
        return native.create_dense(type_, _as_bytes(stored))
    number = next(_blob_numbers.setdefault(type_.context, itertools.count()))
    return native.share_as_resource(type_, f"weight_{number}", lasting_bytes(stored))


def frozen(array: np.ndarray) -> np.ndarray:
    """Promises that `array` will never change, so that attributes need not copy it."""
    owner = array.base if isinstance(array.base, np.ndarray) else array
    # Memory that NumPy does not own may be freed.
    if owner.flags.owndata and owner.flags.c_contiguous and owner.size > _MOST_INLINE_ELEMENTS:
        array.flags.writeable = owner.flags.writeable = False
        _frozen[_memory_of(owner)] = owner
    return array


def lasting_bytes(array: np.ndarray) -> np.ndarray:
    """The bytes of `array`, in memory that stays as it is. Only a frozen array's is not a copy."""
    owner = _frozen.get(_memory_of(array)) if array.flags.c_contiguous else None
    return _as_bytes(frozen(_copy(array)) if owner is None else owner)


def _copy(array: np.ndarray) -> np.ndarray:
    """In pieces that are compact in the source, which makes a transpose several times faster."""
    if array.nbytes < 2 * _BYTES_COPIED_AT_ONCE:
        return array.copy()
    copy, axis = np.empty(array.shape, array.dtype), int(np.argmax(np.abs(array.strides)))
    count = min(array.nbytes // _BYTES_COPIED_AT_ONCE, array.shape[axis] // _SHORTEST_RUN) or 1
    pieces = zip(np.array_split(copy, count, axis), np.array_split(array, count, axis), strict=True)
    in_parallel(lambda pair: np.copyto(*pair), list(pieces), lambda pair: pair[0].nbytes)
    return copy


def _memory_of(array: np.ndarray) -> tuple[int, int]:
    return array.ctypes.data, array.nbytes


def _as_bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def splat_value(array: np.ndarray) -> float | None:
    """The value of every element, if the array is stored as a single value."""
    is_splat = array.size == 1 or (array.size and not any(array.strides))
    return array.flat[0].item() if is_splat else None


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
