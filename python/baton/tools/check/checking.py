"""Runs a program after each pass, and then as compiled code."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baton.driver.options import Options
from baton.errors import BackendError, DeviceError, OptionError, UnsupportedError
from baton.ir.comparison import Arrays, Difference, tolerance_of
from baton.ir.module import clone_module
from baton.passes.host.registry import pass_name
from baton.runtime.ranks import pad_like
from baton.tools.check.cases import Case
from baton.tools.check.faults import Fault, blame_kernel, blame_pass
from baton.tools.check.guards import run_guarded
from baton.tools.check.rounding import Judge
from baton.tools.check.values import meaning_of
from baton.tools.stages import COMPILED, IMPORTED, compile_graph, try_pass

# These say what cannot be done here, and not that something was done wrong.
_NO_FAULT = (BackendError, DeviceError, MemoryError, OptionError, UnsupportedError)
_FAILED = Difference("", math.inf, 0)


@dataclass(frozen=True)
class Row:
    """A stage's distance from the imported graph's meaning, and from another engine's outputs."""

    stage: str
    from_meaning: Difference
    from_peer: Difference | None = None
    is_changed: bool = True


def default_tolerance(options: Options) -> float | None:
    """None stands for that of each output's dtype."""
    is_narrowed = options.mixed_precision or options.tf32
    return tolerance_of(np.dtype("float16")) if is_narrowed else None


def check(
    original: Case,
    passes: Sequence[str],
    options: Options,
    *,
    threads: int,
    tolerance: float | None = None,
    peer: Arrays | None = None,
    show: Callable[[Row], None],
) -> Fault | None:
    """Stops at the first stage that is too far from the meaning of the original."""
    inputs, outputs, judge = original.inputs, original.expected, Judge(original, tolerance)

    def holds(stage: str, outputs: Arrays | None, is_changed: bool = True) -> bool:
        if outputs is None:
            show(Row(stage, _FAILED))
            return False
        from_peer = judge(outputs, pad_like(peer, outputs)) if peer else None
        show(row := Row(stage, judge(outputs), from_peer, is_changed))
        return not row.from_meaning.is_wrong

    holds(IMPORTED, outputs)
    current = clone_module(original.module)
    for done, text in enumerate(passes):
        try:
            if is_changed := try_pass(current, text):
                outputs = meaning_of(current, inputs)
        except _NO_FAULT:
            raise
        except Exception:
            is_right = holds(pass_name(text), None)
        else:
            is_right = holds(pass_name(text), outputs, is_changed)
        if not is_right:
            return _blame(text, original.after(",".join(passes[:done])), tolerance)

    try:
        compiled = run_guarded(compile_graph(current, options), inputs, threads)
    except _NO_FAULT:
        raise
    except Exception:
        compiled = None
    if holds(COMPILED, compiled):
        return None
    return blame_kernel(Case(current, inputs), replace(options, report=None), threads, tolerance)


def _blame(text: str, case: Case, tolerance: float | None) -> Fault:
    return blame_pass(
        pass_name(text), lambda case: case.after(text).expected, case, tolerance, text
    )
