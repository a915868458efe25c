"""The short way into a plan makes every check that the long way makes."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.runtime import Model
from support.onnx_models import parse
from support.programs import assert_close, random

TEXT = "g (float[{0}, 3] x, float[{0}, 3] y) => (z) {{ z = Sub(x, y) }}"
X, Y = random(4, 3), random(4, 3, seed=1)


@pytest.fixture(scope="module", params=["4", "n"])
def compiled(request):
    return baton.compile(parse(TEXT.format(request.param)))


@pytest.fixture
def model(compiled):
    """It has run once, and cannot compile any more."""
    model = Model(compiled._plans)
    model.run({"x": X, "y": Y})
    return model


def test_plain_arrays_are_not_looked_at_in_python(model, monkeypatch):
    monkeypatch.setattr(Model, "_prepare", None)
    first, second = model.run({"y": X, "x": Y}), model.run({"x": X, "y": Y})
    assert_close(first["z"], Y - X)
    assert_close(second["z"], X - Y)


def test_shapes_may_change_from_run_to_run():
    model = baton.compile(parse(TEXT.format("n")))
    for rows in (4, 3, 0, 4, 1, 500, 2):
        x, y = random(rows, 3), random(rows, 3, seed=1)
        assert_close(model.run({"x": x, "y": y})["z"], x - y)


def _unaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize(
    "x",
    [np.asfortranarray(X), X.repeat(2, 0)[::2], X.astype(">f4"), _unaligned(X), memoryview(X)],
    ids=["transposed", "strided", "swapped", "unaligned", "buffer"],
)
def test_other_layouts_are_converted(model, x):
    assert_close(model.run({"x": x, "y": Y})["z"], X - Y)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": X.view(np.int32), "y": Y}, "must be float32"),
        ({"x": X.reshape(3, 4), "y": Y}, "must have the shape"),
        ({"x": X[..., None], "y": Y}, "must have the shape"),
        ({"x": X[:2], "y": Y}, "must have the shape|needs"),
        ({"x": None, "y": Y}, "must have the shape"),
        ({"x": X}, "no value is given"),
        ({"x": X, "w": Y}, "no input 'w'"),
        ({"x": X, "y": Y, "w": Y}, "no input 'w'"),
        ([X, Y], "inputs go in a dict"),
    ],
)
def test_wrong_inputs_are_refused(model, inputs, message):
    with pytest.raises(InputError, match=message):
        model.run(inputs)
    assert_close(model.run({"x": X, "y": Y})["z"], X - Y)
