"""The stored samples of Baton's formats."""

from pathlib import Path

import numpy as np

from baton.ir.dialect import Node, TensorSpec
from baton.ir.dialect.types import flatten, from_type, is_float
from baton.ir.meaning import evaluate
from baton.ir.module import functions

SAMPLES = Path(__file__).parents[1] / "formats" / "v1"


def _operand(spec, offset):
    """These values are part of the samples, so they must never change."""
    if isinstance(spec, tuple):
        return tuple(_operand(field, offset + i) for i, field in enumerate(spec))
    steps = np.arange(spec.size).reshape(spec.shape) + offset
    values = 0.5 + 0.45 * np.sin(7.0 * steps) if is_float(spec.dtype) else steps % 2
    return np.asarray(values).astype(spec.dtype)


def summarize_results(module):
    """For each function of one op, each result's type and a sum that depends on its order."""
    summaries = {}
    for function in functions(module):
        *constants, op, _ = function.entry_block
        operands = [_operand(from_type(x.type), i) for i, x in enumerate(function.arguments)]
        operands += [evaluate(Node(each), []) for each in constants]
        results = flatten(evaluate(Node(op), operands))
        summaries[function.name.value] = [
            [str(TensorSpec(x.shape, x.dtype)), _weighted_sum(x)] for x in results
        ]
    return summaries


def _weighted_sum(array):
    values = np.nan_to_num(array.astype(float).ravel(), nan=-3, posinf=5, neginf=-5)
    return float(values @ np.cos(np.arange(values.size)))
