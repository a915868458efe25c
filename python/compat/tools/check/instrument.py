"""The check, as an instrument round any passes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baton.driver.mlir_source import MlirSource
from baton.errors import BatonError, CompileError, InputError, ModelError, UnsupportedError
from baton.expr.module import IRModule
from baton.instrument import PassInstrument
from baton.ir.comparison import Arrays
from baton.ir.module import clone_module
from baton.runtime.inputs import conform_inputs
from baton.tools.arrays import random_arrays
from baton.tools.check.cases import Case
from baton.tools.check.faults import Fault, blame_pass
from baton.tools.check.rounding import Judge
from baton.transform import PassContext, PassInfo, Sequential
from baton.transform.passes import InferType, Pass


class MismatchError(CompileError):
    """A pass changed a program's results. `module` and `inputs` are a small case of that."""

    def __init__(self, fault: Fault, note: str) -> None:
        super().__init__(f"a pass changed the results\n{fault}{note}")
        self.module, self.inputs = IRModule.from_mlir(fault.case.module), dict(fault.case.inputs)


class PassCheckInstrument(PassInstrument):
    """Raises `MismatchError` as soon as a pass changes what `main` computes.

    The parameters that `inputs` leaves out get random values. With `output`, the small case is
    also written to that path plus `.mlir` and `.npz`.
    """

    def __init__(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        tolerance: float | None = None,
        output: str | os.PathLike[str] | None = None,
    ) -> None:
        self._given, self._tolerance, self._output = dict(inputs or {}), tolerance, output
        self._drawn: dict[str, np.ndarray] = {}
        self._running: list[tuple[Pass, Case | str | None]] = []
        self._lines: list[str] = []

    def enter_pass_ctx(self) -> None:
        self._running, self._lines = [], []

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        running = PassContext.current()._announced
        is_skipped = isinstance(running, Sequential | InferType)
        self._running.append((running, None if is_skipped else self._case(mod)))

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        # A pass that raised, and whose error was caught, left its entry behind.
        while (entry := self._running.pop())[0].info is not info:
            pass
        running, before = entry
        if before is None:
            return
        after = before if isinstance(before, str) else self._case(mod)
        if isinstance(before, str) or isinstance(after, str):
            self._lines.append(f"{info.name}: not checked, since {after}")
            return
        difference = Judge(before, self._tolerance)(_named_like(before, after))
        self._lines.append(f"{info.name}: {difference.error:.1e}")
        if difference.is_wrong:
            raise self._mismatch(running, before)

    def render(self) -> str:
        """A line for each pass, with its error relative to the largest output magnitude."""
        return "".join(f"{line}\n" for line in self._lines)

    def _case(self, mod: IRModule) -> Case | str:
        """The program as it is now, or why it cannot be run."""
        try:
            module = mod.to_mlir()
            infos = MlirSource(module).inputs
        except BatonError as error:
            return str(error)
        inputs = {}
        for info in infos:
            if info.name in self._given:
                given = self._given[info.name]
                given = given.numpy() if hasattr(given, "numpy") else given
                (inputs[info.name],) = conform_inputs({info.name: given}, [info])
            elif None in (info.shape or ()):
                raise InputError(f"the parameter {info.name!r} has open axes; give it in `inputs`")
        missing = [info for info in infos if info.name not in inputs]
        self._drawn = random_arrays(missing, {}) | self._drawn
        for info in missing:
            drawn = inputs[info.name] = self._drawn[info.name]
            if (drawn.shape, drawn.dtype) != (info.shape, info.dtype):
                del self._drawn[info.name]
                return f"the parameter {info.name!r} has another type than before"
        case = Case(module, inputs)
        try:
            case.expected  # noqa: B018
        except (ModelError, UnsupportedError) as error:
            return str(error)
        return case

    def _mismatch(self, running: Pass, case: Case) -> MismatchError:
        outer = PassContext.current()
        unwatched = PassContext(
            outer.opt_level, outer.required_pass, outer.disabled_pass, config=outer.config
        )

        def run(case: Case) -> Arrays:
            with unwatched:
                changed = running(IRModule.from_mlir(clone_module(case.module))).to_mlir()
            return _named_like(case, Case(changed, case.inputs))

        fault = blame_pass(running.info.name, run, case, self._tolerance)
        paths = fault.case.save(Path(self._output), str(fault)) if self._output else ()
        return MismatchError(fault, f"\nWrote {paths[0]} and {paths[1]}" if paths else "")


def _named_like(before: Case, after: Case) -> Arrays:
    """A pass that builds its function anew may lose the names of the outputs."""
    return dict(zip(before.expected, after.expected.values(), strict=False))
