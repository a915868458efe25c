"""Replaces simulated quantization by arithmetic on integers.

Each value in a quantized region is carried as data and a scale. An op that has no rule here, or
whose operands are not all quantized, gets floats. So does a product of bytes that is deep enough
to overflow int32.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, const
from baton.expr.operators import operator_name
from baton.ir.layout import Layout
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.quantize.simulated.annotate import KEEP_SCALE, MAX_POOLS, PRODUCTS
from baton.passes.quantize.simulated.config import SIMULATED, QAnnotateKind, QConfig
from baton.passes.quantize.simulated.forward import Forward, apply, called_on, each_entry

_FLOAT = "float32"


@dataclass(frozen=True)
class _Scaled:
    """`data` holds whole numbers, perhaps still as floats. If `is_narrow`, they are clipped."""

    data: Expr
    scale: float
    dtype: str
    is_narrow: bool = False

    def cast(self, dtype: str) -> Expr:
        return self.data if dtype == self.dtype else self.data.astype(dtype)


def _scalar(expr: Expr) -> float:
    if not isinstance(expr, Constant):
        raise ModelError("the scales must be constants before they are realized; run calibrate")
    return expr.data.numpy().item()


def _exponent(ratio: float) -> int | None:
    """`n`, if the ratio is `2^n` and a shift of int32 can do that."""
    fraction, exponent = math.frexp(ratio)
    return exponent - 1 if fraction == 0.5 and abs(exponent - 1) <= 30 else None


def _is_weight(expr: Any) -> bool:
    return operator_name(expr) == SIMULATED and expr.attrs.kind == QAnnotateKind.WEIGHT


def _depth(product: Call) -> float:
    """The number of terms in each sum, which is infinite if it is not known."""
    shape = product.args[1].checked_type.spec.shape
    if product.op.name == "nn.batch_matmul":
        summed = [shape[-1 if product.attrs.transpose_b else -2]]
    else:
        extents = Layout.parse(product.attrs.get("kernel_layout", "OI")).extents(shape)
        summed = [extent for axis, extent in extents.items() if axis != "O"]
    return math.inf if min(summed) < 0 else math.prod(summed)


class _Realizer(Forward[_Scaled]):
    def __init__(self, config: QConfig) -> None:
        super().__init__()
        self._config, self._wide = config, config.dtype_activation

    def settle(self, held: _Scaled) -> Expr:
        return held.data.astype(_FLOAT) * const(held.scale, _FLOAT)

    def visit(self, call: Call, args: list[Any]) -> Any:
        name, config = call.op.schema.name, self._config
        if name == SIMULATED:
            return self._quantize(call, *args) if call.attrs.kind else args[0]
        if not args or not all(isinstance(arg, _Scaled) for arg in args):
            return None
        first = args[0]
        if name in PRODUCTS and all(arg.is_narrow for arg in args) and not self._may_wrap(call):
            operands = list(map(_Scaled.cast, args, self._factor_dtypes(call)))
            return self._product(called_on(call, operands, out_dtype=self._wide), *args)
        if name == "multiply":
            return self._product(called_on(call, [arg.cast(self._wide) for arg in args]), *args)
        if name in ("add", "concatenate"):
            return self._join(call, args)
        if name in KEEP_SCALE:
            return replace(first, data=called_on(call, [first.data]))
        if name == "clip":
            bounds = {key: call.attrs[key] / first.scale for key in ("a_min", "a_max")}
            return replace(first, data=called_on(call, [first.data], **bounds))
        if name == "annotation.cast_hint" and first.is_narrow:
            return replace(first, data=first.cast(call.attrs.dtype), dtype=call.attrs.dtype)
        if name in ("nn.avg_pool2d", "nn.global_avg_pool2d") or name in MAX_POOLS:
            dtype = config.dtype_input if name in MAX_POOLS and first.is_narrow else self._wide
            return replace(first, data=called_on(call, [first.cast(dtype)]), dtype=dtype)
        return None

    def _factor_dtypes(self, product: Call) -> list[str]:
        """Either operand of a batched product may be a weight."""
        config = self._config
        return [config.dtype_weight if _is_weight(x) else config.dtype_input for x in product.args]

    def _may_wrap(self, product: Call) -> bool:
        """With other dtypes than the usual ones, the headroom is the user's choice."""
        limits = [np.iinfo(each) for each in self._factor_dtypes(product)]
        if self._wide != "int32" or any(each.bits > 8 for each in limits):
            return False
        return _depth(product) * math.prod(each.max for each in limits) > np.iinfo(self._wide).max

    def _product(self, data: Expr, left: _Scaled, right: _Scaled) -> _Scaled:
        return _Scaled(data, float(np.float32(left.scale * right.scale)), self._wide)

    def _quantize(self, call: Call, value: Any, *scalars: Expr) -> _Scaled:
        scale, low, high = map(_scalar, scalars)
        is_narrow = call.attrs.kind != QAnnotateKind.ACTIVATION

        def clipped(data: Expr) -> Expr:
            return apply("clip", data, a_min=low, a_max=high)

        if isinstance(value, Expr):
            rounded = apply("round", value * const(1 / scale, _FLOAT))
            return _Scaled(clipped(rounded), scale, _FLOAT, is_narrow)
        bits, dtype = _exponent(scale / value.scale), self._wide
        if bits == 0:
            return _Scaled(clipped(value.data), scale, value.dtype, is_narrow)
        if bits is None:
            data = self._times(value.cast("int64"), value.scale / scale)
            return _Scaled(clipped(data).astype(dtype), scale, dtype, is_narrow)
        data = value.cast(dtype)
        if bits > 0 and self._config.round_for_shift:
            data = data + const(1 << (bits - 1), dtype)
        shift = "right_shift" if bits > 0 else "left_shift"
        return _Scaled(
            clipped(apply(shift, data, const(abs(bits), dtype))), scale, dtype, is_narrow
        )

    def _times(self, data: Expr, factor: float) -> Expr:
        shift = max(math.frexp(factor)[1], -31)
        if shift > 30:
            raise ModelError(f"two scales differ by {factor:.3g}, which int32 cannot bridge")
        multiplier = min(round(factor * 2.0 ** (31 - shift)), 2**31 - 1)
        attrs = {"multiplier": multiplier, "shift": shift}
        if self._config.rounding == "UPWARD":
            return apply("fixed_point_multiply", data, **attrs)
        return apply("sign", data) * apply("fixed_point_multiply", apply("abs", data), **attrs)

    def _join(self, call: Call, args: list[_Scaled]) -> _Scaled:
        # A float that was spread over all 32 bits has a scale at which the others would overflow.
        usable = [arg for arg in args if arg.is_narrow or arg.dtype != _FLOAT] or args
        scale = min(arg.scale for arg in usable)
        return _Scaled(called_on(call, [self._rescaled(x, scale) for x in args]), scale, self._wide)

    def _rescaled(self, value: _Scaled, scale: float) -> Expr:
        factor, dtype = value.scale / scale, self._wide
        if factor < 1:
            return apply("round", value.data * const(factor, _FLOAT)).astype(dtype)
        data = value.cast(dtype)
        if (bits := _exponent(factor)) is not None:
            return apply("left_shift", data, const(bits, dtype)) if bits else data
        return self._times(data, factor)


def realize_module(module: IRModule, config: QConfig) -> IRModule:
    return each_entry(module, lambda function: _Realizer(config).run(function))


@register_expr_pass("relay-quantize-realize")
def realize(
    module: IRModule,
    *,
    dtype_input: str = "int8",
    dtype_weight: str = "int8",
    dtype_activation: str = "int32",
    round_for_shift: bool = True,
    rounding: str = "UPWARD",
) -> IRModule:
    """Replace calibrated `simulated_quantize` by arithmetic on integers."""
    config = QConfig(
        dtype_input=dtype_input,
        dtype_weight=dtype_weight,
        dtype_activation=dtype_activation,
        round_for_shift=round_for_shift,
        rounding=rounding,
    )
    return realize_module(module, config)
