"""Attention."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.registry import meaning, widened


@meaning("nn.attention")
def attention(
    node: Node, query: np.ndarray, key: np.ndarray, value: np.ndarray, *masks: np.ndarray
) -> np.ndarray:
    scores = widened(query) @ widened(key).mT * node.attrs.scale
    if (cap := node.attrs.softcap) > 0:
        scores = np.tanh(scores / cap) * cap
    for mask in masks:
        is_choice = mask.dtype == bool
        scores = np.where(mask, scores, node.attrs.fill) if is_choice else scores + widened(mask)
    powers = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
    weights = powers / powers.sum(-1, keepdims=True)
    if node.attrs.zero_nans:
        weights = np.where(np.isnan(weights), 0, weights)
    return weights @ widened(value)
