"""Moves the named operators to the given layouts, and lets the ops after them follow.

Convolutions (QNN's too), pools, resizes and the ops on regions of interest can be named. Other
operators need a hook, or stay as they are.
"""

import itertools

from baton.errors import OptionError
from baton.ir.dialect import Node, shape_of
from baton.ir.window import has_multiplier_axis
from baton.passes.graph.channels import is_depthwise
from baton.passes.graph.layout.call import Call
from baton.passes.graph.layout.engine import change_layouts
from baton.passes.graph.layout.rules import IMAGE_OPS
from baton.passes.graph.matching import CONVOLUTIONS
from baton.passes.host.callbacks import find_callback
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_WITH_KERNELS = (*CONVOLUTIONS, "nn.deformable_conv2d", "qnn.conv2d", "qnn.conv2d_transpose")
_DEFAULT = "default"
_KERNEL_LAYOUTS = {
    "NCW": "OIW",
    "NWC": "WIO",
    "NCHW": "OIHW",
    "NHWC": "HWIO",
    "HWNC": "HWOI",
    "NCDHW": "OIDHW",
    "NDHWC": "DHWIO",
}


def _default_kernel_layout(node: Node, data_layout: str) -> str:
    if data_layout not in _KERNEL_LAYOUTS:
        raise OptionError(f"there is no default kernel layout for {data_layout}; name one")
    layout = _KERNEL_LAYOUTS[data_layout]
    if node.name.endswith("_transpose"):
        return "IO" + layout[2:] if layout.startswith("OI") else layout
    if data_layout != "NHWC" or node.name == "nn.deformable_conv2d":
        return layout
    has_multiplier = has_multiplier_axis(node.attrs, shape_of(node.operands[1]))
    return "HWOI" if has_multiplier or is_depthwise(node) else layout


def _converted(node: Node, layouts: tuple[str, ...]) -> Call | None:
    if node.name not in _WITH_KERNELS + IMAGE_OPS:
        return None
    wanted = 2 if node.name in _WITH_KERNELS else 1
    if len(layouts) < wanted or (wanted == 2 and len(layouts) > 2):
        raise OptionError(f"{node.name} needs {wanted} layout(s), but has {list(layouts)}")
    data_layout = layouts[0]
    if data_layout == _DEFAULT:
        raise OptionError(f"the data layout of {node.name} cannot be {_DEFAULT!r}")
    if node.name in IMAGE_OPS:
        names = (name for name in ("layout", "out_layout") if name in node.schema.attributes)
        return Call.of(node, **dict.fromkeys(names, data_layout))
    is_default = layouts[1] == _DEFAULT
    kernel_layout = _default_kernel_layout(node, data_layout) if is_default else layouts[1]
    return Call.of(node, data_layout=data_layout, kernel_layout=kernel_layout)


@register_pass("relay-convert-layout")
def convert_layout(
    rewriter: Rewriter,
    *,
    desired_layouts: tuple[str, ...] = (),
    skip_layers: tuple[str, ...] = (),
    hook: str | None = None,
) -> None:
    """Store the tensors of the named operators in the given layouts.

    `desired-layouts` is a list such as `nn.conv2d:NHWC:default,nn.max_pool2d:NHWC`. `skip-layers`
    lists convolutions to leave, counted from 0. The callback `hook` is asked first, with the node
    and its layouts, and may answer with a `Call`.
    """
    entries = (entry.split(":") for entry in desired_layouts)
    desired = {name: tuple(layouts) for name, *layouts in entries}
    if not all(entry.isdecimal() for entry in skip_layers):
        raise OptionError(f"skip-layers must list numbers, but is {','.join(skip_layers)!r}")
    skipped, layers = set(map(int, skip_layers)), itertools.count()
    ask = find_callback(hook)

    def choose(node: Node) -> Call | None:
        if node.name not in desired or (node.name in _WITH_KERNELS and next(layers) in skipped):
            return None
        return ask(node, desired[node.name]) or _converted(node, desired[node.name])

    change_layouts(rewriter, choose)
