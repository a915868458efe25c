"""Finds where a model's own NaNs and infinities begin, since every stage may agree on them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import flatten, is_float
from baton.ir.meaning import Value, evaluate
from baton.ir.module import describe_location
from baton.tools.check.cases import Case
from baton.tools.check.values import meaning_of

type Test = Callable[[np.ndarray], Any]


def explain_special_values(case: Case) -> str | None:
    """A sentence on where the outputs' NaNs or infinities begin, or None if they are finite."""
    tests: dict[str, Test] = {"NaNs": np.isnan, "infinities": np.isinf}
    for kind, test in tests.items():
        if names := [name for name, array in case.expected.items() if _has(array, test)]:
            origin = _origin(case, test)
            return f"As imported, the output {names[0]!r} has {kind}. The first are in {origin}."
    return None


def _has(value: Value, test: Test) -> bool:
    return any(is_float(array.dtype) and test(array).any() for array in flatten(value))


def _origin(case: Case, test: Test) -> str:
    found = [f"the input {name!r}" for name, array in case.inputs.items() if _has(array, test)]

    def watch(node: Node, operands: Sequence[Value]) -> Value:
        result = evaluate(node, operands)
        if not found and _has(result, test):
            place = describe_location(node.op.location)
            found.append(f"the result of {node.name}" + f", at {place}" * bool(place))
        return result

    if not found:
        meaning_of(case.module, case.inputs, watch)
    return found[0]
