"""A function's sizes, and what its guards teach about them."""

import itertools

import pytest

from baton.errors import InputError
from baton.ir.index import least, proves, substitute
from baton.ir.module import building
from baton.ir.sizes import joint_extent, name_axes


@pytest.fixture
def sizes():
    found = name_axes([["n", "past"], ["n", "seq"], ["total"]], "abc")
    found.may_guard = True
    with building():
        yield found


def test_an_equality_removes_a_size(sizes):
    past, seq, total = sizes.read(["past", "seq", "total"])
    assert sizes.require_equal(past + seq, total)
    assert sizes.simplify(total) == past + seq
    assert sizes.bind([(1, 0), (2, 3), (3,)])["past"] == 0
    with pytest.raises(InputError, match="needs"):
        sizes.bind([(1, 0), (2, 3), (4,)])


def test_a_guard_narrows_a_range(sizes):
    [seq] = sizes.read(["seq"])
    clamped = least(seq, 512)
    assert sizes.simplify(clamped) != seq
    assert sizes.require_equal(seq, clamped)
    assert proves(seq, 512)
    assert sizes.simplify(clamped) == seq


def test_no_guard_is_false_or_made_where_none_may_be(sizes):
    past, seq = sizes.read(["past", "seq"])
    assert not sizes.require_equal(seq, seq + 1)
    sizes.may_guard = False
    assert not sizes.require_equal(seq, past)
    assert not sizes.guards


def test_only_namesakes_are_equated(sizes):
    n, other, past, seq = sizes.read(["n", "n__2", "past", "seq"])
    assert not sizes.are_equal(n, other)
    sizes.equate_namesakes(other * seq, n * past)
    assert sizes.are_equal(n, other)
    assert not sizes.are_equal(past, seq)


def test_a_broadcast_of_unrelated_axes_assumes_nothing(sizes):
    past, seq = sizes.read(["past", "seq"])
    joint = sizes.broadcast(past, seq)
    assert sizes.broadcast(joint, seq) == joint_extent(past, joint) == joint
    assert not sizes.guards
    for a, b in itertools.product(range(4), repeat=2):
        if a == b or 1 in (a, b):
            values = {sizes.symbols["past"]: a, sizes.symbols["seq"]: b}
            assert substitute(joint, values) == (b if a == 1 else a)
