"""Symbolic indices, however they simplify, have the values that plain integers give."""

import itertools
import math
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.ir.index import Symbol, stride_along, substitute
from baton.passes.codegen.emit import bounds, delinearize, greatest, least, linearize

RANGES = ((0, 3), (0, 5), (-2, 2))
POINTS = list(itertools.product(*(range(low, high + 1) for low, high in RANGES)))
ON_INTEGERS = {least: min, greatest: max}

# A formula is the name of a variable, an integer, or a function and two formulas.
FORMULAS = st.recursive(
    st.sampled_from("ijk") | st.integers(-9, 9),
    lambda inner: (
        st.tuples(st.sampled_from([operator.add, operator.add, operator.sub]), inner, inner)
        | st.tuples(st.sampled_from([operator.mul, least, greatest]), inner, inner)
        | st.tuples(st.just(operator.mul), inner, st.sampled_from([-4, 2, 4, 6, 8, 12]))
        | st.tuples(
            st.sampled_from([operator.floordiv, operator.mod]),
            inner,
            st.sampled_from([1, 2, 3, 4, 6, 8, 12, 24, (operator.add, "j", 1)]),
        )
    ),
    max_leaves=8,
)
thorough = settings(max_examples=250, deadline=None, derandomize=True, database=None)


def evaluate(formula, variables, functions):
    if not isinstance(formula, tuple):
        return variables.get(formula, formula)
    function, *operands = formula
    return functions.get(function, function)(*(evaluate(x, variables, functions) for x in operands))


def symbolic(formula):
    """The index, its symbols, and what integers give at each point."""
    symbols = [Symbol(*limits) for limits in RANGES]
    index = evaluate(formula, {n: s.index for n, s in zip("ijk", symbols, strict=True)}, {})
    values = {p: evaluate(formula, dict(zip("ijk", p, strict=True)), ON_INTEGERS) for p in POINTS}
    return index, symbols, values


def at(index, symbols, point):
    return substitute(index, dict(zip(symbols, point, strict=True)))


@thorough
@given(FORMULAS)
def test_values_bounds_and_strides(formula):
    index, symbols, values = symbolic(formula)
    assert {point: at(index, symbols, point) for point in POINTS} == values
    low, high = bounds(index)
    assert low <= min(values.values()) and max(values.values()) <= high
    if (stride := stride_along(index, symbols[0])) is not None:
        assert all(values[i, j, k] == values[0, j, k] + i * stride for i, j, k in POINTS)


@settings(thorough, max_examples=80)
@given(FORMULAS, st.lists(st.sampled_from([1, 2, 3, 4, 6]), min_size=1, max_size=4))
def test_reshaping_keeps_the_position(formula, shape):
    size = math.prod(shape)
    position, symbols, values = symbolic((operator.mod, formula, size))
    again = linearize(delinearize(position, shape), shape)
    assert {point: at(again, symbols, point) for point in POINTS} == values


def test_a_vector_stays_contiguous_through_a_reshape():
    i, lane = Symbol(0, 11), Symbol(0, 7)
    assert (8 * i.index + lane.index) % 32 == 8 * (i.index % 4) + lane.index
    assert stride_along((8 * i.index + lane.index) // 32, lane) == 0
    assert stride_along((8 * i.index + lane.index) % 12, lane) is None


def test_a_division_is_undone():
    position = Symbol(0, 59).index
    assert linearize(delinearize(position, (3, 4, 5)), (3, 4, 5)) == position


def test_an_index_has_no_truth_value():
    with pytest.raises(TypeError, match="run time"):
        bool(Symbol(0, 1).index)
