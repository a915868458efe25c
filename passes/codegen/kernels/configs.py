"""The one way in which a template gets its config: from a log, a callback or its cost model."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, is_dataclass, replace
from typing import Any

from baton.ir.index import typical
from baton.ir.target import Target
from baton.passes.codegen.kernels.calls import CalledKernel
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic
from baton.passes.host.callbacks import find_callback
from baton.tuning.history import REVISION, machine_of, open_log
from baton.tuning.knobs import value_of
from baton.tuning.space import ConfigSpace, Workload


@dataclass(frozen=True)
class Tunable:
    """A template's tuning problem.

    `problem` identifies the work, whatever is fused to it. `knobs` has the other values that each
    field of the config may take, and any mix of them must give the right answer. The knobs in
    `counts` also accept any other positive number that a log may hold.
    """

    name: str
    problem: Sequence[Any]
    knobs: Mapping[str, Sequence[Any]]
    counts: Sequence[str] = ()


@dataclass(frozen=True)
class Choice:
    """The config that a template took for a workload.

    Point 0 of `space` is the cost model's config. `index` is the tuned point, if there is one.
    """

    workload: Workload
    space: ConfigSpace
    index: int | None


def describe_choices(kernels: Sequence[Sequence[Choice]]) -> str:
    """Says how many of these kernels, each given by its choices, took a tuned config."""
    indices = [[choice.index for choice in choices] for choices in kernels if choices]
    tuned = sum(any(index is not None for index in each) for each in indices)
    return (
        f"{tuned} of {len(indices)} tunable kernels took a tuned config "
        f"({sum(map(any, indices))} other than the default)"
    )


class ConfigChooser:
    """Gives the templates of one run of a pass their configs. The arguments are its options."""

    def __init__(
        self, target: Target, tuning_log: str | None, configs: str | None, on_kernel: str | None
    ) -> None:
        self._target, self._is_tuning = target, bool(tuning_log or configs or on_kernel)
        self._log = open_log(tuning_log, target)
        self._configs, self._on_kernel = find_callback(configs), find_callback(on_kernel)
        self._choices: list[Choice] = []

    def choose(self, default: Any, describe: Callable[[], Tunable]) -> Any:
        """The tuned config, or else `default`, which is a frozen dataclass."""
        if not self._is_tuning:
            return default
        tunable, space = describe(), ConfigSpace()
        space.code_hash = REVISION
        options = {
            field: list(dict.fromkeys([getattr(default, field), *values]))
            for field, values in tunable.knobs.items()
        }
        workload, index = self._workload(tunable), None
        given = self._given(workload)
        for field in tunable.counts:
            count = value_of(given[field]) if given and field in given else None
            if isinstance(count, int) and count > 0 and count not in options[field]:
                options[field].append(count)
        for field, values in options.items():
            space.define_knob(field, map(_plain, values))
        if len(space) == 1:
            return default

        if given and (index := space.find(given)) is None:
            warnings.warn(f"skipped a config for an older template of {workload[0]}", stacklevel=2)
        self._choices.append(Choice(workload, space, index))
        picks = zip(options.items(), space.point2knob(index or 0), strict=True)
        return replace(default, **{field: values[pick] for (field, values), pick in picks})

    def has_config(self, describe: Callable[[], Tunable]) -> bool:
        return self._is_tuning and self._given(self._workload(describe())) is not None

    def _workload(self, tunable: Tunable) -> Workload:
        name = f"{tunable.name}.{_SUFFIXES[self._target.kind]}"
        return (name, machine_of(self._target), *tunable.problem)

    def _given(self, workload: Workload) -> ConfigSpace | None:
        given = (self._log and self._log(workload)) or self._configs(workload)
        return given if given and not given.is_fallback else None

    def announce(self, called: CalledKernel) -> None:
        """Shows `on_kernel` a kernel that still has its body, and the choices made for it."""
        choices, self._choices = self._choices, []
        self._on_kernel(called, choices)


_SUFFIXES = {"llvm": "cpu", "cuda": "cuda"}


def _plain(value: Any) -> Any:
    return astuple(value) if is_dataclass(value) and not isinstance(value, type) else value


def describe_stage(stage: Generic, extents: Sequence[Any]) -> tuple[Any, ...]:
    """What identifies a stage in a tuning log.

    That is its operands, which of them are constant, the `extents` of the part of its result, and
    its inner loops. An open extent counts as its hint, so a config that was tuned at that size
    serves for it.
    """
    arrays = [read.array for read in stage.reads]
    return (
        *(("TENSOR", tuple(map(typical, array.shape)), array.dtype.name) for array in arrays),
        tuple(through_moves(read).array.is_constant for read in stage.reads),
        tuple(map(typical, extents)),
        tuple(map(typical, stage.extents)),
    )


def product_name(product: Product) -> str:
    if len(product.depths) > 1:
        return f"conv{len(product.depths) - 1}d_direct"
    is_batched = any(product.stage.shape[axis] != 1 for axis in product.batch)
    return "batch_matmul" if is_batched else "dense"
