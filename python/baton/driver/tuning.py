"""Counts the kernels that took a config from a tuning log."""

from collections.abc import Sequence

from baton.passes.codegen.kernels.configs import Choice


class TunedKernels:
    """A value for the setting `on_kernel`, whose text is the report."""

    def __init__(self) -> None:
        self._indices: list[list[int | None]] = []

    def __call__(self, _kernel: object, choices: Sequence[Choice]) -> None:
        if choices:
            self._indices.append([choice.index for choice in choices])

    def __str__(self) -> str:
        tuned = sum(any(index is not None for index in each) for each in self._indices)
        return (
            f"{tuned} of {len(self._indices)} tunable kernels took a tuned config "
            f"({sum(map(any, self._indices))} other than the default)"
        )
