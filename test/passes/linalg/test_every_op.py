"""Each operator's example from ODS, compiled: as it is, in other dtypes, and in other shapes."""

import itertools

import numpy as np
import pytest

from baton.ir.decompositions import DECOMPOSITIONS
from baton.ir.dialect import SCHEMAS
from baton.passes.linalg.registry import LOWERINGS
from support.operators import (
    DTYPES,
    OPERATORS,
    Case,
    Known,
    assert_cases_compile_right,
    changed,
    example_case,
    in_dtype,
    map_leaves,
    valid,
)

FAMILIES, COMPOSITE_FAMILIES = (
    sorted({SCHEMAS[name].family for name in OPERATORS if SCHEMAS[name].composite == composite})
    for composite in (False, True)
)


def examples_of(family, composite):
    schemas = (SCHEMAS[name] for name in OPERATORS)
    return [example_case(x.name) for x in schemas if (x.family, x.composite) == (family, composite)]


@pytest.fixture(scope="module")
def examples(request):
    """A composite op is made of the others, so it is varied only in the full suite."""
    is_full = request.config.getoption("--full")
    return [example_case(name) for name in OPERATORS if is_full or not SCHEMAS[name].composite]


def test_every_operator_has_a_lowering_or_a_decomposition():
    composites = {name for name, schema in SCHEMAS.items() if schema.composite}
    # One form of a convolution's weight is decomposed.
    assert set(DECOMPOSITIONS) == {*composites, "nn.conv2d"}
    assert [name for name in OPERATORS if (name in LOWERINGS) == (name in composites)] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_examples(family):
    assert_cases_compile_right(examples_of(family, composite=False))


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("family", COMPOSITE_FAMILIES)
def test_composite_examples(family):
    assert_cases_compile_right(examples_of(family, composite=True))


@pytest.mark.full
def test_half_the_examples_in_one_other_dtype(examples):
    cases = []
    for position, case in enumerate(examples[::2]):
        start = position % len(DTYPES)
        others = (in_dtype(case, x) for x in DTYPES[start:] + DTYPES[:start] if x != "float32")
        cases += itertools.islice(filter(Case.is_valid, others), 1)
    assert_cases_compile_right(cases)


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
def test_examples_in_every_dtype(examples, dtype):
    assert_cases_compile_right(valid(in_dtype(case, dtype) for case in examples))


@pytest.mark.full
def test_examples_on_constants(examples):
    assert_cases_compile_right([changed(case, Known) for case in examples], opt_level=0)


@pytest.mark.full
def test_examples_on_scalars(examples):
    scalars = (changed(case, lambda x: np.asarray(x.flat[0]) if x.size else x) for case in examples)
    assert_cases_compile_right(valid(scalars))


@pytest.mark.full
@pytest.mark.parametrize("axis", [0, -1])
def test_examples_on_empty_tensors(examples, axis):
    def emptied(x):
        return x.take([], axis) if x.ndim else x

    cases = [changed(case, emptied) for case in examples]
    cases += [
        Case(case.name, map_leaves(emptied, case.operands[0]), *case.operands[1:], **case.attrs)
        for case in examples
        if len(case.operands) > 1
    ]
    assert_cases_compile_right(valid(cases))
