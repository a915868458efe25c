"""Thresholds from a data set, and both of Relay's forms of `calibrate`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError, OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Function, Tuple
from baton.ir.module import ENTRY
from baton.passes.quantize.simulated.calibrate import bind_scales, collect_stats
from baton.passes.quantize.simulated.config import QConfig, current_qconfig
from baton.relay.quantize.kl_divergence import kl_divergence_scale

type Dataset = Iterable[Mapping[str, Any]]

_PERCENTILE = 0.99999


def _percentile_scale(values: np.ndarray) -> float:
    rank = int(values.size * _PERCENTILE)
    return float(np.partition(np.abs(values), rank)[rank])


def _thresholds(mod: IRModule, dataset: Dataset | None, config: QConfig) -> list[float]:
    from baton.driver import compile

    if not (batches := [] if dataset is None else list(dataset)):
        raise OptionError(f"calibrate_mode={config.calibrate_mode!r} needs a dataset with samples")
    find = kl_divergence_scale if config.calibrate_mode == "kl_divergence" else _percentile_scale
    stats, thresholds = collect_stats(mod[ENTRY]), []
    tensors = list(stats.body.fields)
    # All the values of a chunk's tensors are in memory at once.
    chunk = config.calibrate_chunk_by if config.calibrate_chunk_by > 0 else max(len(tensors), 1)
    for start in range(0, len(tensors), chunk):
        function = Function(stats.params, Tuple(tensors[start : start + chunk]))
        model = compile(mod.with_function(ENTRY, function))
        given = ({k: x for k, x in batch.items() if k in model.inputs} for batch in batches)
        for outputs in zip(*(model.run(inputs).values() for inputs in given), strict=True):
            values = np.concatenate(outputs, axis=None)
            if not np.isfinite(values).all():
                raise InputError("the dataset leads to NaN or an infinity, which has no scale")
            thresholds.append(find(values) if values.size else 0.0)
    return thresholds


def calibrate(
    dataset: Any = None,
    mod: IRModule | None = None,
    ctx: Any = None,
    weight_scales: str = "power2",
    scales: Sequence[float] | None = None,
    *,
    graph: Function | None = None,
) -> Any:
    """Bind the scales of an annotated program.

    Given a dataset or nothing, this makes a function for `module_pass`. Given a Function, as in
    2019, it returns one, and `scales` has a threshold for each result of `collect_stats`.
    """
    if (graph := dataset if isinstance(dataset, Function) else graph) is not None:
        config = dataclasses.replace(current_qconfig(), weight_scale=weight_scales)
        return bind_scales(graph, config, None if scales is None else list(map(float, scales)))

    def calibrate_module(module: IRModule, _ctx: Any = None) -> IRModule:
        config = current_qconfig()
        is_global = config.calibrate_mode == "global_scale"
        thresholds = None if is_global else _thresholds(module, dataset, config)
        return module.with_function(ENTRY, bind_scales(module[ENTRY], config, thresholds))

    return calibrate_module
