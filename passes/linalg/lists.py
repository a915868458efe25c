"""Lists of positions inside a procedure: filling them by a test, and sorting them by a key."""

from collections.abc import Callable

import numpy as np

from baton.ir.dialect.types import is_float
from baton.passes.codegen.emit import (
    Idx,
    Number,
    bounds,
    call,
    ceil_div,
    combine_terms,
    compare,
    fold,
    independent_loop,
    least,
    less,
    loop,
    minimum,
    number,
    repeat_while,
    select,
    when,
)
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.linalg.procedure import Blank, Buffer

BLOCK = 32
"""How many positions are tested at once, for a word with a bit for each."""

# Up to here, comparing all pairs in vectors is faster than going through the digits.
_MOST_RANKED = 128
_RADIX = 256
_BITS = np.dtype(np.uint32)


def clamped(position: Number, extent: Idx) -> Idx:
    return minimum(position, extent - 1).to_index(0, max(bounds(extent)[1] - 1, 0))


def below(position: Number, extent: Idx) -> Idx:
    """As an index, a position that is known to be within `extent`."""
    return position.to_index(0, max(bounds(extent)[1] - 1, 0))


def position_dtype(extent: Idx) -> np.dtype:
    return INT32 if bounds(extent)[1] < 2**31 else INT64


def append_block(
    block: Idx,
    count: Idx,
    holds: Callable[[Idx], Number],
    found: Number,
    write: Callable[[Number, Idx], None],
) -> Number:
    """Calls `write(found, k)` for each `k` in a block of `count` that passes, and counts up.

    The tests are made first and without branches, so they cost little whether few pass or half.
    """
    start = block * BLOCK

    def bit(j: Idx) -> Number:
        return holds(start + j).astype(_BITS) << number(j, _BITS)

    def take_lowest(state: list[Number]) -> list[Number]:
        bits, found = state
        write(found, start + below(call("math.cttz", bits), BLOCK))
        return [bits & (bits - 1), found + 1]

    bits = combine_terms("or", least(count - start, BLOCK), _BITS, bit)
    return repeat_while([bits, found], lambda state: compare("!=", state[0], 0), take_lowest)[1]


def append_all(
    count: Idx, holds: Callable[[Idx], Number], write: Callable[[Number, Idx], None]
) -> Number:
    """`append_block` for every block. Gives how many passed."""

    def step(block: Idx, state: list[Number]) -> list[Number]:
        return [append_block(block, count, holds, state[0], write)]

    return fold(ceil_div(count, BLOCK), [number(0)], step)[0]


def sort_key(x: Number, is_ascending: bool) -> Number:
    """An unsigned integer that orders as `x` does, with NaN above everything and -0 as 0."""
    width, signed = 8 * x.dtype.itemsize, np.dtype(f"i{x.dtype.itemsize}")
    key, sign = x, 1 << (width - 1)
    if is_float(x.dtype):
        bits = x.bitcast(signed)
        key = select(compare("!=", x, x), sign - 1, select(bits < 0, sign - bits, bits))
    if key.dtype.kind == "i":
        key ^= sign
    key = key.astype(f"u{x.dtype.itemsize}")
    return key if is_ascending else ~key


def sort_scratch(most: Idx, extent: Idx, key: np.dtype) -> list[Blank]:
    """What `sort` needs for `most` positions within `extent`, and keys of this width."""
    needed: list[Blank] = [
        ([most], position_dtype(extent)),
        ([least(most, _MOST_RANKED)], f"u{key.itemsize}"),
    ]
    if bounds(most)[1] > _MOST_RANKED:
        needed += [([most], np.uint8), ([_RADIX], position_dtype(most))]
    return needed


def sort(order: Buffer, count: Idx, key: Callable[[Number], Number], *scratch: Buffer) -> None:
    """Sorts the first `count` positions in `order` by their keys. Equal ones keep their order."""
    spare, keys, *for_digits = scratch
    is_short = less(count, _MOST_RANKED + 1) if for_digits else True
    if is_short is not False:
        with when(is_short):
            _sort_by_ranks(order, least(count, _MOST_RANKED), key, spare, keys)
    if is_short is not True:
        with when(less(_MOST_RANKED, count)):
            _sort_by_digits(order, count, key, keys.dtype, spare, *for_digits)


def _sort_by_ranks(
    order: Buffer, count: Idx, key: Callable[[Number], Number], spare: Buffer, keys: Buffer
) -> None:
    """Each position goes behind as many as come before it, which takes no branches to count."""
    with independent_loop(count) as k:
        spare[k], keys[k] = order[k], key(order[k])
    with loop(count) as k:
        own = keys[k]

        def comes_before(j: Idx) -> Number:
            is_earlier = number(j, INT32) < number(k, INT32)
            return (keys[j] < own) | (compare("==", keys[j], own) & is_earlier)

        order[below(combine_terms("add", count, INT32, comes_before), count)] = spare[k]


def _sort_by_digits(
    order: Buffer,
    count: Idx,
    key: Callable[[Number], Number],
    dtype: np.dtype,
    spare: Buffer,
    digits: Buffer,
    starts: Buffer,
) -> None:
    """A radix sort from the lowest byte up, which passes over the bytes that all keys share."""
    first = key(order[0])
    varying = combine_terms("or", count, dtype, lambda k: key(order[k]) ^ first)
    with loop(dtype.itemsize) as byte:
        shift = number(8 * byte, dtype)
        with when(compare("!=", (varying >> shift).astype(np.uint8), 0)):
            with independent_loop(count) as k:
                spare[k], digits[k] = order[k], key(order[k]) >> shift
            with independent_loop(_RADIX) as digit:
                starts[digit] = 0
            with loop(count) as k:
                starts[below(digits[k], _RADIX)] += 1

            def start_bucket(digit: Idx, state: list[Number]) -> list[Number]:
                size, starts[digit] = starts[digit], state[0]
                return [state[0] + size]

            fold(_RADIX, [number(0, starts.dtype)], start_bucket)
            with loop(count) as k:
                place = starts[digit := below(digits[k], _RADIX)]
                order[below(place, count)], starts[digit] = spare[k], place + 1
