"""A program's inputs and outputs as a compiled model has them: flat, and by name."""

from typing import Any

import numpy as np
from mlir import ir

from baton.ir.comparison import Arrays
from baton.ir.dialect.types import from_type
from baton.ir.interpreter import Evaluate, interpret
from baton.ir.meaning import evaluate
from baton.ir.module import entry_function, input_names
from baton.runtime.inputs import flatten_named


def nested_inputs(module: ir.Module, inputs: Arrays) -> dict[str, Any]:
    def nest(name: str, spec: Any) -> Any:
        if isinstance(spec, tuple):
            return tuple(nest(f"{name}.{i}", field) for i, field in enumerate(spec))
        return inputs[name]

    entry = entry_function(module)
    named = zip(input_names(entry), entry.type.inputs, strict=True)
    return {name: nest(name, from_type(type_)) for name, type_ in named}


def meaning_of(
    module: ir.Module, inputs: Arrays, meaning: Evaluate = evaluate
) -> dict[str, np.ndarray]:
    return flatten_named(interpret(module, nested_inputs(module, inputs), meaning))
