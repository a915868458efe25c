"""The flow as a whole, and the passes that it is made of."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Function
from baton.ir.module import ENTRY
from baton.passes import PASSES, format_pass
from baton.passes.quantize.simulated import partition as partitioning
from baton.passes.quantize.simulated.annotate import annotate_module
from baton.passes.quantize.simulated.config import QConfig, current_qconfig
from baton.passes.quantize.simulated.conversions import split_conversions
from baton.passes.quantize.simulated.realize import realize_module
from baton.relay import transform
from baton.relay.build_module import bind_params_by_name, with_params
from baton.relay.quantize.calibration import calibrate
from baton.transform import Pass, PassContext, PassInfo, Sequential, module_pass
from baton.transform.passes import FunctionPass

_bind_params = bind_params_by_name


def qconfig(**kwargs: Any) -> QConfig:
    """Settings for a `with`. As in Relay, unknown keys are ignored, and nothing is inherited."""
    known = {field.name for field in dataclasses.fields(QConfig)}
    return QConfig(**{key: value for key, value in kwargs.items() if key in known})


class QuantizeContext(AbstractContextManager):
    """In Relay, entering it restarts the count of layers. Here each `annotate` counts afresh."""

    def __exit__(self, *_: object) -> None:
        pass


def quantize_context() -> QuantizeContext:
    return QuantizeContext()


class _Step(FunctionPass):
    """It reads the current `qconfig` when it runs."""

    def __init__(self, name: str, change: Callable[[IRModule, QConfig], IRModule]) -> None:
        self.info = PassInfo(1, f"Quantize{name}")
        self._registered, self._change = f"relay-quantize-{name.lower()}", change

    def _transform_functions(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        return self._change(mod, current_qconfig())

    def pipeline(self, ctx: PassContext | None = None) -> str:
        options, config = {}, current_qconfig()
        for option in PASSES[self._registered].options.values():
            value = getattr(config, option.parameter)
            is_list = isinstance(value, list | tuple)
            options[option.parameter] = tuple(map(str, value)) if is_list else value
        return format_pass(self._registered, **options)


def partition() -> Pass:
    """Close each convolution's chain of ops with a cast hint and a barrier to fusion."""
    return _Step(
        "Partition", lambda mod, config: partitioning.partition(mod, dtype_input=config.dtype_input)
    )


def annotate() -> Pass:
    """Insert `simulated_quantize`, whose scales and bounds become parameters."""
    return _Step("Annotate", annotate_module)


def realize() -> Pass:
    """Replace calibrated `simulated_quantize` by arithmetic on integers."""
    return _Step("Realize", realize_module)


def prerequisite_optimize(mod: Any, params: Mapping[str, Any] | None = None) -> Any:
    """Bind the parameters and simplify, at the level of the caller's context."""
    if isinstance(mod, Function):
        return prerequisite_optimize(IRModule.from_expr(mod), params)[ENTRY]
    steps = [
        transform.SimplifyInference(),
        transform.FoldConstant(),
        transform.FoldScaleAxis(),
        transform.CanonicalizeOps(),
        transform.FoldConstant(),
    ]
    return Sequential(steps)(with_params(mod, params))


def quantize(
    mod: Any,
    params: Mapping[str, Any] | None = None,
    dataset: Iterable[Mapping[str, Any]] | None = None,
) -> Any:
    """Quantize a module, or a function, by the current `qconfig`."""
    if isinstance(mod, Function):
        return quantize(IRModule.from_expr(mod), params, dataset)[ENTRY]
    mod, config = prerequisite_optimize(mod, params), current_qconfig()
    calibration = module_pass(calibrate(dataset), opt_level=1, name="QuantizeCalibrate")
    steps = [partition(), annotate(), calibration, transform.InferType()]
    steps += [*([] if config.do_simulation else [realize()]), transform.FoldConstant()]
    with PassContext(opt_level=3):
        mod = Sequential(steps)(mod)
    if config.partition_conversions == "disabled":
        return mod
    return split_conversions(mod, must_be_integral=config.partition_conversions == "fully_integral")
