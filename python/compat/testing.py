"""Helpers for users' tests, under TVM's names."""

import sys
from typing import Any

import numpy as np

from baton.nd import Device, device


def assert_allclose(actual: Any, desired: Any, rtol: float = 1e-7, atol: float = 1e-7) -> None:
    """Unlike NumPy's, it does not broadcast."""
    actual, desired = np.asarray(actual), np.asarray(desired)
    if actual.shape != desired.shape:
        raise AssertionError(f"the shape is {actual.shape}, but should be {desired.shape}")
    np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)


def enabled_targets() -> list[tuple[str, Device]]:
    """The targets whose code this machine can run, each with its device."""
    return [(name, device(name)) for name in ("llvm", "cuda") if device(name).exist]


def device_enabled(target: Any) -> bool:
    return str(target).partition(" ")[0] in dict(enabled_targets())


def parametrize_targets(*args: Any) -> Any:
    """Run a test with `target` and `dev` for each enabled target, or for each of those named."""
    import pytest

    if len(args) == 1 and callable(args[0]):
        return parametrize_targets()(args[0])
    named = [(each, device(each)) for each in args if device_enabled(each)]
    return pytest.mark.parametrize(("target", "dev"), named if args else enabled_targets())


def requires_cuda(test: Any) -> Any:
    import pytest

    return pytest.mark.skipif(not device_enabled("cuda"), reason="needs a GPU")(test)


def requires_llvm(test: Any) -> Any:
    """Baton always has LLVM, so the test always runs."""
    return test


requires_gpu = requires_cuda
uses_gpu = requires_llvm


def main() -> None:
    """Run the tests of the file that was started."""
    import pytest

    sys.exit(pytest.main(sys.argv))
