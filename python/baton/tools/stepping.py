"""Runs any model from one dict of arrays, as the commands do."""

from collections.abc import Callable, Mapping

import numpy as np

from baton.runtime import Model


def repeatable_run(
    model: Model, inputs: Mapping[str, np.ndarray]
) -> Callable[[], dict[str, np.ndarray]]:
    """A stateful model takes the same step each time, from the state's tensors among `inputs`."""
    given, state = model._split_off_state(inputs)
    if state is None:
        return lambda: model.run(given)
    length = state.length

    def step() -> dict[str, np.ndarray]:
        state.truncate(min(length, state.length))
        return model.run(given, state)

    return step
