"""ONNX Runtime's ops on weights that are quantized in blocks, and packed into bytes."""

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.converters.quantization import dequantize_blocks
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.blocks import pack_codes, unpack_codes
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast, merge_axes, narrow, reshape, unsqueeze, widen
from baton.ir.composing.checks import require_same
from baton.ir.composing.tensor import Tensor, apply, constant, emit

_BITS = (2, 4, 8)


def _unpack(packed: Tensor, bits: int) -> Tensor:
    """As `unpack_codes`, for a tensor that need not be a constant."""
    if bits == 8:
        return packed
    if packed.array is not None:
        # The importer would leave so large a result to the run.
        return Tensor(unpack_codes(packed.array, bits))
    shifted = apply("right_shift", unsqueeze(packed, -1), constant(range(0, 8, bits), np.uint8))
    return merge_axes(apply("bitwise_and", shifted, 2**bits - 1), -2)


def _pack(codes: Tensor) -> Tensor:
    """Two 4-bit codes to a byte. An odd row ends in a zero."""
    if codes.array is None:
        raise UnsupportedError("a weight in this layout that is not a constant")
    even = np.pad(codes.array, [(0, 0)] * (codes.rank - 1) + [(0, codes.shape[-1] % 2)])
    return Tensor(pack_codes(even, 4))


def _check_block_size(block: int) -> None:
    if block < 16 or block & (block - 1):
        raise ModelError(f"block_size must be a power of two from 16 on, not {block}")


def _zero_points(zeros: Tensor | None, bits: int, units: int, blocks: int) -> Tensor:
    if zeros is None:
        return constant(2 ** (bits - 1), np.uint8)
    if zeros.dtype != np.uint8:
        return reshape(zeros, [units, blocks])
    packed = reshape(zeros, [units, -(-blocks * bits // 8)])
    return narrow(_unpack(packed, bits), 1, 0, blocks)


def _sort_into_blocks(groups: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that make up each block, and its group. -1 fills up a group's last block."""
    columns, owners = [], []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        columns.append(np.pad(members, (0, -len(members) % block), constant_values=-1))
        owners += [group] * (len(columns[-1]) // block)
    return np.concatenate(columns), np.array(owners, np.int64)


@converter(
    "com.microsoft.MatMulNBits",
    choices={"bits": _BITS, "weight_prepacked": (0,)},
    note="2-bit weights are stored in 4 bits",
)
def matmul_n_bits(
    call: Call,
    x: Tensor,
    weight: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    depth, units, block, bits = (call.attrs[name] for name in ("K", "N", "block_size", "bits"))
    _check_block_size(block)
    require_same(x.extent(-1), depth)
    if 0 in weight.shape:  # It stands for a projection that is left out.
        fill = constant(0, x.dtype) if bias is None else bias
        return arrays.broadcast_to(fill, [*x.extents[:-1], units])

    blocks, data = -(-depth // block), x if bias is None else widen(x)
    weight = reshape(weight, [units, blocks, block * bits // 8])
    scales, zeros = reshape(scales, [units, blocks]), _zero_points(zeros, bits, units, blocks)
    if bits == 2:
        weight, bits = _pack(_unpack(weight, bits)), 4
    if groups is None:
        data = arrays.pad(data, [(0, blocks * block - depth)])
    else:
        # The columns of a group, which may lie anywhere, are brought together.
        if groups.array is None or weight.array is None:
            raise UnsupportedError("the input g_idx, unless it and the weight are constants")
        if groups.spec.size < depth or not 0 <= groups.array.min() <= groups.array.max() < blocks:
            raise ModelError(f"g_idx must name one of {blocks} groups for each of {depth} columns")
        columns, owners = _sort_into_blocks(groups.array.reshape(-1)[:depth], block)
        codes = arrays.take(_unpack(merge_axes(weight, 1), bits), columns, 1)
        weight = reshape(codes if bits == 8 else _pack(codes), [units, len(owners), -1])
        scales, zeros = (arrays.take(y, owners, 1) if y.rank else y for y in (scales, zeros))
        data = arrays.take(arrays.pad(data, [(0, 1)]), columns, -1)

    attrs = {"bits": bits, "quantize_data": call.attrs["accuracy_level"] == 4}
    [product] = emit("nn.block_dense", data, weight, scales, zeros, **attrs)
    return product if bias is None else cast(product + widen(bias), x.dtype)


def _as_unsigned(x: Tensor) -> Tensor:
    """A constant of 4-bit integers as bytes from 0 to 15, with the same differences."""
    assert x.array is not None
    return constant(x.array.astype(np.int8) + 8 * (x.dtype.name == "int4"), np.uint8)


@converter("com.microsoft.GatherBlockQuantized", choices={"bits": _BITS}, note="integers only")
def gather_block_quantized(
    call: Call, table: Tensor, indices: Tensor, scales: Tensor, zeros: Tensor | None = None
) -> Tensor:
    rank, bits, block = table.rank, call.attrs["bits"], call.attrs["block_size"]
    axis, blocked = (
        arrays.normal_axis(call.attrs[f"{x}_axis"], rank) for x in ("gather", "quantize")
    )
    if rank < 2:
        raise ModelError(f"the table must have at least two axes, but is {table.spec}")
    if table.dtype == np.uint8:
        if axis != 0 or (bits < 8 and blocked == 0):
            raise ModelError(
                "a table of bytes must be gathered along an axis of its own, the first"
            )
        shape = [*table.shape[:-1], table.shape[-1] * 8 // bits]
        if zeros is None:
            zeros = constant(2 ** (bits - 1), np.uint8)
        else:
            zeros = narrow(_unpack(zeros, bits), -1, 0, scales.shape[-1])
    elif table.dtype.name in ("int4", "uint4"):
        zeros = _as_unsigned(constant(0, table.dtype) if zeros is None else zeros)
        table = arrays.move_axis(_as_unsigned(table), axis, 0)
        shape, bits = list(table.shape), 4
        table = _pack(table)
    else:
        raise UnsupportedError(f"the element type {table.dtype}")
    _check_block_size(block)

    # The op defines the rows that are out of range as zeros.
    count, indices = shape[0], cast(indices, np.int64)
    exists = (indices >= -count) & (indices < count)
    rows = arrays.where(exists, indices, 0) % count

    def gathered(x: Tensor, positions: Tensor) -> Tensor:
        return emit("take", x, positions, axis=0, mode="clip")[0] if x.rank else x

    codes = narrow(_unpack(gathered(table, rows), bits), -1, 0, shape[-1])
    owners = rows // block if blocked == axis else rows
    scales, zeros = (
        gathered(arrays.move_axis(x, axis, 0) if x.rank else x, owners) for x in (scales, zeros)
    )
    if blocked == axis:
        values = apply("dequantize_linear", codes, scales, zeros)
    else:
        values = dequantize_blocks(codes, scales, zeros, blocked - rank + (blocked < axis), block)
    values = arrays.where(unsqueeze(exists, *range(1 - rank, 0)), values, 0)
    taken, before = indices.rank, range(indices.rank, indices.rank + axis)
    return arrays.transpose(values, [*before, *range(taken), *range(taken + axis, values.rank)])
