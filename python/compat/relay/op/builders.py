"""The builders whose signatures in Relay differ from their ops', or that compose other ops."""

import math
from collections.abc import Sequence
from typing import Any

from baton.errors import OptionError
from baton.expr.nodes import Constant, Expr, Tuple, TupleWrapper, const
from baton.nd import device as find_device
from baton.relay.op.generated import GENERATED, builder


def as_expr(value: Any, dtype: str | None = None) -> Expr:
    return value if isinstance(value, Expr) else const(value, dtype)


@builder("split")
def split(data: Expr, indices_or_sections: Any, axis: int = 0) -> TupleWrapper:
    call = GENERATED["split"](data, indices_or_sections, axis).astuple()
    cuts = call.attrs.indices_or_sections
    return TupleWrapper(call, len(cuts) + 1 if isinstance(cuts, Sequence) else int(cuts))


@builder("nn.dropout_raw")
def dropout_raw(data: Expr, rate: float = 0.5) -> TupleWrapper:
    """Dropout's result and its mask."""
    return GENERATED["nn.dropout"](data, rate)


@builder("nn.dropout")
def dropout(data: Expr, rate: float = 0.5) -> Expr:
    return dropout_raw(data, rate)[0]


@builder("nn.pad")
def pad(data: Expr, pad_width: Any, pad_value: Any = 0, pad_mode: str = "constant") -> Expr:
    return GENERATED["nn.pad"](data, as_expr(pad_value), pad_width, pad_mode)


@builder("nn.contrib_conv2d_nchwc")
@builder("nn.contrib_depthwise_conv2d_nchwc")
def conv2d_blocked(data: Expr, kernel: Expr, *args: Any, **kwargs: Any) -> Expr:
    """What layout hooks call for blocked layouts. Baton's `nn.conv2d` takes those itself."""
    return GENERATED["nn.conv2d"](data, kernel, *args, **{"data_layout": "NCHW8c", **kwargs})


@builder("gather")
def gather(data: Expr, axis: int, indices: Expr) -> Expr:
    return GENERATED["gather"](data, indices, axis)


@builder("scatter")
def scatter(data: Expr, indices: Expr, updates: Expr, axis: int) -> Expr:
    """`scatter_elements` under its older name."""
    return GENERATED["scatter_elements"](data, indices, updates, axis)


@builder("scatter_add")
def scatter_add(data: Expr, indices: Expr, updates: Expr, axis: int) -> Expr:
    """The older name of `scatter_elements` that adds."""
    return GENERATED["scatter_elements"](data, indices, updates, axis, "add")


@builder("topk")
def topk(
    data: Expr,
    k: int | Expr = 1,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: Any = "int32",
) -> Expr | TupleWrapper:
    result = GENERATED["topk"](data, k, axis, ret_type, is_ascend, dtype)
    return result if ret_type == "both" else result.astuple()


@builder("arange")
def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = "float32") -> Expr:
    def bound(given: Any) -> Expr:
        if isinstance(given, Constant):
            return const(given.data.numpy(), dtype)
        return given.astype(dtype) if isinstance(given, Expr) else const(given, dtype)

    start, stop = (0, start) if stop is None else (start, stop)
    bounds = [bound(each) for each in (start, stop, 1 if step is None else step)]
    call = GENERATED["arange"](*bounds)
    known = [each.data.numpy().item() for each in bounds if isinstance(each, Constant)]
    if len(known) < len(bounds) or not known[2]:
        return call
    # The op's own extent is always `?`.
    count = max(math.ceil((known[1] - known[0]) / known[2]), 0)
    return GENERATED["reshape"](call, [count], allowzero=True)


@builder("variance")
def variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
    with_mean: Expr | None = None,
) -> Expr:
    mean = GENERATED["mean"](data, axis, True, exclude) if with_mean is None else with_mean
    return GENERATED["variance"](data, mean, axis, keepdims, exclude, unbiased)


@builder("std")
def std(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> Expr:
    """The square root of the variance."""
    return GENERATED["sqrt"](variance(data, axis, keepdims, exclude, unbiased))


@builder("mean_variance")
def mean_variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> TupleWrapper:
    """The mean, and the variance about it."""
    kept = GENERATED["mean"](data, axis, True, exclude)
    spread = variance(data, axis, keepdims, exclude, unbiased, kept)
    mean = kept if keepdims else GENERATED["mean"](data, axis, False, exclude)
    return TupleWrapper(Tuple([mean, spread]), 2)


@builder("mean_std")
def mean_std(
    data: Expr, axis: Any = None, keepdims: bool = False, exclude: bool = False
) -> TupleWrapper:
    """The mean, and the population's standard deviation."""
    mean, spread = mean_variance(data, axis, keepdims, exclude).astuple().children
    return TupleWrapper(Tuple([mean, GENERATED["sqrt"](spread)]), 2)


@builder("logsumexp")
def logsumexp(data: Expr, axis: Any = None, keepdims: bool = False) -> Expr:
    """log(sum(exp(data))), without overflow."""
    largest = GENERATED["max"](data, axis, True)
    total = GENERATED["sum"](GENERATED["exp"](data - largest), axis, True)
    result = GENERATED["log"](total) + largest
    return result if keepdims else GENERATED["squeeze"](result, axis)


@builder("trunc_divide")
def trunc_divide(lhs: Expr, rhs: Expr) -> Expr:
    """The quotient, rounded toward zero."""
    return GENERATED["trunc"](lhs / rhs)


@builder("trunc_mod")
def trunc_mod(lhs: Expr, rhs: Expr) -> Expr:
    """The remainder of `trunc_divide`, which is `mod`."""
    return GENERATED["mod"](lhs, rhs)


@builder("reverse_reshape")
def reverse_reshape(data: Expr, newshape: Any) -> Expr:
    """`reshape`, with the special entries worked out from the last axis to the first."""
    return GENERATED["contrib_reverse_reshape"](data, newshape)


@builder("unique")
def unique(data: Expr, is_sorted: bool = True, return_counts: bool = False) -> TupleWrapper:
    call = GENERATED["unique"](data, is_sorted, return_counts).astuple()
    return TupleWrapper(call, 5 if return_counts else 4)


@builder("meshgrid")
def meshgrid(data: Sequence[Expr], indexing: str = "ij") -> TupleWrapper:
    tensors = list(data)
    return TupleWrapper(GENERATED["meshgrid"](tensors, indexing).astuple(), len(tensors))


@builder("sparse_to_dense")
def sparse_to_dense(
    sparse_indices: Expr, output_shape: Any, sparse_values: Expr, default_value: Any = 0
) -> Expr:
    operands = sparse_indices, sparse_values, as_expr(default_value)
    return GENERATED["sparse_to_dense"](*operands, output_shape)


@builder("segment_sum")
def segment_sum(data: Expr, segment_ids: Expr, num_segments: Any = None) -> Expr:
    """The sum of the rows with each id. By default the ids go up to the largest that occurs."""
    if num_segments is None:
        num_segments = GENERATED["max"](segment_ids).astype("int64") + const(1, "int64")
    # The data's rank is not known yet, so each shape comes from the data itself.
    row = GENERATED["zeros_like"](GENERATED["sum"](data, 0, True))
    zeros = GENERATED["take"](row, GENERATED["zeros"]([num_segments], "int32"), 0)
    transpose = GENERATED["transpose"]
    ids = transpose(GENERATED["broadcast_to_like"](segment_ids, transpose(data)))
    return GENERATED["scatter_elements"](zeros, ids, data, 0, "add")


@builder("trilu")
def trilu(data: Expr, k: Any, upper: bool = True) -> Expr:
    return GENERATED["trilu"](
        data, as_expr(k, "int64" if isinstance(k, int) and abs(k) >= 2**31 else "int32"), upper
    )


@builder("strided_set")
def strided_set(data: Expr, v: Expr, begin: Any, end: Any, strides: Any = None) -> Expr:
    bounds = (as_expr(each, "int64") for each in (begin, end, [1] if strides is None else strides))
    return GENERATED["strided_set"](data, v, *bounds)


@builder("unravel_index")
def unravel_index(indices: Expr, shape: Any) -> Expr:
    return GENERATED["unravel_index"](indices, as_expr(shape, "int64"))


@builder("reverse_sequence")
def reverse_sequence(data: Expr, seq_lengths: Any, seq_axis: int = 1, batch_axis: int = 0) -> Expr:
    return GENERATED["reverse_sequence"](data, as_expr(seq_lengths), seq_axis, batch_axis)


_ALIGNMENTS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")


@builder("matrix_set_diag")
def matrix_set_diag(data: Expr, diagonal: Expr, k: Any = 0, align: str = "RIGHT_LEFT") -> Expr:
    """Replaces the diagonal `k`, or the band `(low, high)`, of each matrix.

    `align` says where in its row a short diagonal lies: first for those above the main one.
    """
    band = list(k) if isinstance(k, list | tuple) else [k]
    if len(band) not in (1, 2):
        raise OptionError(f"k of matrix_set_diag must be one diagonal or two, not {k!r}")
    if align not in _ALIGNMENTS:
        raise OptionError(f"align must be one of {', '.join(_ALIGNMENTS)}, not {align!r}")
    sides = (side == "RIGHT" for side in align.split("_"))
    return GENERATED["matrix_set_diag"](data, diagonal, band[0], band[-1], *sides)


def _device_name(device: Any) -> str:
    found = find_device(device)
    return f"{'cpu' if found.device_type == 1 else 'cuda'}:{found.device_id}"


@builder("on_device")
@builder("annotation.on_device")
def on_device(
    body: Expr, device: Any, constrain_result: bool = False, constrain_body: bool = True
) -> Expr:
    """Marks the device, given as an object or by name, that is to hold a value."""
    return GENERATED["on_device"](body, _device_name(device), constrain_result, constrain_body)


@builder("device_copy")
def device_copy(data: Expr, src_device: Any, dst_device: Any) -> Expr:
    return GENERATED["device_copy"](data, _device_name(src_device), _device_name(dst_device))
