"""Pulls a gradient back along an axis, where each result reads a few fixed positions.

Turning the table of reads round gives a gather, which runs in parallel where a scatter would not.
"""

import numpy as np

from baton.expr.nodes import Expr, const
from baton.passes.gradient.rules.registry import number, op, positions, rank


def readers(reads: np.ndarray, weights: np.ndarray, extent: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `extent` positions: the rows of `reads` that have it, and with what weights.

    Shorter rows are filled up with weights of zero.
    """
    rows, taps = np.nonzero(weights)
    order = np.argsort(reads[rows, taps], stable=True)
    rows, taps = rows[order], taps[order]
    targets = reads[rows, taps]
    slots = np.arange(len(targets)) - np.searchsorted(targets, targets)
    table = np.zeros((2, extent, slots.max(initial=0) + 1))
    table[:, targets, slots] = rows, weights[rows, taps]
    return table[0].astype(int), table[1]


def pull_back(
    g: Expr, axis: int, reads: np.ndarray, weights: np.ndarray, extent: int, axes: int, like: Expr
) -> Expr:
    """Result `p` is the sum of `weights[p]` times the data at `reads[p]`.

    The data has `axes` axes, `extent` along `axis`, and the dtype of `like`.
    """
    rows, factors = readers(reads, weights, extent)
    factors = factors.reshape(factors.shape + (1,) * (axes - 1 - axis))
    terms = op.take(g, positions(rows), axis=axis)
    if not np.isin(factors, (0, 1)).all():
        terms = terms * number(factors, like)
    if not factors.all():
        terms = op.where(const(factors != 0), terms, number(0, like))
    return op.sum(terms, axis=axis + 1) if rows.shape[1] > 1 else op.squeeze(terms, axis=axis + 1)


def pull_back_copies(g: Expr, axis: int, sources: np.ndarray, extent: int, like: Expr) -> Expr:
    """Result `p` is the data at `sources[p]`."""
    return pull_back(
        g, axis, sources[:, None], np.ones((len(sources), 1)), extent, rank(like), like
    )
