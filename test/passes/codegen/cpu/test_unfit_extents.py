"""Open extents that an op's shape rule would refuse as numbers are an error of the run."""

import numpy as np
import pytest
from mlir import ir

import baton
from baton.errors import InputError, ModelError
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.module import entry_function
from baton.ir.sizes import Sizes
from support.operators import OPERATORS, example_case
from support.programs import assert_close, trace_specs

ALWAYS = ("nn.bias_add", "nn.layer_norm")


def traced(case, shapes):
    specs = [
        TensorSpec(tuple(shape), x.dtype) for shape, x in zip(shapes, case.inputs, strict=True)
    ]
    return trace_specs(lambda *values: case.build(iter(values)), *specs)


def is_well_typed(case, shapes):
    try:
        traced(case, shapes)
    except (ModelError, ir.MLIRError):
        return False
    return True


def off_by_one(case, position):
    """The operands' shapes, with each axis of one of them longer or shorter in turn."""
    shapes = [x.shape for x in case.inputs]
    steps = np.eye(len(shapes[position]), dtype=int)
    for step in (*steps, *-steps):
        yield [*shapes[:position], (shapes[position] + step).tolist(), *shapes[position + 1 :]]


def without_guards(case, position):
    """A model in which one operand is open, as if its size came from data. None if it cannot be."""
    shapes = [[DYNAMIC] * x.ndim if i == position else x.shape for i, x in enumerate(case.inputs)]
    if not is_well_typed(case, shapes):
        return None
    module = traced(case, shapes)
    names = [[f"n{axis}" if n == DYNAMIC else n for axis, n in enumerate(x)] for x in shapes]
    with module.context:
        Sizes(names).store(entry_function(module))
    model = baton.compile(module)
    return model if model._plans else None


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.full] * (name not in ALWAYS)) for name in OPERATORS],
)
def test_an_extent_that_does_not_fit_is_refused(name):
    case, accepted = example_case(name), []
    for position in range(len(case.inputs)):
        unfit = [x for x in off_by_one(case, position) if not is_well_typed(case, x)]
        model = without_guards(case, position) if unfit else None
        for shapes in unfit if model else ():
            arrays = map(np.resize, case.inputs, shapes)
            try:
                model.run({f"x{i}": array for i, array in enumerate(arrays)})
            except InputError:
                continue
            accepted.append(shapes)
    assert accepted == []


def test_a_sum_to_a_shape_keeps_an_open_axis():
    case = example_case("collapse_sum_to")
    assert_close(without_guards(case, 0).run({"x0": case.inputs[0]})["y0"], case.evaluate())
