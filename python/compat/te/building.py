"""Compiles tensor expressions by themselves, outside any Relay program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.driver.build import build_plan
from baton.driver.contexts import read_contexts
from baton.driver.options import Options
from baton.errors import InputError, ModelError, OptionError, UnsupportedError
from baton.ir.module import building, finish_function, start_function
from baton.ir.target import Target as CompilerTarget
from baton.passes.codegen.emit.scope import inside
from baton.passes.linalg.signature import DTYPE_ATTRIBUTE
from baton.passes.linalg.tensor import IRTensor as Lowered
from baton.passes.linalg.tensor import tensor_type
from baton.runtime import Model
from baton.runtime.ndarray import NDArray
from baton.runtime.weights import WeightStore
from baton.target import Target
from baton.te.lowering import lower
from baton.te.schedule import Schedule
from baton.te.tensor import PlaceholderOp, Tensor


def _is_input(tensor: Tensor) -> bool:
    return isinstance(tensor.op, PlaceholderOp)


def to_module(tensors: Sequence[Tensor], schedule: Schedule | None, target: str) -> ir.Module:
    """One function, from the placeholders "x0", "x1"... to the other tensors, "y0", "y1"..."""
    inputs = list(filter(_is_input, tensors))
    if not (outputs := [each for each in tensors if each not in inputs]):
        raise ModelError("a template's tensors must include the result of a te.compute")
    if isinstance(schedule, Schedule) and not schedule.is_empty and not target.startswith("llvm"):
        raise UnsupportedError("a schedule runs only on a CPU")
    with building() as module:
        dtypes = [np.dtype(each.dtype) for each in inputs]
        types = [tensor_type(x.shape, dtype) for x, dtype in zip(inputs, dtypes, strict=True)]
        function = start_function("template", [(f"x{i}", each) for i, each in enumerate(types)])
        with inside(function.entry_block, isolated=True):
            lowered = map(Lowered.of, function.arguments, dtypes)
            results = lower(outputs, dict(zip(inputs, lowered, strict=True)), schedule)
        finish_function(function, [(f"y{i}", each.value) for i, each in enumerate(results)])
        _declare_signs(function, "arg_attrs", inputs)
        _declare_signs(function, "res_attrs", outputs)
    return module


def _declare_signs(function: ir.OpView, key: str, tensors: Sequence[Tensor]) -> None:
    """Linalg's integers are signless, so an unsigned argument or result names its dtype."""
    described = []
    for position, tensor in enumerate(tensors):
        entries = {each.name: each.attr for each in function.attributes[key][position]}
        if np.dtype(tensor.dtype).kind == "u":
            entries[DTYPE_ATTRIBUTE] = ir.StringAttr.get(tensor.dtype)
        described.append(ir.DictAttr.get(entries))
    function.attributes[key] = ir.ArrayAttr.get(described)


class BuiltFunction:
    """Takes an array for each of its tensors, and fills those that it computes.

    It is also a module that exports itself as `entry_name`.
    """

    def __init__(self, model: Model, tensors: Sequence[Tensor], name: str) -> None:
        self._model, self._tensors, self.entry_name = model, list(tensors), name

    def __call__(self, *arrays: Any) -> None:
        if len(arrays) != (count := len(self._tensors)):
            raise InputError(f"{self.entry_name} takes {count} arrays, not {len(arrays)}")
        given, places = list[np.ndarray](), list[np.ndarray]()
        for tensor, array in zip(self._tensors, arrays, strict=True):
            view = np.asarray(array)
            is_array = isinstance(array, NDArray | np.ndarray)
            if not is_array or (view.shape, view.dtype.name) != (tensor.shape, tensor.dtype):
                raise InputError(
                    f"{tensor.name!r} must be an array of {tensor.dtype} with the shape "
                    f"{tensor.shape}; found {type(array).__name__}, {view.dtype}, {view.shape}"
                )
            (given if _is_input(tensor) else places).append(view)
        outputs = self._model.run(dict(zip(self._model.inputs, given, strict=True)))
        for place, output in zip(places, outputs.values(), strict=True):
            place[...] = output

    def get_function(self, name: str) -> "BuiltFunction":
        if name != self.entry_name:
            raise OptionError(f"the module exports {self.entry_name!r}, not {name!r}")
        return self

    __getitem__ = get_function

    def code_for(self, symbol: str) -> Model:
        """What to store of it, as the result of a code generator."""
        if self._tensors != sorted(self._tensors, key=_is_input, reverse=True):
            raise OptionError(f"{self.entry_name} must take its inputs before its outputs")
        return self.get_function(symbol)._model


def build(
    inputs: Schedule, args: Sequence[Tensor], target: Any = None, name: str = "default_function"
) -> BuiltFunction:
    """Compile a function of the tensors `args`. The schedule is called `inputs`, as in TVM."""
    text = Target(target or Target.current() or "llvm").compiler_text
    machine = CompilerTarget.parse(text)
    options = Options(machine, opt_level=0, **read_contexts(machine))
    plan = build_plan(to_module(args, inputs, text), {}, options, WeightStore())
    return BuiltFunction(Model([plan], None), args, name)
