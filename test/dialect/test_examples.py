"""Each op's example from ODS, as it is and with one part of it made awkward."""

import itertools
import math

import numpy as np
import pytest
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect import DYNAMIC, SCHEMAS, TensorSpec, build
from baton.ir.dialect.types import flatten, from_type, to_type
from baton.ir.meaning import MEANINGS
from baton.ir.module import building, new_context, parse_module
from support.operators import OPERATORS, example_case, example_source, map_leaves

# An extent of these operands decides the rank of another tensor, so it must be known.
RANK_FROM_EXTENT = {
    **dict.fromkeys(("dyn.broadcast_to", "dyn.reshape", "gather_nd", "scatter_nd"), (1,)),
    **dict.fromkeys(("dyn.full", "dyn.squeeze", "dyn.tile"), (1,)),
    **dict.fromkeys(("dyn.ones", "dyn.zeros"), (0,)),
    "dyn.resolve_shape": (0, 1),
    "dyn.sparse_to_dense": (3,),
    "dyn.strided_slice": (1, 2, 3),
    "strided_set": (2, 3, 4),
}

EXTREMES = [0, -1, -5, 2**31, 2**63 - 1, -(2**63)]
AWKWARD_ATTRIBUTES = {
    "int": EXTREMES,
    "ints": [[], *([value] * count for value in [1, *EXTREMES] for count in (1, 2, 3, 4, 6))],
    "int_lists": [[], [[]], *([[value, value]] * 2 for value in EXTREMES)],
    "int_or_ints": [[], *EXTREMES, *([value] for value in EXTREMES)],
    "float": [0, -1, 1e300, math.inf, math.nan],
    "floats": [[], [math.nan] * 4],
    "string": ["", "N", "NCHW0c", "NCHW99999999999c", "16"],
    "bool": [False, True],
}


@pytest.fixture(scope="module")
def context():
    return new_context()


def infer(context, name, specs, attrs):
    with building(context) as module:
        values = [module.body.add_argument(to_type(x), ir.Location.current) for x in specs]
        return from_type(build(name, *values, **attrs).type)


def specs_of(case):
    return map_leaves(lambda x: TensorSpec(x.shape, x.dtype), case.operands)


def test_every_operator_has_a_summary_an_example_and_a_meaning():
    assert [name for name in OPERATORS if not SCHEMAS[name].summary] == []
    assert [name for name in OPERATORS if not SCHEMAS[name].example] == []
    assert [name for name in OPERATORS if name not in MEANINGS] == []


@pytest.mark.parametrize("name", [n for n, x in SCHEMAS.items() if "->" in x.example])
def test_example_survives_printing(context, name):
    module = parse_module(example_source(name), context)
    generic = module.operation.get_asm(print_generic_op_form=True)
    assert f'"relay.{name}"' in generic
    for text in (str(module), generic):
        assert parse_module(text, context).operation.get_asm(print_generic_op_form=True) == generic


@pytest.mark.parametrize("name", OPERATORS)
def test_rule_accepts_unknown_extents(context, name):
    case = example_case(name)
    known = infer(context, name, specs_of(case), case.attrs)
    specs = map_leaves(lambda x: TensorSpec((DYNAMIC,) * x.rank, x.dtype), specs_of(case))
    fixed = RANK_FROM_EXTENT.get(name, ())
    specs = [specs_of(case)[i] if i in fixed else spec for i, spec in enumerate(specs)]
    unknown = infer(context, name, specs, case.attrs)
    for found, wanted in zip(flatten(unknown), flatten(known), strict=True):
        assert found.dtype == wanted.dtype
        assert all(a in (b, DYNAMIC) for a, b in zip(found.shape, wanted.shape, strict=True))


def awkward_operands(spec):
    yield from [(), ((),), TensorSpec((2,), np.dtype(bool))]
    ranks = {0, 1, *(leaf.rank + step for leaf in flatten(spec) for step in (0, 1))}
    for rank, extent in itertools.product(ranks, (0, 1, DYNAMIC, 2**63 - 1)):
        yield map_leaves(lambda x, shape=(extent,) * rank: TensorSpec(shape, x.dtype), spec)


def awkward_uses(case):
    specs = specs_of(case)
    yield specs[:-1], case.attrs
    for position, spec in enumerate(specs):
        for awkward in awkward_operands(spec):
            yield (*specs[:position], awkward, *specs[position + 1 :]), case.attrs
    for key, attribute in SCHEMAS[case.name].attributes.items():
        for value in [None, *AWKWARD_ATTRIBUTES.get(attribute.kind, [])]:
            yield specs, case.attrs | {key: value}


@pytest.mark.parametrize("name", OPERATORS)
def test_awkward_use_gets_a_valid_type_or_a_diagnostic(context, name):
    for specs, attrs in awkward_uses(example_case(name)):
        with building(context) as module:
            values = [module.body.add_argument(to_type(x), ir.Location.current) for x in specs]
            try:
                type_ = build(name, *values, **attrs).type
            except ModelError as error:
                assert name in str(error)
            else:
                # An extent that had overflowed would be negative, which does not parse.
                assert ir.Type.parse(str(type_)) == type_
