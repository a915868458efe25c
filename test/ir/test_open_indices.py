"""Formulas over sizes agree with integers, whatever they have simplified or proved."""

import itertools
import math
import operator
from random import Random

import pytest

from baton.errors import ModelError
from baton.ir.formulas import read_formulas, write_formula
from baton.ir.index import (
    Counter,
    Size,
    bounds,
    delinearize,
    greatest,
    least,
    linearize,
    open_stride_along,
    proves,
    substitute,
    typical,
)

B, S, P = Size("b", 1), Size("s", 1, hint=128), Size("p")
b, s, p = B.index, S.index, P.index
DIVISORS = [2, 3, 8, s, b * s, 4 * s, p + s, (s + 1) // 2]
EXTENTS = [5, s, b * s, p + s, (s + 1) // 2]


def draw(random, leaves, depth):
    """A formula, and a function that gives its value from those of the symbols."""
    if not depth or random.random() < 0.15:
        leaf = random.choice([*leaves, random.randint(-3, 9)])
        return leaf, lambda values: substitute(leaf, values)
    (x, f), kind = draw(random, leaves, depth - 1), random.randrange(9)
    if kind < 3:
        divide, d = random.choice([operator.floordiv, operator.mod]), random.choice(DIVISORS)
        return divide(x, d), lambda values: divide(f(values), substitute(d, values))
    y, g = draw(random, leaves, depth - 1)
    pairs = [(op, op) for op in (operator.add, operator.add, operator.sub, operator.mul)]
    symbolic, plain = [*pairs, (least, min), (greatest, max)][kind - 3]
    return symbolic(x, y), lambda values: plain(f(values), g(values))


@pytest.mark.parametrize("seed", range(4))
def test_values_ranges_and_proofs(seed):
    random = Random(seed)
    for _ in range(150):
        counters = [Counter(random.choice(EXTENTS)) for _ in range(2)]
        leaves = [b, s, p, *(each.index for each in counters), counters[0].extent]
        (x, f), (y, g) = draw(random, leaves, 3), draw(random, leaves, 1)
        is_proved = proves(x, y)
        for sizes in itertools.product((1, 3), (1, 2, 9), (0, 4)):
            values = dict(zip((B, S, P), sizes, strict=True))
            for each in counters:
                last = substitute(each.extent, values) - 1
                values[each] = random.choice([0, last, random.randint(0, last)])
            assert substitute(x, values) == f(values), x
            assert bounds(x)[0] <= f(values) <= bounds(x)[1], x
            assert not is_proved or f(values) <= g(values), (x, y)


def test_text_reads_back_as_the_same_formula():
    random = Random(0)
    for _ in range(300):
        x, f = draw(random, [b, s, p], 3)
        (again,) = read_formulas(write_formula(x), {"b": b, "s": s, "p": p})
        assert substitute(again, {B: 2, S: 7, P: 3}) == f({B: 2, S: 7, P: 3})
        assert read_formulas(write_formula(x), {"b": 2, "s": 7, "p": 3}) == (f({B: 2, S: 7, P: 3}),)


@pytest.mark.parametrize("text", ["q", "b ** 2", "b +", "__import__('os')", "1] + [2", "1.5"])
def test_other_text_is_refused(text):
    with pytest.raises(ModelError):
        read_formulas(text, {"b": b})


@pytest.mark.parametrize("shape", [(b, s, 12, 32), (b, 12, p + s, s), (b, (s + 1) // 2, s, 3)])
def test_a_reshape_and_its_inverse_cancel(shape):
    index = tuple(Counter(extent).index for extent in shape)
    assert delinearize(linearize(index, shape), shape) == index
    flat = Counter(math.prod(shape)).index
    assert linearize(delinearize(flat, shape), shape) == flat


def test_extents_have_one_form():
    assert b * s - s * b == 0 and (b * s * 384) // (b * 32) == 12 * s
    assert (b * (p + s)) // (p + s) == b and least(p + s, s) == s
    assert ((s + 1) // 2 + 1) // 2 == (s + 3) // 4 and greatest(s, p) == greatest(p, s)
    assert proves(s // 8 * 8, s) and proves(s, b * s) and not proves(s, p)


def test_strides_and_hints():
    i, j = Counter(b), Counter(s)
    assert open_stride_along(linearize((i.index, j.index, 0), (b, s, 4)), i) == 4 * s
    assert open_stride_along(i.index // s, i) is None
    assert typical(3 * s + 1) == 385
