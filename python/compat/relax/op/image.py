"""The operators on images: `relax.op.image` and `R.image`."""

from collections.abc import Iterable, Sequence
from typing import Any

from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, apply, emit, to_formulas
from baton.relax.expr import Call, Expr
from baton.relax.operators import DType, operator
from baton.relax.probing import Shape

__all__ = ["resize2d"]


@operator("image.resize2d")
def _resize2d(
    data: Tensor,
    size: Shape,
    roi: Sequence[float] | None = None,
    layout: str = "NCHW",
    method: str = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "round",
    cubic_alpha: float = -0.5,
    cubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DType = "",
) -> Tensor:
    attrs = {
        "roi": roi,
        "layout": layout,
        "method": method,
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "rounding_method": rounding_method,
        "cubic_alpha": cubic_alpha,
        "cubic_exclude": cubic_exclude,
        "extrapolation_value": extrapolation_value,
        "out_dtype": out_dtype,
    }
    if not any(isinstance(extent, Tensor) for extent in size):
        return apply("image.resize2d", data, size=list(size), **attrs)
    result = apply("dyn.image.resize2d", data, arrays.to_vector(size), **attrs)
    # Says what the extents are, which the op's own type cannot.
    known = dict(zip(layout, data.extents, strict=True)) | dict(zip("HW", size, strict=True))
    if formulas := to_formulas(*known.values()):
        return emit("sized.reshape", result, shape=formulas)[0]
    return result


def resize2d(data: Expr, size: Any, *args: Any, **kwargs: Any) -> Call:
    """As Relay's, but that `size` is an operand, and nearest neighbours are rounded."""
    is_pair = isinstance(size, Iterable)
    return _resize2d(data, size if is_pair else (size, size), *args, **kwargs)
