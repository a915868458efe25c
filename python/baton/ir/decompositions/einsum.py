"""Einsum, as a series of matrix products."""

import itertools
import math
import string
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.arrays import reshape, widen
from baton.ir.composing.checks import checked_same
from baton.ir.composing.tensor import Extent, Tensor, size_of, to_formulas
from baton.ir.decompositions.registry import Attrs, decomposition
from baton.ir.index import typical

_MOST_COMPARED_TERMS = 16
# For choosing an order of products, where an extent depends on data.
_USUAL_EXTENT = 64


class _Term(NamedTuple):
    """An operand of Einsum, with a label for each axis."""

    tensor: Tensor
    labels: list[str]

    def arranged(self, *groups: list[str]) -> Tensor:
        """With one axis for each group of labels."""
        order = [self.labels.index(label) for group in groups for label in group]
        shape = [size_of(self.extents(group)) for group in groups]
        return reshape(arrays.transpose(self.tensor, order), shape)

    def extents(self, labels: list[str]) -> list[Extent]:
        return [self.tensor.extent(self.labels.index(label)) for label in labels]

    def summed_to(self, kept: set[str]) -> "_Term":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        labels = [label for label in self.labels if label in kept]
        return _Term(arrays.reduce("sum", self.tensor, axes), labels)


def _read_labels(text: str, rank: int) -> list[str]:
    """The axes of an ellipsis are numbered from its end, since that is how they broadcast."""
    before, ellipsis, after = text.partition("...")
    hidden = rank - len(before) - len(after)
    if hidden < 0 or (hidden and not ellipsis) or set(before + after) - set(string.ascii_letters):
        raise ModelError(f"the term {text!r} does not fit rank {rank}")
    return [*before, *(f".{number:02}" for number in range(hidden, 0, -1)), *after]


def _take_diagonals(x: Tensor, labels: list[str]) -> _Term:
    for label, count in Counter(labels).items():
        if count > 1:
            others = [axis for axis, each in enumerate(labels) if each != label]
            repeated = [axis for axis, each in enumerate(labels) if each == label]
            extent = x.extent(repeated[0])
            for axis in repeated[1:]:
                x = checked_same(extent, x.extent(axis), x)
            flat = arrays.merge_axes(arrays.transpose(x, others + repeated), len(others))
            stride = sum(size_of([extent] * i) for i in range(count))
            x = arrays.take(flat, arrays.arange(extent) * stride, -1)
            labels = [*(labels[axis] for axis in others), label]
    return _Term(x, labels)


def _contract(a: _Term, b: _Term, kept: set[str]) -> _Term:
    a, b = a.summed_to(kept | set(b.labels)), b.summed_to(kept | set(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label in b.labels and label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    left, right = a.arranged(batch, rows, inner), b.arranged(batch, inner, columns)
    product = arrays.matmul(left, right) if inner else left * right
    shape = [*a.extents(batch + rows), *b.extents(columns)]
    return _Term(reshape(product, shape), batch + rows + columns)


def _contract_all(terms: list[_Term], output: set[str], extents: dict[str, int]) -> _Term:
    """Always the pair with the smallest product, since another order may need a far larger one."""

    def kept_beside(pair: tuple[int, int]) -> set[str]:
        return output.union(*(x.labels for i, x in enumerate(terms) if i not in pair))

    def size(pair: tuple[int, int]) -> int:
        labels = {label for i in pair for label in terms[i].labels}
        return math.prod(extents[label] for label in labels & kept_beside(pair))

    while len(terms) > 1:
        pairs = itertools.combinations(range(min(len(terms), _MOST_COMPARED_TERMS)), 2)
        first, second = pair = min(pairs, key=size)
        terms[first] = _contract(terms[first], terms[second], kept_beside(pair))
        del terms[second]
    return terms[0]


def _spread(term: _Term, extents: dict[str, Extent]) -> _Term:
    """The term at its labels' extents. An axis that only broadcasts is as good as absent."""
    x, labels = term
    ones = [i for i, label in enumerate(labels) if x.spec.shape[i] == 1 != extents[label]]
    kept = [label for axis, label in enumerate(labels) if axis not in ones]
    return _Term(arrays.broadcast_to(arrays.squeeze(x, *ones), [extents[k] for k in kept]), kept)


def einsum(equation: str, operands: Sequence[Tensor]) -> Tensor:
    left, arrow, right = equation.replace(" ", "").partition("->")
    written = [
        _read_labels(text, x.rank) for text, x in zip(left.split(","), operands, strict=True)
    ]
    counts = Counter(label for labels in written for label in labels)
    hidden = sum(label.startswith(".") for label in counts)
    if not arrow:
        right = "..." + "".join(sorted(x for x, n in counts.items() if n == 1 and x.isalpha()))
    output = _read_labels(right, len(right) + (hidden - 3 if "..." in right else 0))

    terms = list(map(_take_diagonals, operands, written))
    extents: dict[str, Extent] = {}
    for term in terms:
        for label, extent in zip(term.labels, term.tensor.extents, strict=True):
            [extents[label]] = arrays.broadcast_extents([extents.get(label, 1)], [extent])
    usual = {x: typical((to_formulas(n) or [_USUAL_EXTENT])[0]) for x, n in extents.items()}
    product = _contract_all([_spread(term, extents) for term in terms], set(output), usual)
    return product.summed_to(set(output)).arranged(*([label] for label in output))


@decomposition("einsum")
def _einsum(attrs: Attrs, operands: Sequence[Tensor]) -> Tensor:
    return einsum(attrs.equation, [widen(each) for each in operands])
