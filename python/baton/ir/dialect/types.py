"""MLIR's tensor and tuple types as plain Python values, with NumPy's dtypes."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from mlir import ir
from numpy.typing import DTypeLike

from baton.errors import UnsupportedError
from baton.ir.native import native

DYNAMIC = -1
"""An extent that is not known until run time."""

TYPE_PREFIX = "!relay_ty."
VM_ADVICE = 'so it cannot be compiled as one graph; use relay.vm or create_executor("debug")'

type Shape = tuple[int, ...]

_DTYPES: dict[str, np.dtype] = {
    "i1": np.dtype(bool),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_TYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def is_float(dtype: np.dtype) -> bool:
    # NumPy does not count bfloat16 among its floats.
    return dtype.kind not in "biu"


def accumulator_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype in which values of `dtype` are summed."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize < 4 else dtype


def value_range(dtype: np.dtype) -> tuple[float, float]:
    """The lowest and the highest value of `dtype`."""
    if is_float(dtype):
        return -math.inf, math.inf
    if dtype.kind == "b":
        return False, True
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def clamp_to_range(number: float, dtype: np.dtype) -> float:
    """For an integer dtype, `number` rounded toward zero and kept within the dtype's range."""
    if is_float(dtype):
        return number
    lowest, highest = value_range(dtype)
    return 0 if math.isnan(number) else int(min(max(number, lowest), highest))


def is_supported(dtype: np.dtype) -> bool:
    return dtype in _TYPE_NAMES


def is_supported_tensor(type_: ir.Type) -> bool:
    read = native.read_tensor_type(type_)
    return read is not None and read[1] in _DTYPES


def element_type(dtype: DTypeLike) -> ir.Type:
    if np.dtype(dtype) not in _TYPE_NAMES:
        raise UnsupportedError(f"the dtype {np.dtype(dtype)} is not supported")
    return ir.Type.parse(_TYPE_NAMES[np.dtype(dtype)])


def element_dtype(element: ir.Type) -> np.dtype:
    return _dtype_spelled(native.spell_type(element))


def _dtype_spelled(name: str) -> np.dtype:
    if name == "index":
        return np.dtype(np.int64)
    if name not in _DTYPES:
        raise UnsupportedError(f"the element type {name} is not supported")
    return _DTYPES[name]


@dataclass(frozen=True)
class TensorSpec:
    shape: Shape
    dtype: np.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        extents = ", ".join("?" if extent == DYNAMIC else str(extent) for extent in self.shape)
        return f"{self.dtype.name}[{extents}]"


type Spec = TensorSpec | tuple[Spec, ...]


def typed_shape(type_: ir.RankedTensorType) -> Shape:
    return native.read_tensor_type(type_)[0]


@functools.lru_cache(4096)
def _spec(shape: Shape, element: str) -> TensorSpec:
    return TensorSpec(shape, _dtype_spelled(element))


def from_type(type_: ir.Type) -> Spec:
    if read := native.read_tensor_type(type_):
        return _spec(*read)
    if isinstance(type_, ir.TupleType):
        return tuple(from_type(type_.get_type(i)) for i in range(type_.num_types))
    if holds_data_type(type_):
        raise UnsupportedError(f"the program has the data type {type_}, {VM_ADVICE}")
    raise UnsupportedError(f"expected a ranked tensor or a tuple, but found {type_}")


def holds_data_type(type_: ir.Type) -> bool:
    """Whether `type_` is an algebraic data type, or has one inside."""
    return f"{TYPE_PREFIX}data<" in str(type_)


def port_spec(type_: ir.Type) -> Spec:
    """What users see of an input or an output. A scalar is a tensor of rank 0 to them."""
    is_scalar = isinstance(type_, ir.IndexType | ir.IntegerType | ir.FloatType)
    return TensorSpec((), element_dtype(type_)) if is_scalar else from_type(type_)


def to_type(spec: Spec) -> ir.Type:
    if isinstance(spec, tuple):
        return ir.TupleType.get_tuple([to_type(field) for field in spec])
    dynamic = ir.ShapedType.get_dynamic_size()
    shape = [dynamic if extent == DYNAMIC else extent for extent in spec.shape]
    return ir.RankedTensorType.get(shape, element_type(spec.dtype))


def spec_of(tensor: ir.Value) -> TensorSpec:
    if read := native.read_type_of(tensor):
        return _spec(*read)
    from_type(tensor.type)  # This refuses all but a tuple, as unsupported.
    raise TypeError(f"expected a tensor, but found {tensor.type}")


def shape_of(tensor: ir.Value) -> Shape:
    return read[0] if (read := native.read_type_of(tensor)) else spec_of(tensor).shape


def dtype_of(tensor: ir.Value) -> np.dtype:
    return spec_of(tensor).dtype


# The bindings have no classes for the types of `relay_ty`, so these two go through their text.
def make_type(kind: str, *parameters: object) -> ir.Type:
    return ir.Type.parse(f"{TYPE_PREFIX}{kind}<{', '.join(map(str, parameters))}>")


def take_apart(type_: ir.Type) -> tuple[str, list[Any]]:
    """The inverse of `make_type`."""
    if not (text := str(type_)).startswith(TYPE_PREFIX):
        raise UnsupportedError(f"a generic function binds type variables, not {type_}")
    kind, _, parameters = text.removeprefix(TYPE_PREFIX).partition("<")
    return kind, [each.value for each in ir.Attribute.parse(f"[{parameters[:-1]}]", type_.context)]


def flatten(nested: Any) -> list[Any]:
    """The leaves of nested tuples, depth first."""
    if isinstance(nested, tuple):
        return [leaf for field in nested for leaf in flatten(field)]
    return [nested]


def map_leaves(function: Callable[[Any], Any], nested: Any) -> Any:
    """Nested tuples of the same form, with `function` applied to each leaf, depth first."""
    if isinstance(nested, tuple):
        return tuple([map_leaves(function, field) for field in nested])
    return function(nested)
