"""Rules of `relay-simplify-expr` for chains of reshapes, transposes and layout transforms.

Each gives a shorter way to the result of `node`, or None.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, Shape, ops, producer, spec_of
from baton.ir.layout import Layout
from baton.passes.graph.layout.change import Change
from baton.passes.graph.matching import RESHAPES

_PERMUTATIONS = ("transpose", "layout_transform")
_LONGEST_CHAIN = 6

type _Walk = list[tuple[int, int]]
"""An order of a tensor's elements, as nested loops: a count and a step for each, innermost last."""


def reshape_as(data: ir.Value, like: Node) -> ir.Value:
    shape = like.spec.shape
    return ops.reshape(data, newshape=shape, allowzero=0 in shape)


def merge_reshapes(node: Node) -> ir.Value | None:
    if node.name not in RESHAPES or not node.spec.is_static:
        return None
    (data,) = node.operands
    if data.type == node.result.type:
        return data
    inner = producer(data, *RESHAPES)
    if not inner or "reshape" not in (node.name, inner.name):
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
    if node.name not in RESHAPES + _PERMUTATIONS or not node.spec.is_static:
        return None
    chain = [node]
    while len(chain) < _LONGEST_CHAIN:
        source = producer(chain[0].operands[0], *RESHAPES, *_PERMUTATIONS)
        if not source or not spec_of(source.operands[0]).is_static or not source.spec.is_static:
            break
        chain.insert(0, source)
    for start, first in enumerate(chain):
        is_mixed = len({each.name in RESHAPES for each in chain[start:]}) == 2
        if is_mixed and _keeps_order(chain[start:]):
            return reshape_as(first.operands[0], node)
    return None


def _keeps_order(chain: list[Node]) -> bool:
    size = chain[-1].spec.size
    walk: _Walk = [(size, 1)]
    for node in (each for each in chain if each.name in _PERMUTATIONS):
        axes = _axes(node)
        loops = _loops_by_axis(walk, spec_of(node.operands[0]).shape) if size > 1 else None
        if axes is None or loops is None:
            return False
        walk = _merged([loop for axis in axes for loop in loops[axis]])
    return walk == [(size, 1)]


def _loops_by_axis(walk: _Walk, shape: Shape) -> list[_Walk] | None:
    """`walk`, cut into a part for each axis, if its loops divide that way."""
    remaining, parts = list(walk), []
    for extent in reversed(shape):
        part: _Walk = []
        while extent > 1:
            count, step = remaining.pop()
            taken = min(count, extent)
            if count % taken or extent % taken:
                return None
            if count > taken:
                remaining.append((count // taken, step * taken))
            part.insert(0, (taken, step))
            extent //= taken
        parts.append(part)
    return parts[::-1]


def _merged(walk: _Walk) -> _Walk:
    merged: _Walk = []
    for count, step in walk:
        if merged and merged[-1][1] == count * step:
            count *= merged.pop()[0]
        merged.append((count, step))
    return merged
