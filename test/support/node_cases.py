"""ONNX's own node cases, and which of them are known to fail."""

import functools
import warnings
from pathlib import Path

import onnx
from onnx.backend.test.loader import load_model_tests

_FAILING = Path(__file__).parents[1] / "frontend/failing_node_cases.txt"


@functools.cache
def cases():
    with warnings.catch_warnings(action="ignore"):
        return sorted(load_model_tests(kind="node"), key=lambda case: case.name)


@functools.cache
def listed():
    """The reason for each case that is known to fail."""
    reasons = {}
    for section in _FAILING.read_text().split("\n\n"):
        heading, *lines = section.splitlines()
        names = [line for line in lines if not line.startswith("#")]
        reasons |= dict.fromkeys(names, heading.removeprefix("# "))
    return reasons


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def expected(case):
    return listed().get(case.name, "passes").partition(":")[0]
