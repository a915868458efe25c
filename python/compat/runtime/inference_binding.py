"""ONNX Runtime's `IOBinding`: the places that a run reads its inputs from and leaves results in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.errors import InputError
from baton.runtime.inference_values import OrtValue, array_at, check_device

if TYPE_CHECKING:
    from baton.runtime.inference import InferenceSession, NodeArg


class IOBinding:
    """Inputs are read where they lie, on each run. A result is copied to its buffer once the run
    is over, so that buffer may also be an input's."""

    def __init__(self, session: InferenceSession) -> None:
        self._input_names = _names([*session.get_inputs(), *session.get_overridable_initializers()])
        self._output_names = _names(session.get_outputs())
        self._inputs: dict[str, Any] = {}
        self._buffers: dict[str, OrtValue | None] = {}  # None where each run makes a new one
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: np.ndarray) -> None:
        self._bind_input(name, arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        check_device(device_type)
        self._bind_input(name, array_at(buffer_ptr, shape, element_type))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_output(name, ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        check_device(device_type)
        if buffer_ptr is None:
            self._bind_output(name, None)
        elif element_type is None or shape is None:
            raise InputError(
                f"the buffer for the output {name!r} needs an element type and a shape"
            )
        else:
            self._bind_output(name, OrtValue(array_at(buffer_ptr, shape, element_type)))

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        values = {name: self._results.get(name, buffer) for name, buffer in self._buffers.items()}
        if missing := [name for name, value in values.items() if value is None]:
            raise InputError(f"the output {missing[0]!r} has no value before a run")
        return [value for value in values.values() if value is not None]

    def copy_outputs_to_cpu(self) -> list[np.ndarray]:
        return [value.numpy().copy() for value in self.get_outputs()]

    def synchronize_inputs(self) -> None:
        """Nothing is ever pending in main memory."""

    def synchronize_outputs(self) -> None:
        """Nothing is ever pending: a run has finished when it returns."""

    def _bind_input(self, name: str, value: Any) -> None:
        _check_name("input", name, self._input_names)
        self._inputs[name] = value

    def _bind_output(self, name: str, buffer: OrtValue | None) -> None:
        _check_name("output", name, self._output_names)
        self._buffers[name] = buffer
        self._results.pop(name, None)

    def _run(self, session: InferenceSession, run_options: Any) -> None:
        if not self._buffers:
            raise InputError("the binding has no outputs; call `bind_output` first")
        results = session.run(list(self._buffers), self._inputs, run_options)
        for (name, buffer), result in zip(self._buffers.items(), results, strict=True):
            if buffer is None:
                self._results[name] = OrtValue(np.asarray(result))
                continue
            try:
                buffer.update_inplace(result)
            except InputError as error:
                raise InputError(f"the output {name!r} does not fit its binding: {error}") from None


def _names(tensors: Sequence[NodeArg]) -> list[str]:
    return [each.name for each in tensors]


def _check_name(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(f"the model has no {kind} {name!r}; its {kind}s are {known}")
