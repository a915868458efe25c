"""Moves a model of float32 to half floats where that pays, and is safe.

Products and convolutions always move. The ops between them follow their operands, so that data
stays narrow. Any other op, such as `exp` or `sum`, may overflow a half, and keeps float32. Baton's
kernels compute and accumulate in float32 either way; only what they store is narrow.
"""

import numpy as np
from ml_dtypes import finfo
from mlir import ir

from baton.errors import OptionError
from baton.ir.dialect import Node, build, constant_value, dtype_of, ops, producer
from baton.ir.dialect.types import flatten, from_type
from baton.ir.module import ENTRY, update_signature
from baton.passes.graph.magnitudes import Magnitudes
from baton.passes.graph.matching import CONVOLUTIONS, fields_of, forward_literal_item, is_tensor
from baton.passes.graph.scopes import block_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.dtypes import dtype_named

_WIDE = np.dtype(np.float32)

_ALWAYS = {"nn.dense", "nn.matmul", "nn.batch_matmul", "nn.attention", *CONVOLUTIONS}
_FOLLOWING = {
    *("add", "subtract", "multiply", "divide", "negative", "abs", "maximum", "minimum", "clip"),
    *("where", "copy", "sigmoid", "tanh", "erf", "max", "min", "mean"),
    *("nn.relu", "nn.leaky_relu", "nn.prelu", "nn.gelu", "nn.bias_add", "nn.softmax"),
    *(f"nn.{kind}_norm" for kind in ("layer", "instance", "group", "rms")),
    *(f"nn.{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)),
    *(f"nn.adaptive_{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)),
    *("nn.global_max_pool2d", "nn.global_avg_pool2d", "nn.fast_softmax"),
    *("reshape", "transpose", "squeeze", "expand_dims", "nn.batch_flatten", "layout_transform"),
    *("concatenate", "stack", "split", "strided_slice", "take", "gather", "reverse", "nn.pad"),
    *("broadcast_to", "tile", "repeat", "nn.upsampling", "nn.upsampling3d", "nn.mirror_pad"),
    *("image.resize1d", "image.resize2d", "image.resize3d", "slice_like", "sliding_window"),
    *("nn.depth_to_space", "nn.space_to_depth", "nn.batch_to_space_nd", "contrib_reverse_reshape"),
    *("sized.reshape", "sized.slice", "sized.broadcast_to"),
}


def _is_wide(value: ir.Value) -> bool:
    return is_tensor(value) and dtype_of(value) == _WIDE


class _Narrowing:
    """A narrow result is cast back at once. Users that are narrow too then bypass the cast."""

    def __init__(self, rewriter: Rewriter, dtype: np.dtype) -> None:
        self.rewriter, self.dtype = rewriter, dtype
        self.narrow: dict[ir.Value, ir.Value] = {}
        self.casts: dict[tuple[ir.Value, ir.Block], ir.Value] = {}

    def visit(self, node: Node) -> None:
        if node.name == "tuple_get_item":
            whole = producer(node.operands[0], "tuple")
            if whole and any(field in self.narrow for field in whole.operands):
                forward_literal_item(self.rewriter, node)
        elif self._moves(node):
            with self.rewriter.at(node):
                operands = [self._operand(node, i, x) for i, x in enumerate(node.operands)]
                attrs = vars(node.attrs) | (
                    {"out_dtype": None} if hasattr(node.attrs, "out_dtype") else {}
                )
                self.rewriter.replace(node, self._widened(build(node.name, *operands, **attrs)))

    def _moves(self, node: Node) -> bool:
        if node.name not in _ALWAYS and node.name not in _FOLLOWING:
            return False
        fields = [field for operand in node.operands for field in fields_of(operand)]
        results = flatten(from_type(node.result.type))
        if not all(map(is_tensor, fields)) or any(spec.dtype != _WIDE for spec in results):
            return False
        wide = list(filter(_is_wide, fields))
        if node.name in _ALWAYS:
            factors = node.operands[:3]
            return all(_is_wide(x) and self._fits(x) for x in factors)
        if node.name == "multiply" and node.operands[0] == node.operands[1]:
            return False  # A square overflows from 256 on.
        if node.name in ("multiply", "divide") and not all(map(self._scales_exactly, wide)):
            return False
        computed = [value for value in wide if constant_value(value) is None]
        # A table of embeddings is where a network starts.
        follows = bool(computed) or node.name == "take"
        return follows and all(x in self.narrow for x in computed) and all(map(self._fits, wide))

    def _fits(self, value: ir.Value) -> bool:
        """Whether a constant fits the half type. A mask's -1e30 or an epsilon of 1e-12 may not."""
        if (data := constant_value(value)) is None:
            return True
        largest, limits = np.abs(data[np.isfinite(data)]).max(initial=0), finfo(self.dtype)
        return largest == 0 or float(limits.smallest_normal) <= largest <= float(limits.max)

    def _scales_exactly(self, value: ir.Value) -> bool:
        """Each factor sets the precision of its own results, so the smallest must fit too."""
        data = constant_value(value)
        return data is None or Magnitudes.of(data[np.isfinite(data)]).are_normal(self.dtype)

    def _operand(self, node: Node, position: int, value: ir.Value) -> ir.Value:
        if not is_tensor(value):
            return ops.tuple(*(self._narrowed(node, field) for field in fields_of(value)))
        if node.name == "nn.attention" and position >= 3 and _is_wide(value):
            # A mask that is only very negative must not become infinite.
            most = float(finfo(self.dtype).max)
            value = ops.where(ops.isinf(value), value, ops.clip(value, a_min=-most, a_max=most))
        return self._narrowed(node, value)

    def _narrowed(self, user: Node, value: ir.Value) -> ir.Value:
        if not _is_wide(value):
            return value
        if value in self.narrow:
            return self.narrow[value]
        key = value, block_of(user.op)
        if key not in self.casts:
            self.casts[key] = ops.cast(value, dtype=self.dtype)
        return self.casts[key]

    def _widened(self, value: ir.Value) -> ir.Value:
        if not is_tensor(value):
            items = (ops.tuple_get_item(value, index=i) for i in range(value.type.num_types))
            return ops.tuple(*map(self._widened, items))
        wide = ops.cast(value, dtype=_WIDE)
        self.narrow[wide] = value
        return wide

    def narrow_results(self, function: ir.OpView) -> None:
        *_, terminator = function.entry_block
        for position, result in enumerate(list(terminator.operands)):
            fields = [self.narrow.get(field, field) for field in fields_of(result)]
            if fields != fields_of(result):
                with self.rewriter.at(terminator):
                    narrow = fields[0] if is_tensor(result) else ops.tuple(*fields)
                self.rewriter.set_operand(terminator, position, narrow)
        update_signature(function)


@register_pass("relay-to-mixed-precision")
def to_mixed_precision(
    rewriter: Rewriter, *, dtype: str = "float16", keep_outputs: bool = True
) -> None:
    """Run products, convolutions and the ops between them on half floats.

    Inputs keep their types. So do outputs, unless `keep-outputs` is false. The casts of constants
    are left for `relay-fold-constant`.
    """
    if dtype not in ("float16", "bfloat16"):
        raise OptionError(f"mixed precision is in float16 or bfloat16, not {dtype!r}")
    narrowing = _Narrowing(rewriter, dtype_named(dtype))
    for node in rewriter.nodes():
        narrowing.visit(node)
    for function in rewriter.functions():
        if not keep_outputs and function.name.value == ENTRY:
            narrowing.narrow_results(function)
