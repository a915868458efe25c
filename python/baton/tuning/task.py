"""A task: one template, with its arguments and a target."""

from collections.abc import Iterable
from typing import Any

from baton.tuning.space import Workload, as_tuples


class Task:
    """What a tuner searches. `str(target)` goes into the log."""

    def __init__(self, name: str, args: Iterable[Any]) -> None:
        self.name, self.args = name, as_tuples(tuple(args))
        self.kwargs: dict[str, Any] = {}
        self.config_space: Any = None
        self.flop: float = 0
        self.target: Any = None

    @property
    def workload(self) -> Workload:
        return (self.name, *self.args)

    def __repr__(self) -> str:
        return f"Task(func_name={self.name}, args={self.args}, target={self.target})"
