"""Ops on which the exporter alone would differ from PyTorch. Each test is one graph."""

import math

import pytest
import torch
from torch import randn
from torch.nn import functional

from support.eager import check, compiled

pytestmark = pytest.mark.full


def each_of(function, *arguments):
    check(function, arguments, fullgraph=True)


def test_attention():
    attend = functional.scaled_dot_product_attention
    mask = torch.rand(6, 6) > 0.4
    mask[2] = False

    def f(x, mask):
        return (
            attend(x, x, x, mask, scale=0.3),
            attend(x[0], x[0], x[0], mask),
            attend(x[:, :, :3], x, x, is_causal=True),
            attend(x, x[:, :2], x[:, :2], enable_gqa=True),
        )

    each_of(f, randn(2, 4, 6, 8), mask)


def test_norms_that_take_the_batchs_statistics():
    def f(x):
        return functional.batch_norm(x, None, None, training=True), functional.instance_norm(x)

    each_of(f, randn(2, 4, 6) + 3)


def test_large_integers():
    def f(i):
        return [torch.div(i, n, rounding_mode=x) for x in ("floor", "trunc") for n in (3, -7)]

    each_of(f, torch.arange(-9, 9) * (2**40 + 1))


def test_numbers_beside_half_floats():
    each_of(lambda x: (x * 1e5, x / 1e5), randn(9).half() / 8)


def test_numbers_beside_doubles():
    def f(x, mask):
        fills = torch.full_like(x, 0.1), x.new_full([2], 0.1), torch.full([2], 0.1, dtype=x.dtype)
        return x * 0.1, x.clamp(max=0.1), x.masked_fill(mask, 0.1), *fills

    arguments = torch.ones(2, dtype=torch.float64), torch.tensor([True, False])
    torch.testing.assert_close(compiled(f)(*arguments), f(*arguments), rtol=0, atol=0)


def test_the_ends_of_ranges():
    def f(x, special):
        near_zero = (x * 1e-9).expm1(), (x * 1e-9).log1p()
        at_ends = special.expm1(), special.log1p(), special.sign()
        return *near_zero, *at_ends, x.expm1(), x.log1p(), torch.logaddexp(x * 100, x)

    each_of(f, randn(50), torch.tensor([math.nan, math.inf, -math.inf, -1, 0]))


def test_the_rest():
    def f(x, index):
        means = [x.scatter_reduce(0, index, x, "mean", include_self=own) for own in (True, False)]
        return *means, index.sort(stable=True, descending=True), x.amin(), (x > 0) + (x < -1)

    each_of(f, randn(5, 6), torch.randint(5, (5, 6)))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: functional.avg_pool2d(x, 2, divisor_override=3), "divisor_override"),
        (lambda x: x.logcumsumexp(1), "the op aten.logcumsumexp"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(RuntimeError, match=f"UnsupportedError.*{message}"):
        compiled(function)(randn(1, 4, 4))
