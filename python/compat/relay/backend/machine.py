"""The virtual machine's core: it walks a program's control structure, and calls native code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import Node, Spec, read_elements
from baton.ir.dialect.types import flatten, from_type
from baton.ir.interpreter import Function, Interpreter
from baton.ir.module import ENTRY, building, clone_module, functions, rename_function
from baton.ir.native import forget_ops, native
from baton.passes import run_pipeline
from baton.passes.language.outline_runs import RUN
from baton.passes.language.to_first_order import symbols_in
from baton.runtime import Model
from baton.runtime.random_keys import KEY
from baton.support.recursion import depth_first


class CompiledRun:
    """A model as a function from tensors and tuples to the tensors of its results."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._names = [info.name for info in model._wanted([KEY.name])]

    def __call__(self, arguments: Sequence[Any]) -> Iterator[np.ndarray]:
        inputs = dict(zip(self._names, flatten(tuple(arguments)), strict=True))
        return iter(self.model.run(inputs).values())


class Program:
    """`control` computes nothing. It declares a function for each of the `runs`, in their order."""

    def __init__(self, control: ir.Module, runs: Sequence[CompiledRun]) -> None:
        self.control, self.runs = control, runs
        declared = _runs_in(control)
        if len(declared) != len(runs):
            raise ModelError(f"the program needs {len(declared)} models, but has {len(runs)}")
        externals = {
            function.name.value: functools.partial(_call, run, _result_specs(function))
            for function, run in zip(declared, runs, strict=True)
        }
        self._interpreter = Interpreter(control, _without_arithmetic, externals)

    @staticmethod
    def compile(
        module: ir.Module, entries: Sequence[str], compile_run: Callable[[ir.Module], CompiledRun]
    ) -> Program:
        """Consumes a module of the dialect. `compile_run` is given modules with a `main`."""
        with module.context:
            for function in functions(module):
                _set_visibility(function, is_public=function.name.value in entries)
        run_pipeline(module, "relay-outline-runs")
        outlined = _runs_in(module)
        runs = [compile_run(_extracted(module, each)) for each in outlined]
        with module.context, ir.Location.unknown(), ir.InsertionPoint(module.body):
            for function in outlined:
                _declare(function.name.value, function.type)
                forget_ops(function.operation)
                function.erase()
        run_pipeline(module, "symbol-dce")
        # The copy has a context of its own, without the weights that are now in the models.
        return Program(clone_module(module), runs)

    @staticmethod
    def of_one_run(signature: Callable[[], ir.Type], run: CompiledRun) -> Program:
        """A program whose `main` is all native code. `signature` makes its type."""
        with building() as module:
            _declare(ENTRY, signature())
        return Program(module, [run])

    def call(self, function: str | Function, arguments: Sequence[Any]) -> Any:
        """The result, or a tuple of several. Values are the interpreter's."""
        return self._interpreter.result_of(function, arguments)


def _runs_in(module: ir.Module) -> list[func.FuncOp]:
    found = native.find_ops(module.operation, "func.func", ["func.func"])
    return [each.opview for each in found if RUN in each.attributes]


def _set_visibility(function: func.FuncOp, *, is_public: bool) -> None:
    function.attributes["sym_visibility"] = ir.StringAttr.get("private")
    if is_public:
        del function.attributes["sym_visibility"]


def _declare(name: str, type_: ir.Type) -> None:
    func.FuncOp(name, type_, visibility="private").attributes[RUN] = ir.UnitAttr.get()


def _extracted(module: ir.Module, run: func.FuncOp) -> ir.Module:
    """A module whose `main` is a copy of `run`, with the functions that it calls."""
    symbols = ir.SymbolTable(module.operation)
    with building(module.context) as extracted:
        for name in depth_first([run.name.value], lambda each: symbols_in(symbols[each])):
            copy = symbols[name].operation.clone().operation.opview
            _set_visibility(copy, is_public=name == run.name.value)
        del copy.attributes[RUN]
        rename_function(extracted.operation, copy, ENTRY)
    return extracted


def _result_specs(function: func.FuncOp) -> list[Spec]:
    return [from_type(each) for each in function.type.results]


def _call(run: CompiledRun, specs: Sequence[Spec], arguments: Sequence[Any]) -> list[Any]:
    leaves = run(arguments)

    def nest(spec: Spec) -> Any:
        return tuple(map(nest, spec)) if isinstance(spec, tuple) else next(leaves)

    return list(map(nest, specs))


def _without_arithmetic(node: Node, operands: Sequence[Any]) -> Any:
    """Only constants, and annotations of other values than tensors, stay outside the runs."""
    if node.name == "constant":
        return read_elements(node.attrs.value)
    if node.schema.family == "Annotation":
        return operands[0]
    raise UnsupportedError(f"{node.op.name} cannot be compiled for {node.operands[0].type}")
