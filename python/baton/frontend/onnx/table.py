"""The table of converters, by op and opset.

A converter is `f(node, *inputs)`, and returns the op's result or a tuple of its results. An
omitted input is None. Many attributes became inputs in a later opset, so a parameter that is
named after one of the node's attributes gets that attribute as a constant.
"""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from baton.frontend.onnx.graph import Node


@dataclass(frozen=True)
class Converter:
    function: Callable[..., Any]
    since: int = 1
    """The first opset that it serves."""
    static: Collection[str] = ()
    """The parameters whose values decide a shape or an attribute."""
    choices: Mapping[str, Collection[Any]] = field(default_factory=dict)
    """For some attributes, the only values that it handles."""
    widen: bool = False
    """Whether it gets 16-bit floats as float32, so that its steps are not rounded one by one."""
    is_random: bool = False
    """Whether it always draws random numbers, so that the model needs a key as an input."""
    one_rank_in_loops: Collection[str] = ()
    """The parameters that it stores, which need one rank in a loop that is not unrolled."""
    note: str = ""
    """What it leaves out, for the coverage page."""

    @functools.cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)[1:]

    @property
    def static_positions(self) -> list[int]:
        return [self.parameters.index(name) for name in self.static]


CONVERTERS: dict[str, list[Converter]] = {}
"""For each op, the newest first."""

STATIC_INPUTS_OF_FUNCTIONS: dict[str, tuple[int, ...]] = {
    "BlackmanWindow": (0,),
    "CenterCropPad": (1,),
    "HammingWindow": (0,),
    "HannWindow": (0,),
    "Unpack": (1,),
}
"""As `Converter.static`, by position, for ops that expand to the body that ONNX defines."""


WIDENED_FUNCTIONS = {
    *("CausalConvWithState", "GeGLU", "LogCumSumExp", "Shrink", "SoftmaxCrossEntropyLoss"),
    *("SwiGLU", "Swish", "ThresholdedRelu"),
}
"""As `Converter.widen`, for those ops. The others only move data, or state their own precision."""


def converter[F: Callable[..., Any]](*ops: str, **options: Any) -> Callable[[F], F]:
    """Register a converter for these ops. The options are the fields of `Converter`."""

    def register(function: F) -> F:
        for op in ops:
            versions = CONVERTERS.setdefault(op, [])
            versions.append(Converter(function, **options))
            versions.sort(key=lambda each: -each.since)
        return function

    return register


def find_converter(node: Node) -> Converter | None:
    if not node.schema:
        return None
    return next((each for each in CONVERTERS.get(node.op, ()) if each.since <= node.version), None)
