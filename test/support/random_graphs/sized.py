"""Motifs that exporters write for open axes: slices, positions and counts that follow a size."""

from support.random_graphs.graph import Graph, Refused, Tensor
from support.random_graphs.pointwise import along


def _box(g: Graph, x: Tensor, axis: int, begin: int, length: int, stride: int = 1) -> Tensor:
    begins, shape, strides = [0] * x.rank, list(x.shape), [1] * x.rank
    begins[axis], shape[axis], strides[axis] = begin, length, stride
    return g.op("sized.slice", x, begin=begins, shape=shape, strides=strides)


def box(g: Graph, x: Tensor) -> Tensor:
    n = x.shape[axis := g.axis(x)]
    parts = [(n - 1, 1), (1, n - 1), (0, n // 2), (n // 2, n - n // 2), (n - 2, 2)]
    strided = [(n - 1, n, -1), (0, (n + 1) // 2, 2), (1, n // 2, 2), (n - 1, (n + 2) // 3, -3)]
    return _box(g, x, axis, *g.pick(*parts, *strided))


def roll(g: Graph, x: Tensor) -> Tensor:
    """Pieces whose lengths add up to the extent that they came from."""
    n = x.shape[axis := g.axis(x)]
    cut = g.pick(1, n // 2, n - 1)
    pieces = g.op("tuple", _box(g, x, axis, cut, n - cut), _box(g, x, axis, 0, cut))
    return g.either_way(g.pick("add", "multiply"), x, g.op("concatenate", pieces, axis=axis))


def table(g: Graph, x: Tensor) -> Tensor:
    """Adds the first rows of a table, as for positional embeddings."""
    axis = g.axis(x) % x.rank
    rows = g.constant(g.normal([g.pick(40, 70), *x.shape[axis + 1 :]]))
    return g.either_way("add", x, _box(g, rows, 0, 0, x.shape[axis]))


def positions(g: Graph, x: Tensor) -> Tensor:
    """A causal mask, or a bias for each position."""
    rows, columns = (g.op("sized.range", shape=along(x, g.axis(x))) for _ in range(2))
    if g.one_in(2):
        return g.op("where", g.op("less_equal", columns, rows), x, g.pick(-30.0, 0.0))
    return g.either_way("add", x, g.op("sin", g.op("cast", rows, dtype=g.dtype.name)))


def by_length(g: Graph, x: Tensor) -> Tensor:
    length = g.op("sized.values", values=[x.shape[g.axis(x)] + 1], shape=[])
    return g.op("divide", x, g.op("cast", length, dtype=g.dtype.name))


def expand(g: Graph, x: Tensor) -> Tensor:
    """Puts a token before each sequence, or pairs each element with a whole axis."""
    axis = g.axis(x) % x.rank
    if g.one_in(2):
        shape = [*x.shape[:axis], 1, *x.shape[axis + 1 :]]
        token = g.op("broadcast_to", g.constant(g.normal(shape[axis:])), shape=shape)
        return g.op("concatenate", g.op("tuple", token, x), axis=axis)
    if x.rank > 4:
        raise Refused
    shape = [*x.shape[:axis], g.pick(*x.shape), *x.shape[axis:]]
    return g.op("broadcast_to", g.op("expand_dims", x, axis=axis), shape=shape)


MOTIFS = [box, box, roll, table, positions, by_length, expand]
