"""Checks gradients against finite differences."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.expr.nodes import Function
from baton.nd import cpu
from baton.passes.language.functions import typed_function
from baton.relay import build_module
from baton.relay.transform import gradient
from baton.testing import enabled_targets


def check_grad(
    func: Function,
    inputs: Sequence[Any] | None = None,
    test_inputs: Sequence[Any] | None = None,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    scale: float | None = None,
    mean: float = 0,
    mode: str = "higher_order",
    target_devices: Iterable[tuple[Any, Any]] | None = None,
    executor_kind: str = "debug",
) -> None:
    """Assert that `gradient` agrees with central differences of the summed output.

    Without `inputs`, they are normal about `mean`, with the spread `scale` (by default, ten times
    `eps`). `test_inputs` picks, by identity, the inputs whose gradients are checked.
    """
    forward = typed_function(func, None, "check_grad")
    backward = gradient(forward, mode=mode)
    if inputs is None:
        spread = 10 * eps if scale is None else scale
        types = forward.checked_type.arg_types
        inputs = [np.random.normal(mean, spread, x.concrete_shape).astype(x.dtype) for x in types]
    chosen = inputs if test_inputs is None else test_inputs
    tested = [i for i, each in enumerate(inputs) if any(each is other for other in chosen)]
    if not tested:
        raise InputError("check_grad needs some of `inputs` themselves as `test_inputs`")
    arrays = [np.array(each) for each in inputs]

    if target_devices is None:
        # The interpreter is the same for every target.
        target_devices = [("llvm", cpu())] if executor_kind == "debug" else enabled_targets()
    for target, device in target_devices:
        executor = build_module.create_executor(executor_kind, device=device, target=target)
        _, gradients = executor.evaluate(backward)(*arrays)
        run = executor.evaluate(forward)
        for position in tested:
            array, estimate = arrays[position], np.zeros(arrays[position].shape)
            for index in np.ndindex(array.shape):
                middle, sums = array[index], []
                for step in (eps, -eps):
                    array[index] = middle + step
                    sums.append(_seeded(run(*arrays), mode))
                array[index] = middle
                estimate[index] = np.sum(sums[0] - sums[1]) / (2 * eps)
            name = f"the gradient of %{forward.params[position].name_hint}"
            found = gradients[position].numpy().astype(float)
            np.testing.assert_allclose(found, estimate, rtol, atol, err_msg=name)


def _seeded(result: Any, mode: str) -> np.ndarray:
    """The elements whose sum is differentiated."""
    if not isinstance(result, list):
        return result.numpy().astype(float).ravel()
    fields = result if mode == "first_order" else result[:1]
    return np.concatenate([np.empty(0), *(_seeded(each, mode) for each in fields)])
