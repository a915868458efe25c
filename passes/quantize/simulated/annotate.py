"""Inserts `simulated_quantize` wherever a value is to be rounded.

Its scale and bounds are new parameters of the function, for calibration to bind. Only float32
convolutions, dense layers and batched products start a quantized region.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from baton.errors import ModelError, OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, Var
from baton.expr.operators import operator_name
from baton.expr.types import scalar_type
from baton.expr.variables import free_vars
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.quantize.simulated.config import SIMULATED, QAnnotateKind, QConfig
from baton.passes.quantize.simulated.forward import Forward, apply, called_on, each_entry

PRODUCTS = ("nn.conv2d", "nn.conv1d", "nn.dense", "nn.batch_matmul")
MAX_POOLS = ("nn.max_pool1d", "nn.max_pool2d")
KEEP_SCALE = (
    *("nn.relu", "reshape", "transpose", "strided_slice", "nn.batch_flatten"),
    "annotation.stop_fusion",
)

_INPUT, _WEIGHT, _ACTIVATION = list(QAnnotateKind)[1:]


@dataclass(frozen=True)
class _Annotated:
    expr: Expr
    kind: QAnnotateKind


def _kind(value: Any) -> QAnnotateKind | None:
    return value.kind if isinstance(value, _Annotated) else None


class _Annotator(Forward[_Annotated]):
    def __init__(self, config: QConfig, numbers: Iterator[int]) -> None:
        super().__init__()
        self._config, self._numbers, self._has_stopped = config, numbers, False
        self._simulated: dict[tuple[Expr, QAnnotateKind], Expr] = {}

    def settle(self, held: _Annotated) -> Expr:
        return held.expr

    def share(self, held: _Annotated) -> _Annotated:
        return _Annotated(self._simulate(held, _INPUT), _INPUT)

    def visit(self, call: Call, args: list[Any]) -> _Annotated | None:
        name, kinds = call.op.name, list(map(_kind, args))
        if self._is_skipped(call):
            return None
        if name == "nn.batch_matmul":
            return _Annotated(called_on(call, self._factors(call, args)), _ACTIVATION)
        if name in PRODUCTS:
            operands = [self._as_input(args[0]), self._simulate(args[1], _WEIGHT)]
            return _Annotated(called_on(call, operands), _ACTIVATION)
        if not any(kinds):
            return None
        if name in (*KEEP_SCALE, "clip", "nn.avg_pool2d"):
            return _Annotated(called_on(call, [args[0].expr]), args[0].kind)
        if name in (*MAX_POOLS, "annotation.cast_hint"):
            return _Annotated(called_on(call, [self._as_input(args[0])]), _INPUT)
        if name == "add":
            operands = self._addends(call, *args)
        elif name == "multiply":
            operands = self._factors(call, args)
        elif name == "concatenate":
            operands = [x.expr if _kind(x) else self._simulate(x, _ACTIVATION) for x in args]
        else:
            self._has_stopped = name == "nn.global_avg_pool2d"
            return None
        return _Annotated(called_on(call, operands), _ACTIVATION)

    def _is_skipped(self, call: Call) -> bool:
        config, name = self._config, call.op.name
        enabled = config.debug_enabled_ops
        if self._has_stopped or (enabled is not None and name not in enabled):
            return True
        if name == "nn.conv2d" and next(self._numbers) in (config.skip_conv_layers or ()):
            return True
        if name == "nn.dense" and config.skip_dense_layer:
            return True
        return name in PRODUCTS and any(
            each.checked_type.dtype != "float32" for each in (call, *call.args)
        )

    def _addends(self, call: Call, left: Any, right: Any) -> list[Expr]:
        if not _kind(left):
            return [self._simulate(left, _INPUT), right.expr]
        if not _kind(right):
            return [left.expr, self._plain_side(call.args[1], right)]
        are_wide = left.kind == right.kind == _ACTIVATION
        return [left.expr, self._as_input(right) if are_wide else right.expr]

    def _factors(self, call: Call, args: list[Any]) -> list[Expr]:
        if call.op.name == "multiply" and all(map(_kind, args)):
            raise ModelError(
                "a multiply of two quantized values cannot be quantized; "
                "leave it out of debug_enabled_ops, or skip one of the layers before it"
            )
        pairs = zip(call.args, args, strict=True)
        return [self._as_input(x) if _kind(x) else self._plain_side(old, x) for old, x in pairs]

    def _plain_side(self, original: Expr, value: Expr) -> Expr:
        return self._simulate(value, _WEIGHT if self.is_constant(original) else _INPUT)

    def _as_input(self, value: Any) -> Expr:
        return value.expr if _kind(value) == _INPUT else self._simulate(value, _INPUT)

    def _simulate(self, value: Any, kind: QAnnotateKind) -> Expr:
        data: Any = self.plain(value)
        if operator_name(data) == SIMULATED and data.attrs.kind == kind:
            return data
        if (data, kind) not in self._simulated:
            names = ("dom_scale", "clip_min", "clip_max")
            scalars = (Var(name, scalar_type("float32")) for name in names)
            self._simulated[data, kind] = apply(SIMULATED, data, *scalars, kind=kind)
        return self._simulated[data, kind]


def annotate_module(module: IRModule, config: QConfig) -> IRModule:
    """`skip_conv_layers` counts the 2-D convolutions of `module`, from 0."""
    numbers = itertools.count()

    def change(function: Function) -> Function:
        new = _Annotator(config, numbers).run(function)
        return new.rebuild([*new.params, *free_vars(new), new.body])

    return each_entry(module, change)


@register_expr_pass("relay-quantize-annotate")
def annotate(
    module: IRModule,
    *,
    skip_conv_layers: tuple[str, ...] = ("0",),
    skip_dense_layer: bool = True,
    debug_enabled_ops: tuple[str, ...] = (),
) -> IRModule:
    """Insert `simulated_quantize`, whose scales and bounds become parameters.

    `debug-enabled-ops`, unless it is empty, names the only operators to annotate.
    """
    if not all(map(str.isdecimal, skip_conv_layers)):
        raise OptionError(f"skip-conv-layers must be numbers, not {','.join(skip_conv_layers)!r}")
    config = QConfig(
        skip_conv_layers=list(map(int, skip_conv_layers)),
        skip_dense_layer=skip_dense_layer,
        debug_enabled_ops=debug_enabled_ops or None,
    )
    return annotate_module(module, config)
