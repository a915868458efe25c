"""Tasks for Baton's own templates. Each holds a kernel in which its template was met."""

from collections.abc import Sequence
from dataclasses import replace

from baton.driver.options import Options
from baton.ir.target import Target
from baton.passes.codegen.kernels.calls import CalledKernel, operations_of
from baton.passes.codegen.kernels.configs import Choice
from baton.tools.tune.programs import Program, program_of_kernel
from baton.tuning.space import ConfigEntity, Workload
from baton.tuning.task import Task


class KernelTask(Task):
    def __init__(self, choice: Choice, program: Program, target: Target, flop: int) -> None:
        super().__init__(choice.workload[0], choice.workload[1:])
        self.config_space, self.program = choice.space, program
        self.target, self.flop, self.default_index = target, flop, 0

    def candidate(self, config: ConfigEntity) -> Program:
        return replace(self.program, configs={self.workload: config})

    def reference(self) -> Program:
        return self.candidate(self.config_space.get(self.default_index))


class Collector:
    """Gathers the tasks of the kernels that are generated, as the setting `on_kernel`."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.tasks: dict[Workload, KernelTask] = {}
        self.workloads: dict[str, list[Workload]] = {}
        """Each kernel's workloads, by the kernel's name."""

    def __call__(self, called: CalledKernel, choices: Sequence[Choice]) -> None:
        if not choices or not (program := program_of_kernel(called, self.options)):
            return
        self.workloads[called.name] = list(dict.fromkeys(each.workload for each in choices))
        flop = sum(map(operations_of, called.read().stages))
        for choice in choices:
            task = KernelTask(choice, program, self.options.target, flop)
            self.tasks.setdefault(choice.workload, task)
