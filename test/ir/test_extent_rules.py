"""Each op's formulas agree with its shape rule in C++, at other sizes than its example's."""

import numpy as np
import pytest
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect import producer
from baton.ir.dialect.types import TensorSpec, flatten, from_type, to_type
from baton.ir.extents.analysis import RULES
from baton.ir.index import substitute
from baton.ir.module import building, start_function
from baton.ir.sizes import Sizes
from support.operators import OPERATORS, example_case

TRIALS = 12


def built(case, extent_for):
    """The case's op, with these extents in place of the example's."""
    specs = [TensorSpec(tuple(map(extent_for, x.shape)), x.dtype) for x in case.inputs]
    function = start_function("f", [(f"x{i}", to_type(x)) for i, x in enumerate(specs)])
    with ir.InsertionPoint(function.entry_block):
        return producer(case.build(iter(function.arguments)))


def formulas_of(spec, sizes):
    if isinstance(spec, tuple):
        return [formulas_of(field, sizes) for field in spec]
    return tuple(sizes.values.get(f"n{extent}", extent) for extent in spec.shape)


@pytest.mark.parametrize("name", sorted(set(RULES) & set(OPERATORS) - {"sized.name"}))
def test_formulas_match_fixed_types(name):
    case, rng = example_case(name), np.random.default_rng(0)
    extents = sorted({n for x in case.inputs for n in x.shape} - {1})
    with building():
        example = built(case, int)
        for trial in range(TRIALS):
            # Some extents are tied to attributes, so each trial opens only some.
            chosen = {
                n: int(rng.integers(2, 20)) if trial else n for n in extents if rng.random() < 0.5
            }
            try:
                result = from_type(
                    built(case, lambda n, chosen=chosen: chosen.get(n, n)).result.type
                )
            except ModelError:
                continue
            sizes = Sizes([[f"n{n}" for n in chosen]])
            operands = [formulas_of(from_type(x.type), sizes) for x in example.operands]
            found = RULES[name](sizes, example, *operands)
            if found is None:
                continue
            values = {sizes.symbols[f"n{n}"]: value for n, value in chosen.items()}
            shapes = found if isinstance(result, tuple) else [found]
            for formulas, spec in zip(shapes, flatten(result), strict=True):
                for formula, extent in zip(formulas, spec.shape, strict=True):
                    assert formula is None or substitute(formula, values) == extent, chosen
