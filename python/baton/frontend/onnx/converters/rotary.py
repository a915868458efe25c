"""Rotary position embeddings."""

from baton.errors import ModelError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast, narrow, take, unsqueeze, widen
from baton.ir.composing.checks import non_negative, require_same
from baton.ir.composing.heads import join_heads, split_heads
from baton.ir.composing.tensor import Tensor


def at_positions(table: Tensor, positions: Tensor) -> Tensor:
    return take(table, non_negative(positions), 0)


def rotate(x: Tensor, cos: Tensor, sin: Tensor, is_interleaved: bool) -> Tensor:
    """Turns pairs of the first features of each head, by angles of [batch, tokens, pairs]."""
    pairs, width = cos.known_extent(-1), x.known_extent(-1)
    if 2 * pairs > width:
        raise ModelError(f"a head of {width} features has no {pairs} pairs to rotate")
    cos, sin = (widen(unsqueeze(each, -3)) for each in (cos, sin))
    step, offset = (2, 1) if is_interleaved else (1, pairs)
    a, b = (widen(narrow(x, 3, i, i + (pairs - 1) * step + 1, step)) for i in (0, offset))
    turned = [cast(each, x.dtype) for each in (a * cos - b * sin, b * cos + a * sin)]
    if is_interleaved:
        turned = [arrays.merge_axes(arrays.stack(turned, 4), 3)]
    return arrays.concatenate([*turned, narrow(x, 3, 2 * pairs, width)], 3)


def _embed(call: Call, x: Tensor, heads: int, cos: Tensor, sin: Tensor) -> Tensor:
    by_head = split_heads(x, heads) if x.rank == 3 else x
    pairs = (call.attrs["rotary_embedding_dim"] or by_head.known_extent(3)) // 2
    for table in cos, sin:
        require_same(table.extent(-1), pairs)
    cos, sin = (arrays.reshape(table, [*table.extents[:-1], pairs]) for table in (cos, sin))
    turned = rotate(by_head, cos, sin, call.attrs["interleaved"])
    return join_heads(turned) if x.rank == 3 else turned


@converter("RotaryEmbedding")
def rotary_embedding(
    call: Call, x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None
) -> Tensor:
    if positions is not None:
        cos, sin = at_positions(cos, positions), at_positions(sin, positions)
    if pairs := call.attrs["rotary_embedding_dim"] // 2:
        # ONNX's definition takes the first columns of wider tables.
        cos, sin = (narrow(y, -1, 0, pairs) if y.spec.shape[-1] > pairs else y for y in (cos, sin))
    return _embed(call, x, call.attrs.get("num_heads", 0), cos, sin)


@converter(
    "com.microsoft.RotaryEmbedding",
    choices={"is_packed_batching": (0,), "scale": (1.0,)},
    note="no packed batches, and no scale",
)
def contrib_rotary_embedding(
    call: Call, x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor
) -> Tensor:
    if positions.rank < 2:
        positions = arrays.scalar(positions) + arrays.arange(x.extent(-2))
    heads = call.attrs["num_heads"]
    if not heads and call.attrs["rotary_embedding_dim"]:
        raise ModelError("rotary_embedding_dim needs num_heads")
    heads = heads or x.known_extent(-1) // (2 * cos.known_extent(-1))
    return _embed(call, x, heads, at_positions(cos, positions), at_positions(sin, positions))
