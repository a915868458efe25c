"""Tells a wrong result from rounding that the program itself magnifies.

An error within the tolerance can flip a comparison or a quantized value, and a cast to a wider
float brings it under a stricter one. So the operands of such ops are shaken, by less than their
tolerance, and an output may differ as far and as often as that makes it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.ir.comparison import Arrays, Difference, Leeway, compare, errors_of, tolerance_of
from baton.ir.dialect import Node
from baton.ir.dialect.types import flatten, from_type, is_float
from baton.ir.meaning import Value, evaluate
from baton.tools.check.cases import Case
from baton.tools.check.values import meaning_of

# These ops give floats, but are not continuous.
_STEPS = (
    "ceil",
    "floor",
    "floor_divide",
    "floor_mod",
    "mod",
    "round",
    "round_even",
    "sign",
    "trunc",
    "annotation.simulated_quantize",
)
# Shaking would make these differ nearly everywhere, and so hide any fault.
_NEVER_SHAKEN = ("equal", "not_equal", "reinterpret")

# Each pattern goes both ways, so that a value near a threshold is sure to cross it.
_SHAKES = [(seed, sign) for seed in (0, 1) for sign in (1, -1)]
_MARGIN = 2


class Judge:
    """Compares outputs with a case's own. `tolerance`, if given, holds for every float."""

    def __init__(self, case: Case, tolerance: float | None) -> None:
        self._case, self._tolerance = case, tolerance

    def __call__(self, outputs: Arrays, wanted: Arrays | None = None) -> Difference:
        """By default, the case's own meaning is wanted."""
        wanted = self._case.expected if wanted is None else wanted
        plain = compare(outputs, wanted, self._tolerance)
        return compare(outputs, wanted, self._tolerance, self._leeway) if plain.is_wrong else plain

    @cached_property
    def _leeway(self) -> dict[str, Leeway]:
        case, worst = self._case, dict[str, Any]()
        for seed, sign in _SHAKES:
            shaker = _Shaker(case.inputs, self._tolerance, seed, sign)
            try:
                outputs = meaning_of(case.module, case.inputs, shaker)
            except InputError:
                continue  # An index was shaken out of range.
            if not shaker.has_shaken:
                break
            for name, expected in case.expected.items():
                errors = np.nan_to_num(errors_of(outputs[name], expected), posinf=0)
                worst[name] = np.maximum(worst.get(name, 0), errors)
        return {
            name: Leeway(_MARGIN * errors.max(initial=0), _MARGIN * np.sum(errors > limit))
            for name, errors in worst.items()
            for limit in [tolerance_of(case.expected[name].dtype, self._tolerance)]
        }


class _Shaker:
    """An `evaluate` that adds noise to the operands of the ops that magnify rounding."""

    def __init__(self, inputs: Arrays, tolerance: float | None, seed: int, sign: int) -> None:
        self._tolerance, self._sign, self._random = tolerance, sign, np.random.default_rng(seed)
        self._inputs = set(map(id, inputs.values()))
        self._constants: dict[int, Value] = {}
        self.has_shaken = False

    def __call__(self, node: Node, operands: Sequence[Value]) -> Value:
        if all(id(each) in self._constants for each in operands):
            result = evaluate(node, operands)
            self._constants[id(result)] = result
            return result
        return evaluate(node, [self._shaken(node, each) for each in operands])

    def _shaken(self, node: Node, operand: Value) -> Value:
        is_exact = id(operand) in self._inputs or id(operand) in self._constants
        if is_exact or isinstance(operand, tuple) or not is_float(operand.dtype):
            return operand
        own = tolerance_of(operand.dtype, self._tolerance)
        dtypes = [spec.dtype for spec in flatten(from_type(node.result.type))]
        jumps = node.name in _STEPS or not all(map(is_float, dtypes))
        widens = any(tolerance_of(dtype, self._tolerance) < own for dtype in dtypes)
        if not (jumps or widens) or node.name in _NEVER_SHAKEN:
            return operand

        values = np.nan_to_num(operand.astype(float), nan=0, posinf=0, neginf=0)
        # Whole numbers are masks or counts, which nothing has rounded.
        if np.array_equal(values, values.round()):
            return operand
        size = np.abs(values)
        if jumps:
            # What is near zero may be a difference of larger terms. A mask could be the maximum.
            size = size + (size > 0) * 4 * np.quantile(size[size > 0], 0.25)
        self.has_shaken = True
        noise = self._random.uniform(-own / 2, own / 2, operand.shape) * self._sign * size
        with np.errstate(all="ignore"):
            return np.asarray(operand.astype(float) + noise).astype(operand.dtype)
