"""Runs one region of a graph, and compiles it again when its weights have changed."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import fx

from baton.driver.compiling import compile_source
from baton.driver.pytorch.interface import Interface
from baton.driver.pytorch.openmp import Quieter
from baton.driver.pytorch.weights import Contents
from baton.driver.request import Request
from baton.frontend.onnx.in_memory import with_arrays
from baton.runtime import Model
from baton.runtime.locks import ProcessLock
from baton.runtime.weights import WeightStore

_STORE = WeightStore()
"""Dynamo makes several graphs of one module, and their plans share its packed weights."""


class Region(torch.nn.Module):
    """A compiled region. `weights` are the positions of the operands that are likely to stay fixed.

    Those are compiled in, where they can be folded and packed. One change, such as a checkpoint's,
    has them compiled in anew. A weight that changes again becomes an input, so compiling ends.
    """

    def __init__(self, body: fx.GraphModule, weights: Collection[int], request: Request) -> None:
        super().__init__()
        self._interface, self._request = Interface(body), request
        self._weights = list(weights)
        self._changes = Counter[int]()
        self._constants: dict[int, Contents] = {}
        self._model: Model | None = None
        self._lock, self._quieter = ProcessLock(), Quieter()

    def forward(self, *operands: Any) -> list[Any]:
        with self._lock:
            model, constants = self._model_for(operands), self._constants
        ports = self._interface.inputs.items()
        inputs = {x.name: x.to_array(operands[i]) for i, x in ports if i not in constants}
        outputs = self._quieter.call(model.run, inputs)
        return [port.from_array(outputs[port.name]) for port in self._interface.outputs]

    def _model_for(self, operands: Sequence[Any]) -> Model:
        changed = [i for i, known in self._constants.items() if not known.are_in(operands[i])]
        if changed or not self._model:
            self._changes.update(changed)
            self._weights = [each for each in self._weights if self._changes[each] < 2]
            # If the compile fails, the next call must not find the old model.
            self._model, self._constants = None, {}
            constants = {each: Contents(operands[each]) for each in self._weights}
            self._model, self._constants = self._compile(operands), constants
        return self._model

    def _compile(self, operands: Sequence[Any]) -> Model:
        ports = self._interface.inputs
        arrays = {i: port.to_array(operands[i]) for i, port in ports.items()}
        constants = {ports[i].name: arrays.pop(i).copy() for i in self._weights}
        hints = {ports[i].name: array.shape for i, array in arrays.items()}
        options = replace(self._request, hints=hints).to_options()
        source = with_arrays(self._interface.model, constants)
        # Dynamo compiles a graph again if this number changes.
        return compile_source(source, options, [], torch.get_num_threads(), _STORE)
