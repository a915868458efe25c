"""ONNX Runtime's GroupQueryAttention, in which each entry of a batch has a length of its own.

Its cache takes one of three forms. One grows by the new tokens, so a state can keep it in place.
One is a larger buffer, which keeps its size. One is a window, from which old rows are dropped.
"""

from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.converters.rotary import at_positions, rotate
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays, heads
from baton.ir.composing.arrays import arange, as_tensor, cast, narrow, unsqueeze, where
from baton.ir.composing.checks import assume_same, require_same
from baton.ir.composing.heads import join_heads, split_heads, usual_scale
from baton.ir.composing.tensor import Extent, Tensor, apply, are_same, constant, emit


@dataclass(frozen=True)
class _Span:
    """The positions of a step's tokens, padding apart. Each bound is [batch, 1, 1, 1]."""

    start: Tensor
    stop: Tensor
    tokens: Extent

    @property
    def positions(self) -> Tensor:
        """As [batch, 1, tokens, 1]. Padding repeats the last position, so it too sees a key."""
        return arrays.minimum(self.start + unsqueeze(arange(self.tokens), 1), self.stop - 1)


def _span(last: Tensor, counts: Tensor | None, batch: Extent, tokens: Extent) -> _Span:
    def by_entry(x: Tensor) -> Tensor:
        require_same(x.extent(0), batch)
        return arrays.reshape(cast(x, np.int64), [batch, 1, 1, 1])

    stop = by_entry(last) + 1
    count = arrays.minimum(stop, as_tensor(tokens)) if counts is None else by_entry(counts)
    # A start below 0 fails the run, where the rows are appended.
    is_valid = (stop > 0) & (count >= 0) & (count <= as_tensor(tokens))
    return _Span(where(is_valid, stop - count, -1), stop, tokens)


def _heads(call: Call, query: Tensor, key: Tensor | None, value: Tensor | None) -> list[Tensor]:
    own, shared = call.attrs["num_heads"], call.attrs["kv_num_heads"]
    if key is not None and value is not None:
        if key.spec.shape[1] == 0:
            raise UnsupportedError("a cache that another node fills")
        return [split_heads(query, own), split_heads(key, shared), split_heads(value, shared)]
    if key is not None or value is not None:
        raise ModelError("it needs both key and value, or neither")
    width, rest = divmod(query.known_extent(2), own + 2 * shared)
    if rest:
        raise ModelError(f"{query.spec} cannot be split into {own + 2 * shared} heads")
    parts = (0, own), (own, shared), (own + shared, shared)
    return [split_heads(narrow(query, 2, i * width, (i + n) * width), n) for i, n in parts]


def _normalized(call: Call, x: Tensor, weight: Tensor | None, attribute: str) -> Tensor:
    epsilon = call.attrs.get(attribute, call.attrs["qk_norm_epsilon"])
    return x if weight is None else apply("nn.rms_norm", x, weight, epsilon=epsilon)


def _rotary_positions(span: _Span, given: Tensor | None, is_prompt: Tensor) -> Tensor:
    if given is None:
        return arrays.squeeze(span.positions, 1, 3)
    first = arrays.take(arrays.take(given, 0, 0), 0, 0)
    return where(is_prompt, first + arange(span.tokens), given)


def _dropped(call: Call, length: Tensor, capacity: Extent) -> Tensor:
    """How many of a sequence's first tokens have left the window's cache. They go in runs."""
    run = as_tensor(capacity) - call.attrs["local_window_size"] + 1
    excess = arrays.maximum(length - as_tensor(capacity), 0)
    # If the cache is smaller than the window, this drops so much that the run fails.
    return where(run > 0, (excess + run - 1) // arrays.maximum(run, 1) * run, length + 1)


def _grows(past: Extent, tokens: Extent, total: Extent) -> bool:
    """Whether the cache grows by the new tokens. An open one is assumed to, under a guard."""
    is_buffer = isinstance(past, int) and past > 0
    return (are_same if is_buffer else assume_same)(total, past + tokens)


def _appended(call: Call, pairs: list[tuple[Tensor, Tensor]], starts: Tensor) -> list[Tensor]:
    # A failure names the lengths, which the layers share. Naming each layer would give each one
    # kernels of its own to compile.
    lengths = call.node.inputs[5]
    with ir.Location.name(f"{lengths}, whose lengths must fit the cache"):
        return [emit("append", past, new, starts, axis=2)[0] for past, new in pairs]


def _up_to(cache: Tensor, stop: Tensor) -> Tensor:
    """Zeroes the cache's rows from `stop` on. They may hold NaN, which no mask would keep out."""
    return where(unsqueeze(arange(cache.extent(2)), 1) < stop, cache, 0)


def _resized(x: Tensor, axis: int, length: Extent) -> Tensor:
    """`x`, cut or padded with zeros to this length along `axis`."""
    if are_same(length, x.extent(axis)):
        return x
    return arrays.pad_axis(x, axis, 0, length - x.extent(axis))


def _shifted(cache: Tensor, shift: Tensor, capacity: Extent) -> Tensor:
    batch, shared, length, width = cache.extents
    rows = arrays.minimum(shift + unsqueeze(arange(capacity), 1), as_tensor(length) - 1)
    return apply(
        "gather", cache, arrays.broadcast_to(rows, [batch, shared, capacity, width]), axis=2
    )


def _visible(call: Call, span: _Span, keys: Tensor) -> Tensor:
    """`keys` has the position of each row of the cache."""
    window = call.attrs["local_window_size"]
    if window == 0 or (window > 0 and not call.attrs["causal"]):
        raise ModelError(f"local_window_size cannot be {window} here")
    if not call.attrs["causal"]:
        return keys < span.stop
    is_earlier = keys <= span.positions
    return is_earlier & (keys > span.positions - window) if window > 0 else is_earlier


def _softmax(scores: Tensor, sinks: Tensor | None) -> Tensor:
    """A sink is one more score for each head, whose weight goes to no key."""
    if sinks is None:
        return apply("nn.softmax", scores, axis=-1)
    sinks = arrays.along(cast(sinks, scores.dtype), 1, 4)
    peak = arrays.maximum(arrays.reduce("max", scores, [-1], keepdims=True), sinks)
    powers = apply("exp", scores - peak)
    return powers / (arrays.reduce("sum", powers, [-1], keepdims=True) + apply("exp", sinks - peak))


def _attend(
    call: Call, query: Tensor, key: Tensor, value: Tensor, masks: list[Tensor], sinks: Tensor | None
) -> Tensor:
    scale, limit = call.attrs["scale"] or usual_scale(query), call.attrs["softcap"]
    if sinks is None and call.attrs["smooth_softmax"] == 1:
        sinks = constant([0], query.dtype)
    if sinks is None:
        return heads.attend(query, key, value, masks, scale, limit)
    scores = heads.apply_masks(heads.cap(heads.score(query, key, scale), limit), masks)
    return cast(heads.mix(_softmax(scores, sinks), value), query.dtype)


@converter(
    "com.microsoft.GroupQueryAttention",
    choices={"k_quant_type": ("NONE",), "v_quant_type": ("NONE",), "qk_output": (0,)},
    note="no quantized cache, and no scores as an output",
)
def group_query_attention(
    call: Call,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    last_positions: Tensor,
    total_length: Tensor,
    cos: Tensor | None = None,
    sin: Tensor | None = None,
    positions: Tensor | None = None,
    bias: Tensor | None = None,
    sinks: Tensor | None = None,
    key_scale: Tensor | None = None,
    value_scale: Tensor | None = None,
    query_norm: Tensor | None = None,
    key_norm: Tensor | None = None,
    counts: Tensor | None = None,
) -> tuple[Tensor, ...]:
    if key_scale is not None or value_scale is not None:
        raise UnsupportedError("the inputs k_scale and v_scale")
    query, key, value = _heads(call, query, key, value)
    query = _normalized(call, query, query_norm, "q_norm_epsilon")
    key = _normalized(call, key, key_norm, "k_norm_epsilon")
    (batch, shared, tokens, width), [total] = (
        key.extents,
        arrays.to_extents(cast(total_length, np.int64)),
    )
    require_same(query.extent(2), tokens)
    span = _span(last_positions, counts, batch, tokens)

    if call.attrs["do_rotary"]:
        if cos is None or sin is None:
            raise ModelError("do_rotary needs cos_cache and sin_cache")
        is_prompt = arrays.equal(as_tensor(total), as_tensor(tokens)) & constant(counts is None)
        positions = _rotary_positions(span, positions, is_prompt)
        angles = at_positions(cos, positions), at_positions(sin, positions)
        query, key = (rotate(x, *angles, call.attrs["rotary_interleaved"]) for x in (query, key))

    if past_key is None and past_value is None:
        past_key = past_value = arrays.full([batch, shared, 0, width], 0, key.dtype)
    elif past_key is None or past_value is None:
        raise ModelError("it needs both past_key and past_value, or neither")
    capacity, is_window = past_key.extent(2), call.attrs["sliding_window_cache"]
    if is_window and bias is not None:
        raise UnsupportedError("the input attention_bias with sliding_window_cache")
    if is_window and call.attrs["local_window_size"] < 1:
        raise ModelError("sliding_window_cache needs local_window_size")

    first = _dropped(call, span.start, capacity) if is_window else constant(0)
    grows = not is_window and _grows(capacity, tokens, total)
    caches = presents = _appended(call, [(past_key, key), (past_value, value)], span.start - first)
    if not grows:
        caches = [_up_to(x, span.stop - first) for x in caches]
    if is_window:
        shift = _dropped(call, span.stop, capacity) - first
        presents = [_shifted(x, shift, capacity) for x in caches]
    elif not grows:
        [length] = arrays.to_extents(arrays.maximum(as_tensor(total), as_tensor(capacity)))
        presents = [_resized(x, 2, length) for x in caches]

    key, value = caches
    keys = key.extent(2)
    masks = [] if bias is None else [bias if grows else _resized(bias, 3, keys)]
    masks.append(_visible(call, span, first + arange(keys)))
    return join_heads(_attend(call, query, key, value, masks, sinks)), *presents
