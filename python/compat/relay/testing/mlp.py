"""A perceptron with two hidden layers, of 128 and 64 units."""

from collections.abc import Sequence
from typing import Any

from baton.expr.nodes import Function, var
from baton.expr.variables import free_vars
from baton.relay import op
from baton.relay.testing.init import create_workload
from baton.relay.testing.layers import dense_add_bias


def get_net(
    batch_size: int,
    num_classes: int = 10,
    image_shape: Sequence[int] = (1, 28, 28),
    dtype: str = "float32",
) -> Function:
    x = op.nn.batch_flatten(var("data", shape=(batch_size, *image_shape), dtype=dtype))
    x = op.nn.relu(dense_add_bias(x, units=128, name="fc1"))
    x = op.nn.relu(dense_add_bias(x, units=64, name="fc2"))
    scores = op.nn.softmax(dense_add_bias(x, units=num_classes, name="fc3"))
    return Function(free_vars(scores), scores)


def get_workload(
    batch_size: int,
    num_classes: int = 10,
    image_shape: Sequence[int] = (1, 28, 28),
    dtype: str = "float32",
) -> Any:
    """The module and its random parameters."""
    return create_workload(get_net(batch_size, num_classes, image_shape, dtype))
