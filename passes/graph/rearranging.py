"""Rules of `relay-simplify-expr` for chains of reshapes, transposes and layout transforms.

Each gives a shorter way to the result of `node`, or None.
"""

import math

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, ops, producer
from baton.ir.extents import extents_of, has_formulas, reshape
from baton.ir.index import Idx
from baton.ir.layout import Layout
from baton.ir.sizes import Extents
from baton.passes.graph.layout.change import Change
from baton.passes.graph.matching import GENERAL_RESHAPES, RESHAPES, same_extents

_PERMUTATIONS = ("transpose", "layout_transform")
_LONGEST_CHAIN = 6

type _Walk = list[tuple[Idx, Idx]]
"""An order of a tensor's elements, as nested loops: a count and a step for each, innermost last."""


def reshape_as(data: ir.Value, like: Node) -> ir.Value:
    """`data` in the shape of `like`'s result, whose extents must have formulas."""
    if not like.spec.is_static:
        return reshape(data, extents_of(like.result))
    shape = like.spec.shape
    return ops.reshape(data, newshape=shape, allowzero=0 in shape)


def merge_reshapes(node: Node) -> ir.Value | None:
    if node.name not in RESHAPES or not has_formulas(node.result):
        return None
    (data,) = node.operands
    if same_extents(data, node.result):
        return data
    inner = producer(data, *RESHAPES)
    if not inner or {node.name, inner.name}.isdisjoint(GENERAL_RESHAPES):
        return None
    return reshape_as(inner.operands[0], node)


def _layouts(transform: Node) -> Change:
    return Change(*map(Layout.parse, (transform.attrs.src_layout, transform.attrs.dst_layout)))


def _axes(node: Node) -> list[int] | None:
    """The permutation that `node` is, unless it deals in blocks."""
    if node.name == "transpose":
        rank = node.spec.rank
        return [axis % rank for axis in node.attrs.axes or reversed(range(rank))]
    change = _layouts(node)
    if change.old.blocks or change.new.blocks:
        return None
    return [change.old.letters.index(letter) for letter in change.new.letters]


def merge_permutations(node: Node) -> ir.Value | None:
    if node.name not in _PERMUTATIONS:
        return None
    (data,) = node.operands
    second = _axes(node)
    if second == list(range(node.spec.rank)):
        return data
    if second is None and node.attrs.src_layout == node.attrs.dst_layout:
        return data
    if not (inner := producer(data, *_PERMUTATIONS)):
        return None
    (source,), first = inner.operands, _axes(inner)
    if first is not None and second is not None:
        return ops.transpose(source, axes=[first[axis] for axis in second])
    if not (change := _merged_blocking(inner, first, node, second)):
        return None
    return ops.layout_transform(source, src_layout=str(change.old), dst_layout=str(change.new))


def _merged_blocking(
    inner: Node, first: list[int] | None, outer: Node, second: list[int] | None
) -> Change | None:
    def permuted(layout: Layout, axes: list[int]) -> Layout:
        return Layout("".join(layout.letters[axis] for axis in axes), layout.blocks)

    if first is not None:
        change = _layouts(outer)
        return Change(permuted(change.old, np.argsort(first).tolist()), change.new)
    change = _layouts(inner)
    if second is not None:
        return Change(change.old, permuted(change.new, second))
    following = _layouts(outer).seen_as(change.new)
    return following and Change(change.old, following.new)


def cancel_across_reshapes(node: Node) -> ir.Value | None:
    """Permutations that undo each other with reshapes between them are one reshape.

    So are tokens, `[n, h * w, c]`, turned into an image that is then stored channels last.
    """
    if node.name not in RESHAPES + _PERMUTATIONS or not has_formulas(node.result):
        return None
    chain = [node]
    while len(chain) < _LONGEST_CHAIN:
        source = producer(chain[0].operands[0], *RESHAPES, *_PERMUTATIONS)
        if not source or not has_formulas(source.operands[0]) or not has_formulas(source.result):
            break
        chain.insert(0, source)
    for start, first in enumerate(chain):
        is_mixed = len({each.name in RESHAPES for each in chain[start:]}) == 2
        if is_mixed and _keeps_order(chain[start:]):
            return reshape_as(first.operands[0], node)
    return None


def _keeps_order(chain: list[Node]) -> bool:
    size = math.prod(extents_of(chain[-1].result))
    walk: _Walk = [(size, 1)]
    for node in (each for each in chain if each.name in _PERMUTATIONS):
        axes = _axes(node)
        loops = _loops_by_axis(walk, extents_of(node.operands[0])) if size not in (0, 1) else None
        if axes is None or loops is None:
            return False
        walk = _merged([loop for axis in axes for loop in loops[axis]])
    return walk == [(size, 1)]


def _loops_by_axis(walk: _Walk, shape: Extents) -> list[_Walk] | None:
    """`walk`, cut into a part for each axis, if its loops divide that way."""
    remaining, parts = list(walk), []
    for extent in reversed(shape):
        part: _Walk = []
        while extent != 1:
            if not remaining:
                return None
            count, step = remaining.pop()
            if (rest := _exact_quotient(extent, count)) is not None:
                part.insert(0, (count, step))
                extent = rest
            elif (rest := _exact_quotient(count, extent)) is not None:
                part.insert(0, (extent, step))
                remaining.append((rest, step * extent))
                extent = 1
            else:
                return None
        parts.append(part)
    return None if remaining else parts[::-1]


def _exact_quotient(dividend: Idx, divisor: Idx) -> Idx | None:
    if divisor == 0:
        return None
    quotient = dividend // divisor
    return quotient if quotient * divisor == dividend else None


def _merged(walk: _Walk) -> _Walk:
    merged: _Walk = []
    for count, step in walk:
        if merged and merged[-1][1] == count * step:
            count *= merged.pop()[0]
        merged.append((count, step))
    return merged
