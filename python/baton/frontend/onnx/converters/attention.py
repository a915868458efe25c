"""ONNX's Attention, and the two ops of ONNX Runtime's that have a mask of padding."""

import functools
import math
import operator

import numpy as np
from onnx import TensorProto

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays, heads
from baton.ir.composing.arrays import arange, as_tensor, cast, narrow, unsqueeze, where
from baton.ir.composing.checks import assume_same, checked
from baton.ir.composing.heads import after_past, join_heads, split_heads, usual_scale
from baton.ir.composing.tensor import Extent, Tensor, apply, are_same, constant


def _past_length(past_key: Tensor | None, past_value: Tensor | None) -> Extent:
    if (past_key is None) != (past_value is None):
        raise ModelError("it needs both past_key and past_value, or neither")
    return 0 if past_key is None else past_key.extent(2)


def _distances(start: Extent, queries: Extent, keys: Extent) -> Tensor:
    """How far each key lies behind each query, if the first query is at the position `start`."""
    return unsqueeze(arange(queries), 1) + as_tensor(start) - arange(keys)


def _as_long_as(mask: Tensor, keys: Extent) -> Tensor:
    """A mask that is too short hides the keys after its end."""
    if assume_same(mask.extent(-1), keys):
        return mask
    hidden = False if mask.dtype == bool else -math.inf
    if isinstance(missing := keys - mask.extent(-1), int):
        return arrays.pad(mask, [(0, max(missing, 0))], hidden)
    return arrays.pad_axis(mask, mask.rank - 1, 0, arrays.maximum(missing, 0), hidden)


def _window(call: Call, distances: Tensor) -> list[Tensor]:
    left, right = (call.attrs.get(f"{side}_window_size", -1) for side in ("left", "right"))
    if min(left, right) < -1:
        raise ModelError(f"a window's size must be at least -1, not {min(left, right)}")
    right = 0 if call.attrs["is_causal"] else right
    bounds = (left, distances), (right, -distances)
    return [reach <= size for size, reach in bounds if size >= 0]


def _with_scale(call: Call, query: Tensor) -> tuple[Tensor, float]:
    """A scale that follows from an open width is no attribute, so it goes into the queries."""
    if "scale" in call.attrs:
        return query, call.attrs["scale"]
    if isinstance(width := query.extent(3), int):
        return query, usual_scale(query)
    wide = arrays.widen(query)
    return cast(wide * apply("rsqrt", cast(width, wide.dtype)), query.dtype), 1.0


def _sees_a_key(masks: list[Tensor]) -> Tensor:
    flags = (mask if mask.dtype == bool else ~arrays.equal(mask, -math.inf) for mask in masks)
    return arrays.reduce("any", functools.reduce(operator.and_, flags), [-1], keepdims=True)


@converter("Attention", choices={"qk_matmul_output_mode": range(4)})
def attention(
    call: Call,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    if is_flat := query.rank == 3:
        query = split_heads(query, call.attrs.get("q_num_heads", 0))
        key, value = (split_heads(x, call.attrs.get("kv_num_heads", 0)) for x in (key, value))
    start = _past_length(past_key, past_value)
    key, value = after_past(past_key, key), after_past(past_value, value)
    queries, keys = query.extent(2), key.extent(2)

    flags = []
    if lengths is not None:
        if past_key is not None:
            raise ModelError("it cannot have both a past and nonpad_kv_seqlen")
        lengths = unsqueeze(lengths, 1, 2, 3)
        start, flags = lengths - queries, [arange(keys) < lengths]
    flags += _window(call, _distances(start, queries, keys))
    masks = [] if mask is None else [_as_long_as(mask, keys)]
    masks += [functools.reduce(operator.and_, flags)] if flags else []
    may_see_nothing = (
        mask is not None or lengths is not None or call.attrs.get("left_window_size", -1) >= 0
    )

    def or_zeros(x: Tensor) -> Tensor:
        return where(_sees_a_key(masks), x, 0) if may_see_nothing else x

    query, scale = _with_scale(call, query)
    is_double = call.attrs.get("softmax_precision") == TensorProto.DOUBLE
    if call.wants(3) or is_double or value.dtype != query.dtype:
        scores = heads.score(query, key, scale)
        capped = heads.cap(scores, call.attrs["softcap"])
        masked = heads.apply_masks(cast(capped, np.float64) if is_double else capped, masks)
        weights = or_zeros(apply("nn.softmax", masked, axis=-1))
        step = (scores, capped, masked, weights)[call.attrs["qk_matmul_output_mode"]]
        result, shown = cast(heads.mix(weights, value), query.dtype), cast(step, query.dtype)
    else:
        result = heads.attend(query, key, value, masks, scale, call.attrs["softcap"])
        result, shown = or_zeros(result), None
    return join_heads(result) if is_flat else result, key, value, shown


def _between_ends(mask: Tensor, batch: Extent, keys: Extent) -> Tensor:
    """The vector has where each entry's keys end. If it is twice as long, then where they start."""
    columns = arange(keys, mask.dtype)
    if are_same(mask.extent(0), batch):
        return columns < unsqueeze(mask, 1, 2, 3)
    length, count = as_tensor(mask.extent(0)), as_tensor(batch)
    has_starts = arrays.equal(length, 2 * count)
    # In the longest form, what follows the ends is only of use to a GPU's kernel.
    fits = arrays.equal(length, count) | has_starts | arrays.equal(length, 3 * count + 2)
    mask = checked(mask, fits, "whose mask must fit the batch")
    rows = unsqueeze(arange(batch), 1, 2, 3)
    end, start = (arrays.take(mask, rows + at, 0) for at in (0, where(has_starts, count, 0)))
    return (columns < end) & (~has_starts | (columns >= start))


def _spread(mask: Tensor, axis: int, extent: Extent, problem: str) -> Tensor:
    """Gives an axis this extent, if it has that or 1. A broadcast would guard against the 1."""
    if are_same(mask.extent(axis), extent):
        return mask
    own = as_tensor(mask.extent(axis))
    mask = checked(mask, arrays.equal(own, 1) | arrays.equal(own, as_tensor(extent)), problem)
    return arrays.take(mask, arrays.minimum(arange(extent), own - 1), axis)


def _flagged_keys(mask: Tensor, batch: Extent, keys: Extent) -> Tensor:
    """A matrix with a flag for each key. One with a single column, such as 1x1, hides nothing."""
    if not are_same(mask.extent(1), keys):
        mask = where(arrays.equal(as_tensor(mask.extent(1)), 1), 1, mask)
    mask = _spread(mask, 0, batch, "whose mask must fit the batch")
    mask = _spread(mask, 1, keys, "whose mask must be as long as the keys")
    return unsqueeze(mask > 0, 1, 2)


def _contrib_masks(
    call: Call, query: Tensor, key: Tensor, start: Extent, mask: Tensor | None, bias: Tensor | None
) -> list[Tensor]:
    (batch, _, queries, _), keys = query.extents, key.extent(2)
    masks = [] if bias is None else [bias]
    if mask is not None:
        if mask.rank == 1:
            is_seen = _between_ends(mask, batch, keys)
        elif mask.rank == 2:
            is_seen = _flagged_keys(mask, batch, keys)
        elif mask.rank == 3:
            is_seen = unsqueeze(mask > 0, 1)
        else:
            raise UnsupportedError(f"a mask of {mask.spec}")
        masks.append(where(is_seen, 0, constant(call.attrs["mask_filter_value"], query.dtype)))
    if call.attrs["unidirectional"]:
        # In ONNX Runtime the last query sees every key, even if there are more keys than queries.
        is_last = unsqueeze(arange(queries), 1) >= as_tensor(queries) - 1
        masks.append((_distances(start, queries, keys) >= 0) | is_last)
    return masks


def _unpacked(query: Tensor, key: Tensor | None, value: Tensor | None) -> list[Tensor]:
    """Two or all of the three may come in one tensor, of [batch, tokens, heads, parts, width]."""
    parts = []
    for x in (each for each in (query, key, value) if each is not None):
        parts += [arrays.merge_axes(y, 2) for y in arrays.unstack(x, 3)] if x.rank == 5 else [x]
    if len(parts) != 3:
        raise ModelError("it needs queries, keys and values")
    return parts


def _thirds(x: Tensor, widths: list[int]) -> list[Tensor]:
    if x.known_extent(-1) != sum(widths):
        raise ModelError(f"{x.spec} cannot be cut into queries, keys and values of {widths}")
    return [narrow(x, -1, sum(widths[:i]), sum(widths[: i + 1])) for i in range(3)]


@converter("com.microsoft.MultiHeadAttention", note="no shared buffer, and no beams")
def multi_head_attention(
    call: Call,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_sequence_length: Tensor | None = None,
    cache_indirection: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    if past_sequence_length is not None:
        raise UnsupportedError("the input past_sequence_length")
    if cache_indirection is not None:
        raise UnsupportedError("the input cache_indirection")
    parts = _unpacked(query, key, value)
    if bias is not None:
        hidden = parts[0].known_extent(2)
        biases = _thirds(bias, [hidden, hidden, bias.known_extent(0) - 2 * hidden])
        # Keys and values that come in heads are an earlier step's, and already have their bias.
        parts = [x + b if x.rank == 3 else x for x, b in zip(parts, biases, strict=True)]
    query, key, value = (
        x if x.rank == 4 else split_heads(x, call.attrs["num_heads"]) for x in parts
    )
    start = _past_length(past_key, past_value)
    key, value = after_past(past_key, key), after_past(past_value, value)
    masks = _contrib_masks(call, query, key, start, mask, attention_bias)
    scale = call.attrs["scale"] or usual_scale(query)
    if not call.wants(3):
        return join_heads(heads.attend(query, key, value, masks, scale)), key, value
    scores = heads.apply_masks(heads.score(query, key, scale), masks)
    result = cast(heads.mix(apply("nn.softmax", scores, axis=-1), value), query.dtype)
    finite = arrays.maximum(scores, float(np.finfo(scores.dtype).min))
    return join_heads(result), key, value, cast(finite, query.dtype)


@converter(
    "com.microsoft.Attention", widen=True, choices={"do_rotary": (0,)}, note="no key-value cache"
)
def projecting_attention(
    call: Call,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_length: Tensor | None = None,
) -> Tensor:
    if past is not None or call.wants(1):
        raise UnsupportedError("a key-value cache")
    projected = arrays.matmul(x, weights)
    projected = projected if bias is None else projected + bias
    parts = _thirds(projected, call.attrs.get("qkv_hidden_sizes") or [weights.shape[1] // 3] * 3)
    query, key, value = (split_heads(part, call.attrs["num_heads"]) for part in parts)
    masks = _contrib_masks(call, query, key, 0, mask, attention_bias)
    scale = call.attrs["scale"] or usual_scale(query)
    return join_heads(heads.attend(query, key, value, masks, scale))
