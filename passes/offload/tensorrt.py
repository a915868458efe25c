"""What TensorRT could run. This back end only partitions: it has no engine builder."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from baton.errors import UnsupportedError
from baton.expr.nodes import Call, Constant, Expr, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from baton.expr.types import TensorType, Type, walk_type
from baton.ir.dialect import DYNAMIC, SCHEMAS, TensorSpec
from baton.ir.patterns import is_op, is_tuple, is_tuple_get_item
from baton.offload.backend import Backend
from baton.offload.region import Region
from baton.offload.registry import extend_backend

_CONVOLUTIONS = [f"nn.conv{rank}d{kind}" for rank in "123" for kind in ("", "_transpose")]
_REDUCTIONS = ["sum", "prod", "max", "min", "mean"]
_COMPUTE_INTENSIVE = {*_CONVOLUTIONS, *_REDUCTIONS, "nn.dense", "nn.batch_matmul"}


@extend_backend
class TensorRt(Backend):
    name = "tensorrt"
    device = "cuda"
    has_implicit_batch = True  # so TensorRT cannot see the first axis
    needs_intensive_work = False  # whether a region must have a product, convolution or reduction

    def is_installed(self) -> bool:
        return False

    def patterns(self) -> Sequence[tuple[Any, ...]]:
        """Each operator is a composite, together with the tuple that it takes or gives."""
        normalized = is_op("nn.batch_norm")(None)
        special = {
            "nn.batch_norm": is_tuple_get_item(normalized.where(self._can_run), 0),
            "concatenate": is_op("concatenate")(is_tuple(None)).where(self._can_run),
        }
        return [
            (f"tensorrt.{name}", special.get(name) or is_op(name)(None).where(self._can_run))
            for name in _RULES | _BATCH_RULES
        ]

    def keeps(self, function: Any) -> bool:
        return self.is_valid(function.params, function.body)

    def is_valid(self, params: Sequence[Var], body: Expr) -> bool:
        """Whether a region meets the conditions that the two options ask for."""
        if self.has_implicit_batch:
            types = (each.type_annotation or each.checked_type for each in params)
            shapes = [spec.shape for type_ in types for spec in _specs(type_)]
            if () in shapes or len({shape[0] for shape in shapes} - {DYNAMIC}) > 1:
                return False
        if self.needs_intensive_work:
            return not _COMPUTE_INTENSIVE.isdisjoint(map(operator_name, post_order(body)))
        return True

    def _can_run(self, call: Call) -> bool:
        """TensorRT takes floats, and no unknown extent but the batch."""
        specs = [spec for each in (call, *call.args) for spec in _specs(each.checked_type)]
        are_floats = all(spec.dtype.name in ("float32", "float16") for spec in specs)
        are_known = all(DYNAMIC not in spec.shape[1:] for spec in specs)
        rules = [_RULES, _BATCH_RULES] if self.has_implicit_batch else [_RULES]
        return are_floats and are_known and all(x.get(call.op.name, _always)(call) for x in rules)

    def compile(self, region: Region) -> NoReturn:
        raise UnsupportedError(
            "Baton partitions for TensorRT, but does not build its engines. Compile the module "
            "as it was before, or take the region back with InlineCompilerFunctionsBoundTo"
        )


def _specs(type_: Type) -> Iterator[TensorSpec]:
    return (part.spec for part in walk_type(type_) if isinstance(part, TensorType))


def _shape(expr: Expr) -> tuple[int, ...]:
    return next(_specs(expr.checked_type)).shape


def _spares_batch(call: Call, *axes: int) -> bool:
    rank = len(_shape(call.args[0]))
    return all(a not in (0, -rank) for a in axes)


def _is_channels_first(call: Call) -> bool:
    attrs = call.attrs
    layouts = (attrs.get(key) for key in ("layout", "data_layout", "out_layout"))
    return all(each in ("NCW", "NCHW", "NCDHW") for each in layouts if each)


def _convolution(call: Call) -> bool:
    usual = SCHEMAS[call.op.name].attributes["kernel_layout"].default
    has_usual_kernel = call.attrs.kernel_layout == usual
    return _is_channels_first(call) and has_usual_kernel and isinstance(call.args[1], Constant)


def _pool(call: Call) -> bool:
    return _is_channels_first(call) and set(call.attrs.get("dilation", ())) <= {1}


def _reduction(call: Call) -> bool:
    axes, rank = call.attrs.axis, len(_shape(call.args[0]))
    return _spares_batch(call, *(range(rank) if axes is None else axes))


def _along_axis(call: Call) -> bool:
    return _spares_batch(call, call.attrs.axis)


def _keeps_batch(call: Call) -> bool:
    return _shape(call.args[0])[:1] == _shape(call)[:1]


def _transpose(call: Call) -> bool:
    axes = call.attrs.axes or range(len(_shape(call)))[::-1]
    return _spares_batch(call, *axes[1:])


def _zero_padding(call: Call) -> bool:
    value, widths = call.args[1], call.attrs.pad_width
    is_zero = isinstance(value, Constant) and not value.data.numpy().any()
    is_spatial = len(widths) == 4 and not any((*widths[0], *widths[1]))
    return is_zero and is_spatial and call.attrs.pad_mode == "constant"


def _always(call: Call) -> bool:
    return True


_ELEMENTWISE = """abs add atan ceil clip cos divide erf exp floor log maximum minimum multiply
    negative nn.bias_add nn.leaky_relu nn.relu power sigmoid sin sqrt subtract tanh""".split()  # noqa: SIM905
_POOLS = [f"nn.{kind}_pool{rank}d" for kind in ("max", "avg") for rank in "23"]

_RULES: dict[str, Callable[[Call], bool]] = {
    **dict.fromkeys(_CONVOLUTIONS, _convolution),
    **dict.fromkeys(["nn.dense", "nn.batch_matmul", *_ELEMENTWISE], _always),
    **dict.fromkeys([*_POOLS, "nn.global_max_pool2d", "nn.global_avg_pool2d"], _pool),
    **dict.fromkeys(_REDUCTIONS, lambda call: not call.attrs.exclude),
    "nn.pad": _zero_padding,
}

# The further conditions under an implicit batch.
_BATCH_RULES: dict[str, Callable[[Call], bool]] = {
    **dict.fromkeys(_REDUCTIONS, _reduction),
    **dict.fromkeys(["nn.softmax", "nn.batch_norm", "nn.layer_norm"], _along_axis),
    **dict.fromkeys(["concatenate", "split"], _along_axis),
    **dict.fromkeys(["reshape", "squeeze", "expand_dims", "nn.batch_flatten"], _keeps_batch),
    "strided_slice": _keeps_batch,
    "transpose": _transpose,
}
