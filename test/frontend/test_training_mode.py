"""Each opset has its own way to say that a node is in training mode."""

import numpy as np
import pytest

from support.onnx_models import one_node, run_compiled, run_interpreted
from support.programs import assert_close, random

X = random(4, 3, 5) * 3 + 5


def batch_norm(x=X, shape=(3,), read=1, **options):
    """With neutral constants. Only the first `read` outputs are the model's."""
    vectors = [np.full(shape, value, np.float32) for value in (1, 0, 0, 1)]
    model, inputs = one_node("BatchNormalization", [x], vectors, epsilon=0.0, **options)
    del model.graph.output[read:]
    return run_interpreted(model, inputs)


def standardized(axes):
    return (X - X.mean(axes, keepdims=True)) / X.std(axes, keepdims=True)


@pytest.mark.parametrize(
    ("options", "is_training"),
    [
        ({"opset": 6}, True),
        ({"opset": 6, "is_test": 1}, False),
        ({"opset": 7, "outputs": 5}, True),
        ({"opset": 13, "outputs": 5}, True),
        ({"opset": 13}, False),
        ({"opset": 15, "outputs": 3, "training_mode": 1}, True),
        ({"opset": 15}, False),
    ],
    ids=str,
)
def test_batch_norm(options, is_training):
    assert_close(batch_norm(**options)[0], standardized((0, 2)) if is_training else X)


def test_statistics_for_each_position():
    y, mean = batch_norm(shape=(3, 5), read=2, opset=7, outputs=5, spatial=0, momentum=0.75)
    assert_close(y, standardized(0))
    assert_close(mean, X.mean(0) / 4)


def test_statistics_keep_their_own_dtype():
    x = X.astype(np.float16)
    y, mean = batch_norm(x, read=2, opset=15, outputs=3, training_mode=1, momentum=0.0)
    assert y.dtype == np.float16
    assert_close(mean, x.mean((0, 2), np.float32))


def test_an_old_dropout_is_in_training_mode_unless_it_says_otherwise():
    assert_close(run_interpreted(*one_node("Dropout", [X], opset=6, is_test=1))[0], X)
    assert set((run_compiled(*one_node("Dropout", [X], opset=6))[0] / X).flat) == {0, 2}
