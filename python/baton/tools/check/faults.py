"""Traces a wrong result to the smallest program that shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baton.driver.options import Options
from baton.errors import BatonError
from baton.ir.comparison import Arrays
from baton.passes import format_pass
from baton.tools.check.cases import Case
from baton.tools.check.guards import run_guarded
from baton.tools.check.rounding import Judge
from baton.tools.check.shrinking import shrink
from baton.tools.stages import compile_graph

type Run = Callable[[Case], Arrays]
"""Gives a case's outputs by way of what is under suspicion."""


@dataclass(frozen=True)
class Fault:
    """A traced fault. `passes` is the pipeline that fails on `case`, or empty for the back end."""

    culprit: str
    symptom: str
    case: Case
    passes: str = ""

    def __str__(self) -> str:
        names = [op.name.removeprefix("relay.") for op in self.case.operators]
        lines = [
            f"At fault: {self.culprit}",
            f"Source nodes: {_listed(list(map(repr, self.case.source_nodes))) or 'none is named'}",
            f"Shrunk to {len(names)} op{'s' * (len(names) != 1)}: {_listed(names)}",
            f"There, {self.symptom}",
        ]
        return "\n".join(lines)


def _listed(items: Sequence[str], most: int = 12) -> str:
    return ", ".join([*items[:most], *["..."] * (len(items) > most)])


def _symptom_of(run: Run, case: Case, tolerance: float | None) -> tuple[type, str] | None:
    """The kind of failure, if there is one, and its description."""
    try:
        outputs = run(case)
    except MemoryError:
        raise
    except Exception as error:
        prefix = "" if isinstance(error, BatonError) else f"{type(error).__name__}: "
        return type(error), f"it fails: {prefix}{error}"
    difference = Judge(case, tolerance)(outputs)
    return (type(difference), str(difference)) if difference.is_wrong else None


class _Suspect:
    """Tests for one kind of failure, so that shrinking does not slide from one fault to another."""

    def __init__(self, run: Run, case: Case, tolerance: float | None) -> None:
        self.run, self.tolerance = run, tolerance
        self.kind: type | None
        self.kind, self.symptom = _symptom_of(run, case, tolerance) or (None, "")

    def fails(self, case: Case) -> bool:
        kind, symptom = _symptom_of(self.run, case, self.tolerance) or (None, "")
        if is_same := kind is not None and kind is self.kind:
            self.symptom = symptom
        return is_same


_DRIFT = "the error is within the tolerance; only with that of earlier stages is it too large"


def blame_pass(name: str, run: Run, case: Case, tolerance: float | None, text: str = "") -> Fault:
    """The fault of a pass that goes wrong on `case`, which is shrunk."""
    suspect = _Suspect(run, case, tolerance)
    case = shrink(case, suspect.fails) if suspect.kind else case
    return Fault(f"the pass {name}", suspect.symptom or _DRIFT, case, text)


def blame_kernel(case: Case, options: Options, threads: int, tolerance: float | None) -> Fault:
    """The fault of the kernels that go wrong on `case`, which has been through the graph passes."""

    def run(case: Case) -> Arrays:
        return run_guarded(compile_graph(case.module, options), case.inputs, threads)

    first = _first_wrong_step(run, case, tolerance)
    if first and (suspect := _Suspect(run, first, tolerance)).kind:
        case = first
    elif (suspect := _Suspect(run, case, tolerance)).kind:
        case = shrink(case, suspect.fails)
    else:
        return Fault("the back end", _DRIFT, case)
    culprit = _name_kernels(case, options)

    # A group can be shrunk further only by taking it apart, and fusing what is left again.
    fusing = f"relay-fuse,{format_pass('relay-merge-groups', target=options.target)}"
    loose = case.after("relay-defuse-ops")
    refusing = _Suspect(lambda case: run(case.after(fusing)), loose, tolerance)
    if len(loose.steps) > len(case.steps) and refusing.kind is suspect.kind:
        case = shrink(loose, refusing.fails).after(fusing)
        return Fault(culprit, refusing.symptom, case)
    return Fault(culprit, suspect.symptom, case)


def _first_wrong_step(run: Run, case: Case, tolerance: float | None) -> Case | None:
    """The first step whose result is wrong. This takes one compile, and a search takes several."""
    try:
        outputs = run(case.exposed)
    except Exception:
        return None  # The search meets this again, and reports it.
    judge = Judge(case.exposed, tolerance)
    for name, expected in case.exposed.expected.items():
        if judge(outputs, {name: expected}).is_wrong:
            return case.cut([int(name.partition(".")[0])])
    return None


def _name_kernels(case: Case, options: Options) -> str:
    try:
        steps = compile_graph(case.module, options).manifest.steps
    except Exception:
        return "the back end"
    kernels = dict.fromkeys(f"{step.kernel} ({step.schedule})" for step in steps)
    return f"the kernel{'s' * (len(kernels) > 1)} {_listed([*kernels])}" if kernels else "the plan"
