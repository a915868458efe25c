"""Merges an `nn.pad` into the padding of the convolution or pool that reads it.

The pad must add, to spatial axes only, the constant that the reader's own padding stands for. For a
maximum pool that is the dtype's lowest value. As in Relay, the lowest finite float counts too, so a
window that holds nothing larger may then give `-inf`.
"""

from typing import Any

import ml_dtypes
import numpy as np

from baton.ir.dialect import Node, build, constant_value, producer
from baton.ir.dialect.types import is_float
from baton.ir.layout import Layout, spatial_axes
from baton.ir.meaning.elementwise import convert
from baton.passes.graph.matching import scalar_of, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_READERS = (
    *(f"nn.{kind}{rank}d" for kind in ("conv", "avg_pool", "max_pool") for rank in "123"),
    "qnn.conv2d",
)


def _pads_as_reader(pad: Node, reader: Node) -> bool:
    given, dtype = constant_value(pad.operands[1]), pad.spec.dtype
    if pad.attrs.pad_mode != "constant" or given is None:
        return False
    fill = convert(given, dtype).item()
    if reader.name == "qnn.conv2d":
        return fill == scalar_of(reader.operands[2])
    if "max_pool" in reader.name:
        return fill <= (
            float(ml_dtypes.finfo(dtype).min) if is_float(dtype) else np.iinfo(dtype).min
        )
    return fill == 0


def _merged_attributes(pad: Node, reader: Node) -> dict[str, Any] | None:
    attrs = vars(reader.attrs)
    layout = Layout.parse(attrs.get("data_layout") or attrs["layout"])
    space = spatial_axes(len(attrs["strides"]))
    widths = dict(zip(layout.letters, pad.attrs.pad_width, strict=True))
    padded = {letter for letter, pair in widths.items() if any(pair)}
    if not padded <= set(space) - set(layout.blocks) or min(map(min, widths.values())) < 0:
        return None
    added = [widths[axis][side] for side in (0, 1) for axis in space]
    merged = attrs | {"padding": np.add(attrs["padding"], added)}
    if "count_include_pad" not in attrs:
        return merged
    # A mean cannot count one part of its padding and not the other.
    can_count_all = attrs["count_include_pad"] or not any(attrs["padding"])
    return merged | {"count_include_pad": True} if can_count_all else None


def _fold(rewriter: Rewriter, reader: Node) -> Node | None:
    """The reader that takes this one's place, if there is a pad to merge."""
    data, *others = reader.operands
    pad = producer(data, "nn.pad")
    if not pad or not _pads_as_reader(pad, reader):
        return None
    if not (attrs := _merged_attributes(pad, reader)):
        return None
    with rewriter.at(reader, pad):
        merged = build(reader.name, pad.operands[0], *others, **attrs)
        rewriter.replace(reader, with_type(merged, reader.result.type))
    return producer(merged)


@register_pass("relay-fold-explicit-padding")
def fold_explicit_padding(rewriter: Rewriter) -> None:
    """Merge each constant pad into the padding of the convolution or pool after it."""
    for node in rewriter.nodes(*_READERS):
        pending: Node | None = node
        while pending:
            pending = _fold(rewriter, pending)
