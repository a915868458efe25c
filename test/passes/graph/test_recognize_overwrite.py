"""`x[:, :, :] = y`, as PyTorch exports it, needs no scatter. Its near misses keep theirs."""

import pytest

from baton.ir.interpreter import interpret
from baton.passes import run_pipeline
from support.onnx_models import assert_all_close, import_for, op_names, parse, run_onnxruntime
from support.open_models import import_open
from support.programs import random

ASSIGNMENT = """
g (float[n,1,n] x) => (y)
<int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{-1}}, int64[3] column = {{-1, 1, 1}}> {{
    shape = Shape(x)
    rows = Gather(shape, zero)
    up = Range(zero, rows, one)
    down = Sub(zero, up)
    tall = Reshape(up, column)
    length = Gather(shape, last)
    columns = Squeeze(length)
    wide = Range(zero, columns, one)
    i = Expand({0}, shape)
    j = Expand(zero, shape)
    k = Expand({1}, shape)
    a = Unsqueeze(i, last)
    b = Unsqueeze(j, last)
    c = Unsqueeze(k, last)
    indices = Concat<axis = -1>(a, b, c)
    updates = Exp(x)
    y = ScatterND<reduction = "{2}">(x, indices, updates)
}}"""


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    ("blanks", "is_overwrite"),
    [
        (("tall", "wide", "none"), True),
        (("wide", "tall", "none"), False),
        (("tall", "down", "none"), False),
        (("tall", "wide", "add"), False),
    ],
)
def test_only_a_scatter_to_all_positions_in_order_goes(blanks, is_overwrite, is_open):
    model, inputs = parse(ASSIGNMENT.format(*blanks)), {"x": random(3, 1, 3)}
    module = import_open(model) if is_open else import_for(model, inputs)
    run_pipeline(module, "relay-fold-constant,relay-simplify-expr,relay-recognize-overwrite")
    assert ("scatter_nd" not in op_names(module)) == is_overwrite
    assert_all_close(interpret(module, inputs).values(), run_onnxruntime(model, inputs))
