"""The types of operators' calls. Results come from the dialect's shape rules."""

import functools
import re
import threading
from collections.abc import Sequence
from typing import Any

from mlir import ir

from baton.errors import ModelError
from baton.expr.nodes import Call
from baton.expr.operators import call_operator
from baton.expr.type_conversion import TypeConverter
from baton.expr.types import TensorType, Type
from baton.ir.dialect import DYNAMIC, TensorSpec, build
from baton.ir.layout import Layout, spatial_axes
from baton.ir.meaning.registry import Value, evaluate_by_name
from baton.ir.module import building, new_context
from baton.ir.window import window_axes

_scratch_context = functools.cache(new_context)
_scratch_lock = threading.Lock()

# Operators whose other operands are vectors along `axis`.
_WITH_VECTORS = re.compile(r"nn\.(bias_add|prelu|\w+_norm)")
_CONVOLUTION = re.compile(r"nn\.conv(\d)d(_transpose)?")


def result_type(call: Call, operands: Sequence[Type]) -> Type:
    """Raises a ModelError that says why, if the operator refuses these operands."""
    return _apply_rule(call.op.schema.name, tuple((call.attrs or {}).items()), tuple(operands))


@functools.lru_cache(maxsize=4096)
def _apply_rule(name: str, attrs: tuple[tuple[str, Any], ...], operands: tuple[Type, ...]) -> Type:
    with _scratch_lock, building(_scratch_context()) as scratch:
        place = ir.Location.unknown()
        # One converter, so that an annotation gives back the type variables that it was given.
        converter = TypeConverter()
        values = [scratch.body.add_argument(converter.write(each), place) for each in operands]
        return converter.read(build(name, *values, **dict(attrs)).type)


def apply_operator(call: Call, operands: Sequence[Value]) -> Value:
    """What the operator of `call` gives for these arrays."""
    with _scratch_lock, _scratch_context(), ir.Location.unknown():
        return evaluate_by_name(call.op.schema.name, call.attrs or {}, operands)


def deduce_operands(call: Call, data: TensorType) -> dict[int, TensorType]:
    """The types, by position, that operands must have if the first has the type `data`."""
    name, shape = call.op.name, data.spec.shape
    attrs = call_operator(name, (), call.attrs or {}).attrs
    deduced: Sequence[int] | None = None
    if _WITH_VECTORS.fullmatch(name):
        if not -len(shape) <= attrs.axis < len(shape):
            raise ModelError(f"axis {attrs.axis} is out of range for rank {len(shape)}")
        deduced = [shape[attrs.axis]]
    elif name in ("nn.dense", "nn.matmul") and attrs.units is not None:
        axis = -2 if attrs.get("transpose_a") else -1
        if len(shape) >= -axis:
            is_transposed = attrs.get("transpose_b", True)
            deduced = (attrs.units, shape[axis]) if is_transposed else (shape[axis], attrs.units)
    elif (convolution := _CONVOLUTION.fullmatch(name)) and attrs.groups == 1:
        deduced = _kernel_shape(attrs, shape, int(convolution[1]))
    elif name == "nn.deformable_conv2d" and data.spec.is_static:
        return _deformable_operands(attrs, data.spec)
    if deduced is None:
        return {}
    operand = TensorType.of(TensorSpec(tuple(deduced), data.spec.dtype))
    return dict.fromkeys(range(1, len(call.args)), operand)


def _deformable_operands(attrs: Any, data: TensorSpec) -> dict[int, TensorType]:
    if (kernel := _kernel_shape(attrs, data.shape, 2)) is None:
        return {}
    layout = Layout.parse(attrs.data_layout)
    extents = layout.extents(data.shape)
    rows, columns = window_axes([extents["H"], extents["W"]], attrs.kernel_size, attrs)
    channels = 2 * attrs.deformable_groups * rows.size * columns.size
    offset = layout.shape(extents | {"C": channels, "H": rows.positions, "W": columns.positions})
    shapes = {1: offset, 2: tuple(kernel)}
    return {i: TensorType.of(TensorSpec(shape, data.dtype)) for i, shape in shapes.items()}


def _kernel_shape(attrs: Any, shape: Sequence[int], rank: int) -> Sequence[int] | None:
    if attrs.channels is None or attrs.kernel_size is None:
        return None
    data, kernel = Layout.parse(attrs.data_layout), Layout.parse(attrs.kernel_layout)
    axes = spatial_axes(rank)
    if len(shape) != len(data.letters) or "C" not in data.axes:
        raise ModelError(f"the data's shape does not fit the layout {data}")
    if len(attrs.kernel_size) != rank or sorted(kernel.axes) != sorted("OI" + axes):
        raise ModelError(f"kernel_size and the layout {kernel} must have the axes {axes}")
    extents = dict(zip(axes, attrs.kernel_size, strict=True))
    extents |= {"O": attrs.channels, "I": data.extents(shape)["C"] // max(attrs.groups, 1)}
    return [max(extent, DYNAMIC) for extent in kernel.shape(extents)]
