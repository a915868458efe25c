"""Moves a 1x1 convolution in front of the upsampling before it, where it has fewer pixels.

A resize treats all channels alike, and the convolution all pixels, so they commute. Decoders often
join several scales along the channels first. Each of those gets its own slice of the weights.
"""

import math
import sys
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, build, constant_value, ops, producer, shape_of, users
from baton.ir.extents import extents_of, has_formulas
from baton.ir.index import typical
from baton.passes.graph.matching import is_one_by_one, only_user, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

# About how many multiply-adds take as long as resizing an element and adding it to the others.
_COST_OF_AN_ELEMENT = 32


def _resized(node: Node, channel: int) -> Sequence[ir.Value]:
    """The operands of which `node` is a linear function, the same for each channel, if any."""
    first = node.operands[:1]
    if node.name in ("take", "repeat"):
        is_spatial = node.attrs.axis is not None and node.attrs.axis % 4 not in (0, channel)
        keeps_axes = node.spec.rank == len(shape_of(first[0])) == 4
        return (
            first if is_spatial and keeps_axes and not getattr(node.attrs, "batch_dims", 0) else ()
        )
    if node.name == "nn.upsampling":
        return first if node.attrs.layout.find("C") == channel else ()
    if node.name == "multiply":
        factors = (1, 1, 1, 1, *shape_of(node.operands[1]))[-4:]
        return first if factors[channel] == 1 and len(shape_of(first[0])) == 4 else ()
    return node.operands if node.name == "add" else ()


class _Resize:
    """The ops that make `result` from one smaller `source`, and serve nothing else."""

    def __init__(self, result: ir.Value, channel: int) -> None:
        self.result, self._channel = result, channel
        self.source = self._find_source(result)

    def _steps(self, value: ir.Value) -> Sequence[ir.Value]:
        node = producer(value, "take", "repeat", "nn.upsampling", "multiply", "add")
        return _resized(node, self._channel) if node else ()

    def _find_source(self, result: ir.Value) -> ir.Value:
        """The earliest value that all of `result` comes from, by ops that nothing else uses."""
        source, inside, frontier = result, {users(result)[0]}, [result]
        while ready := [x for x in frontier if self._steps(x) and set(users(x)) <= inside]:
            inside.add(ready[0].owner)
            frontier = list(dict.fromkeys([*frontier, *self._steps(ready[0])]))
            frontier.remove(ready[0])
            if len(frontier) == 1 and _pixels(frontier[0], self._channel) < _pixels(
                source, self._channel
            ):
                source = frontier[0]
        return source

    def saving(self, outputs: int) -> int:
        """The multiply-adds that are saved by projecting first."""
        before, after = (_pixels(each, self._channel) for each in (self.source, self.result))
        inputs = shape_of(self.result)[self._channel]
        return outputs * (inputs * (after - before) - _COST_OF_AN_ELEMENT * after)

    def apply_to(self, projected: ir.Value) -> ir.Value:
        copies = {self.source: projected}

        def copy(value: ir.Value) -> ir.Value:
            if value not in copies:
                node, steps = Node(value.owner), self._steps(value)
                operands = (*map(copy, steps), *node.operands[len(steps) :])
                copies[value] = build(node.name, *operands, **vars(node.attrs))
            return copies[value]

        return copy(self.result)


def _pixels(value: ir.Value, channel: int) -> int:
    extents = extents_of(value) if has_formulas(value) else ()
    if len(extents) != 4:
        return sys.maxsize
    return typical(math.prod(extent for axis, extent in enumerate(extents) if axis != channel))


def _is_projection(node: Node) -> bool:
    attrs, weight = node.attrs, constant_value(node.operands[1])
    if weight is None or not weight.dtype == node.spec.dtype == np.float32:
        return False
    is_plain = attrs.data_layout in ("NCHW", "NHWC") and attrs.out_layout in ("", attrs.data_layout)
    return is_plain and weight.ndim == 4 and is_one_by_one(node)


def _project_first(node: Node) -> ir.Value | None:
    (data, weight), attrs = node.operands, node.attrs
    channel, parts = attrs.data_layout.index("C"), [data]
    joining = producer(data, "concatenate")
    fields = producer(joining.operands[0], "tuple") if joining else None
    if joining and fields and joining.attrs.axis % 4 == channel and only_user(fields.result):
        parts = list(fields.operands)
    counts = [shape_of(part)[channel] for part in parts]
    if not only_user(data) or not all(map(has_formulas, parts)) or min(counts) < 1:
        return None
    filters, axis = constant_value(weight), attrs.kernel_layout.index("I")
    assert filters is not None
    slices = np.split(filters, list(accumulate(counts))[:-1], axis)

    def project(value: ir.Value, own: np.ndarray) -> ir.Value:
        return ops.nn.conv2d(value, ops.constant(own), **vars(attrs))

    terms, rest = [], []
    for part, own in zip(parts, slices, strict=True):
        resize = _Resize(part, channel)
        if len(users(part)) == 1 and resize.saving(node.spec.shape[channel]) > 0:
            terms.append(resize.apply_to(project(resize.source, own)))
        else:
            rest.append((part, own))
    if terms and rest:
        values, owns = zip(*rest, strict=True)
        joined = ops.concatenate(ops.tuple(*values), axis=channel) if values[1:] else values[0]
        # Last, so that the others' sum is added in its epilogue.
        terms.append(project(joined, np.concatenate(owns, axis)))
    return reduce(ops.add, terms) if terms else None


@register_pass("relay-project-before-resize")
def project_before_resize(rewriter: Rewriter) -> None:
    """Apply a 1x1 convolution before the upsampling of its data, or of a part of its channels."""
    for node in filter(_is_projection, rewriter.nodes("nn.conv2d")):
        with rewriter.at(node):
            if (result := _project_first(node)) is not None:
                rewriter.replace(node, with_type(result, node.result.type))
