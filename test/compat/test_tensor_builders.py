"""Relay's composite operators on tensors, against NumPy and values that are worked out by hand."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import InputError, OptionError
from support.builder_uses import WAYS, Use, assert_uses_give_their_values, type_of
from support.programs import random

f32, i32, i64 = np.float32, np.int32, np.int64
X = random(3, 4, 5)


def replaced(x, place, values):
    x = x.copy()
    x[place] = values
    return x


def shapes():
    like = np.zeros((2, 3), i32)
    yield Use(lambda x, y: relay.slice_like(x, y), X, like, gives=X[:2, :3])
    yield Use(lambda x, y: relay.slice_like(x, y, axes=[-2]), X, like, gives=X[:, :3])
    yield Use(lambda x: relay.reverse_reshape(x, (-1, 0)), X, gives=X.reshape(12, 5))
    yield Use(lambda x: relay.reverse_reshape(x, (0, -3)), X, gives=X.reshape(3, 20))
    a, b, c = f32([1, 2]), f32([3, 4, 5]), f32(6)
    yield Use(lambda *x: relay.meshgrid(x), a, b, c, gives=np.meshgrid(a, b, c, indexing="ij"))
    yield Use(lambda *x: relay.meshgrid(x, "xy"), a, b, gives=np.meshgrid(a, b))
    windows = np.lib.stride_tricks.sliding_window_view(X, (2, 3), (1, 2))[:, :, ::2]
    yield Use(lambda x: relay.sliding_window(x, 1, [2, 3], [1, 2]), X, gives=windows)
    widths = [(0, 1), (2, 3), (1, 0)]
    yield Use(lambda x: relay.nn.mirror_pad(x, widths), X, gives=np.pad(X, widths, "symmetric"))
    yield Use(
        lambda x: relay.nn.mirror_pad(x, widths, "REFLECT"), X, gives=np.pad(X, widths, "reflect")
    )
    dilated = replaced(np.full((3, 7, 13), 0.5, f32), np.s_[:, ::2, ::3], X)
    yield Use(lambda x: relay.nn.dilate(x, (1, 2, 3), 0.5), X, gives=dilated)
    padded = np.pad(X, widths, constant_values=7)
    yield Use(lambda x, v: relay.nn.pad(x, widths, v), X, f32([7]), gives=padded, fixed=[1])
    yield Use(lambda x: relay.nn.pad(x, widths, relay.const([7.0])), X, gives=padded)
    yield Use(lambda x: relay.annotation.on_device(x + x, baton.cpu()), X, gives=X + X)
    yield Use(lambda x: relay.device_copy(x, "cpu", baton.cuda(0)), X, gives=X)


def masks():
    yield Use(lambda x, k: relay.trilu(x, k), X, i32(1), gives=np.triu(X, 1))
    yield Use(lambda x: relay.trilu(x, -1, upper=False), X, gives=np.tril(X, -1))
    v = random(2, 2, 5)
    yield Use(
        lambda x, v: relay.strided_set(x, v, [1, -1], [100, 0], [1, -2]),
        *(X, v),
        gives=replaced(X, np.s_[1:, -1:0:-2], v),
    )
    yield Use(
        lambda x, v, begin, end: relay.strided_set(x, v, begin, end),
        *(X, v, i32([0, 1]), i32([2, 3])),
        gives=replaced(X, np.s_[:2, 1:3], v),
        fixed=[2, 3],
    )
    steps = f32([[1, 2], [3, 4], [5, 6]])
    yield Use(
        lambda x, n: relay.sequence_mask(x, n, 9),
        steps,
        i32([1, 2]),
        gives=f32([[1, 2], [9, 4], [9, 9]]),
    )
    yield Use(
        lambda x, n: relay.sequence_mask(x, n, axis=1),
        *(steps, i64([0, 1, 5])),
        gives=f32([[0, 0], [3, 0], [5, 6]]),
    )
    zeros, band = np.zeros((3, 4), i32), i32([[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]])
    yield Use(
        lambda x, d: relay.matrix_set_diag(x, d, 1), zeros, band[0], gives=np.diag(band[0], 1)[:3]
    )
    yield Use(
        lambda x, d: relay.matrix_set_diag(x, d, (-1, 2)),
        *(zeros, band),
        gives=i32([[7, 4, 2, 0], [10, 8, 5, 3], [0, 11, 9, 6]]),
    )
    yield Use(
        lambda x, d: relay.matrix_set_diag(x, d, (-1, 2), "LEFT_RIGHT"),
        *(zeros[None], band[None]),
        gives=i32([[[7, 4, 1, 0], [11, 8, 5, 2], [0, 12, 9, 6]]]),
    )


def indexing():
    rows, columns = i64([[2], [-3]]), i64([0, 3, 1])
    yield Use(lambda *x: relay.adv_index(x), X, rows, columns, gives=X[rows, columns])
    yield Use(lambda *x: relay.adv_index(x), X, rows, gives=X[rows])
    yield Use(lambda i, v: relay.sparse_to_dense(i, [3], v), i32(1), f32(3), gives=f32([0, 3, 0]))
    yield Use(
        lambda i, v, fill: relay.sparse_to_dense(i, [4], v, fill),
        *(i32([0, 2]), i32([5, 6]), i32(9)),
        gives=i32([5, 9, 6, 9]),
    )
    yield Use(
        lambda i, v: relay.sparse_to_dense(i, [2, 3], v),
        *(i64([[0, 1], [1, 2]]), f32([5, 6])),
        gives=f32([[0, 5, 0], [0, 0, 6]]),
    )
    ids, sums = i32([2, 0, 2]), np.stack([X[1], 0 * X[0], X[0] + X[2], 0 * X[0]])
    yield Use(lambda x, i: relay.segment_sum(x, i, 4), X, ids, gives=sums)
    yield Use(lambda x, i: relay.segment_sum(x, i), X, ids, gives=sums[:3])
    yield Use(lambda x: relay.invert_permutation(x), i32([3, 0, 1, 2]), gives=i32([1, 2, 3, 0]))
    flat, shape = i64([0, 7, 59]), i64([3, 4, 5])
    coordinates = np.stack(np.unravel_index(flat, shape))
    yield Use(lambda i, s: relay.unravel_index(i, s), flat, shape, gives=coordinates)
    yield Use(lambda i, s: relay.unravel_index(i, s), i64(7), shape, gives=coordinates[:, 1])
    table = i32([[0, 1, 2], [3, 4, 5], [6, 7, 8]])
    yield Use(
        lambda x, n: relay.reverse_sequence(x, n),
        *(table, i32([2, -1, 5])),
        gives=i32([[1, 0, 2], [3, 4, 5], [8, 7, 6]]),
    )
    yield Use(
        lambda x, n: relay.reverse_sequence(x, n, seq_axis=0, batch_axis=1),
        *(table, i32([3, 2, 1])),
        gives=i32([[6, 4, 2], [3, 1, 5], [0, 7, 8]]),
    )


def distinct(x, is_sorted):
    """What lies past the number of distinct elements is undefined, so it is cut off."""
    values, firsts, inverse, count, counts = relay.unique(x, is_sorted, return_counts=True)
    cut = [relay.strided_slice(each, [0], count) for each in (values, firsts, counts)]
    return relay.Tuple([*cut, inverse, count])


def ordering():
    yield Use(lambda x: relay.sort(x), X, gives=np.sort(X))
    yield Use(lambda x: relay.sort(x, 1, is_ascend=0), X, gives=-np.sort(-X, 1))
    yield Use(lambda x: relay.argsort(x, dtype="float32"), X, gives=f32(np.argsort(X)))
    best = -np.sort(-X)[..., :2], f32(np.argsort(-X)[..., :2])
    yield Use(lambda x: relay.topk(x, 2, dtype="float32"), X, gives=best)
    x = f32([4, 5, 1, 4, 1, 4])
    found = f32([1, 4, 5]), i32([2, 0, 1]), i32([2, 3, 1]), i32([1, 2, 0, 1, 0, 1]), i32([3])
    yield Use(lambda x: distinct(x, True), x, gives=found)
    found = f32([4, 5, 1]), i32([0, 1, 2]), i32([3, 1, 2]), i32([0, 1, 2, 0, 2, 0]), i32([3])
    yield Use(lambda x: distinct(x, False), x, gives=found)
    row, values = (
        f32([*np.sort(random(999).round(1)), np.nan]),
        f32([*random(9).round(1), 9, np.nan]),
    )
    yield Use(
        lambda a, v: relay.searchsorted(a, v), row, values, gives=i32(row.searchsorted(values))
    )
    yield Use(
        lambda a, v: relay.searchsorted(a, v, right=True, dtype="int64"),
        *(i32([[1, 2, 2, 4], [0, 0, 5, 7]]), i32([[2, 9, 0], [0, 6, 7]])),
        gives=i64([[3, 4, 0], [2, 3, 4]]),
    )


def arithmetic():
    for equation, *operands in [
        ("bij,jk->kbi", X, random(5, 2)),
        ("ii", random(4, 4)),
        ("...j, j", X, random(5)),
        ("ij,jk,kl->li", random(2, 3), random(3, 4), random(4, 5)),
        ("Ba,ab", random(2, 3, dtype="int32"), random(3, 4, dtype="int32")),
    ]:
        wanted = np.einsum(equation, *operands)
        yield Use(lambda *x, e=equation: relay.einsum(x, e), *operands, gives=wanted)
    yield Use(lambda x: relay.mean_std(x, axis=1), X, gives=(X.mean(1), X.std(1)))
    a, b = i32([7, -7, 7, -7]), i32([2, 2, -2, -2])
    for dtype in (i32, f32):
        pair = dtype(a), dtype(b)
        yield Use(lambda a, b: relay.trunc_divide(a, b), *pair, gives=dtype([3, -3, -3, 3]))
        yield Use(lambda a, b: relay.trunc_mod(a, b), *pair, gives=dtype([1, -1, 1, -1]))
    flags = np.array([[True, True], [False, False], [False, True]])
    yield Use(lambda x: relay.sum(x, axis=1), flags, gives=np.array([True, False, True]))
    yield Use(lambda x: relay.nn.fast_softmax(x), X, gives=np.exp(X) / np.exp(X).sum(-1)[..., None])
    operands = f32([[1, 2], [3, 4], [5, 6]]), i32([1, -100, 0]), f32([2, 3])
    for reduction, loss in [("none", [-6, 0, -10]), ("sum", -16), ("mean", -16 / 5)]:
        yield Use(lambda *x, r=reduction: relay.nn.nll_loss(*x, r), *operands, gives=f32(loss))
    targets = i64(abs(random(3, 5, dtype="int64")) % 4)
    picked = np.take_along_axis(X, targets[:, None], 1)[:, 0]
    yield Use(
        lambda *x: relay.nn.nll_loss(*x, ignore_index=2),
        *(X, targets, np.ones(4, f32)),
        gives=-picked[targets != 2].mean(),
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("uses", [shapes, masks, indexing, ordering, arithmetic])
def test_values(uses, way):
    assert_uses_give_their_values(uses(), way)


def test_compiled_shapes_and_arithmetic():
    assert_uses_give_their_values([*shapes(), *arithmetic()], "compiled")


def test_unique_keeps_the_length_of_its_input():
    x = relay.var("x", shape=(6,))
    fields = [(list(each.shape), each.dtype) for each in type_of(relay.unique(x)).fields]
    assert fields == [([6], "float32"), ([6], "int32"), ([6], "int32"), ([1], "int32")]
    assert len(relay.op.unique(x)) == 4


def test_calls_have_relays_names_and_attributes():
    x = relay.var("x")
    call = relay.op.annotation.on_device(x, "cuda", constrain_result=True)
    assert (call.op.name, call.attrs.constrain_result) == ("on_device", True)
    assert relay.op.device_copy(x, "cpu", "cuda").attrs.dst_virtual_device == "cuda:0"
    assert relay.reverse_reshape(x, [-1, 0]).op.name == "contrib_reverse_reshape"
    assert relay.op.transform.trilu(x, 0).attrs.upper


def test_bad_arguments_are_named():
    x = relay.var("x")
    with pytest.raises(OptionError, match="align must be one of"):
        relay.matrix_set_diag(x, x, align="UP")
    with pytest.raises(OptionError, match="unknown device"):
        relay.annotation.on_device(x, "abacus")


@pytest.mark.parametrize("way", ["compiled", "interpreted"])
def test_values_that_do_not_fill_the_slice_are_an_error(way):
    use = Use(lambda x, v: relay.strided_set(x, v, [0], [3]), X, X[:2], gives=X)
    with pytest.raises(InputError, match="do not fill the slice"):
        assert_uses_give_their_values([use], way)


def test_the_older_names_of_scatter_elements():
    operands = np.float32([[1, 2, 3]]), np.int32([[2, 0]]), np.float32([[10, 20]])
    uses = [
        Use(lambda *x: relay.scatter(*x, axis=1), *operands, gives=np.float32([[20, 2, 10]])),
        Use(lambda *x: relay.scatter_add(*x, axis=1), *operands, gives=np.float32([[21, 2, 13]])),
    ]
    assert_uses_give_their_values(uses, "compiled")
