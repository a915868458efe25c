"""Which operators oneDNN runs, and under what conditions."""

import math
from types import SimpleNamespace

from baton.ir.layout import spatial_axes
from baton.ir.window import WindowAxis, has_multiplier_axis, window_axes
from baton.offload.region import Operation

CONVOLUTIONS = ("nn.conv1d", "nn.conv2d", "nn.conv3d")
PRODUCTS = ("nn.dense", "nn.matmul", "nn.batch_matmul")
POOLS = (
    *(f"nn.{kind}_pool{rank}d" for kind in ("max", "avg") for rank in "123"),
    *(f"nn.global_{kind}_pool2d" for kind in ("max", "avg")),
    "mean",
)
ACTIVATIONS = ("nn.relu", "nn.leaky_relu", "nn.gelu", "clip", "sigmoid", "tanh")
ARITHMETIC = ("add", "subtract", "multiply", "nn.bias_add")
OPERATORS = (
    *(*CONVOLUTIONS, *PRODUCTS, *POOLS, *ACTIVATIONS, *ARITHMETIC),
    *("nn.batch_norm", "nn.softmax"),
)

_MOST_AXES = 5

# oneDNN may add up all terms in one float32 accumulator, whose error passes 1e-4 beyond this.
_MOST_TERMS = 1 << 13


def objection(op: Operation) -> str | None:
    """Why oneDNN cannot run `op`, if it cannot."""
    if op.name not in OPERATORS:
        return "it is not among the back end's operators"
    tensors, result = (*op.operands, *op.results), op.results[0]
    if any(each.dtype.name != "float32" for each in tensors):
        return "only float32 is supported"
    if any(min(each.shape, default=1) < 1 for each in tensors):
        return "a tensor is empty, or has an unknown extent"
    if not 1 + (op.name == "nn.batch_norm") <= len(result.shape) <= _MOST_AXES:
        return f"it has a result of rank {len(result.shape)}"
    if not all(text.isalpha() for key, text in op.attrs.items() if "layout" in key and text):
        return "its layouts are blocked already"
    if op.name == "nn.conv2d" and has_multiplier_axis(
        SimpleNamespace(**op.attrs), op.operands[1].shape
    ):
        return "its weight has a multiplier axis"
    if op.name in PRODUCTS and min(len(each.shape) for each in op.operands) < 2:
        return "an operand is a vector"
    if op.name in ARITHMETIC:
        wide = op.operands[:1] if op.name == "subtract" else op.operands
        return None if result.shape in [each.shape for each in wide] else "its data is broadcast"
    if op.name == "clip" and not op.attrs["a_min"] <= op.attrs["a_max"]:
        return "its bounds are the wrong way round"
    if op.name == "nn.leaky_relu" and op.attrs["alpha"] == 0:
        return "a slope of 0 means ReLU to it, which differs at -inf"
    if op.name in POOLS and (reason := _objection_to_pool(op)):
        return reason
    return "its sums are too long to stay exact" if _terms(op) > _MOST_TERMS else None


def _terms(op: Operation) -> int:
    """How many values a product, a convolution or a pool adds up for one result."""
    if op.name in PRODUCTS:
        return op.operands[0].shape[-2 if op.attrs.get("transpose_a") else -1]
    if op.name in CONVOLUTIONS:
        shape = op.operands[1].shape
        return math.prod(shape) // shape[op.attrs["kernel_layout"].index("O")]
    is_average = op.name in POOLS and "max" not in op.name
    return math.prod(axis.size for axis in pool_window(op)) if is_average else 0


def _objection_to_pool(op: Operation) -> str | None:
    if op.name == "mean" and not _is_global_pool(op):
        return "it is not over the spatial axes of an image, with their dimensions kept"
    for axis in pool_window(op):
        if axis.dilation > 1 or max(axis.before, axis.after + axis.overhang) >= axis.size:
            return "a window may lie wholly in the padding"
        if axis.overhang and op.attrs.get("count_include_pad"):
            return "it would count what ceil_mode adds as padding"
    return None


def _is_global_pool(mean: Operation) -> bool:
    data, result = mean.operands[0].shape, mean.results[0].shape
    return len(data) == 4 and result == (*data[:2], 1, 1)


def channels_first(layout: str) -> list[int]:
    """The order of axes that takes data or a kernel in `layout` to oneDNN's."""
    first = "NC" if "N" in layout else "OI"
    return [layout.index(axis) for axis in first + spatial_axes(len(layout) - 2)]


def pool_window(op: Operation) -> list[WindowAxis]:
    shape = op.operands[0].shape
    extents = [shape[axis] for axis in channels_first(op.attrs.get("layout", "NCHW"))[2:]]
    if "pool_size" not in op.attrs:
        return [WindowAxis(extent, extent, 1, 1, 0, 0, False) for extent in extents]
    return window_axes(extents, op.attrs["pool_size"], SimpleNamespace(**op.attrs))
