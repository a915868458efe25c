"""The functions and error messages of the module that is being generated."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import func

from baton.ir.module import rename_function
from baton.ir.native import native
from baton.passes.codegen.emit.scope import inside

GENERATED = "baton.generated"
"""Marks the functions that a back end has emitted."""

PART_OF = "baton.part_of"
"""On each function of a CPU kernel: the kernel's name. They are compiled to one object file."""

ERRORS = "baton.errors"
"""On the module: the messages of its run-time checks. The first has the code 1."""

NO_MEMORY = "there is no memory for a tensor whose size depends on the data"
"""Always the first message, since the runtime's C reports it by the code 1."""


class GeneratedModule:
    """Adds functions and error messages to the module that a back end is generating."""

    def __init__(self, module: ir.Operation) -> None:
        self.module = module
        found = [each.opview for each in native.find_ops(module, "func.func", ["func.func"])]
        self._declared = {each.name.value for each in found if each.is_external}
        self._programs = {each.name.value: each for each in found if not each.is_external}

    @property
    def errors(self) -> list[str]:
        attributes = self.module.attributes
        return (
            [message.value for message in attributes[ERRORS]]
            if ERRORS in attributes
            else [NO_MEMORY]
        )

    def error_code(self, message: str) -> int:
        """The code by which a run reports `message`. A new message is added to the module."""
        if message not in self.errors:
            messages = [ir.StringAttr.get(each) for each in (*self.errors, message)]
            self.module.attributes[ERRORS] = ir.ArrayAttr.get(messages)
        return self.errors.index(message) + 1

    def reserve(self, name: str) -> None:
        """Frees a symbol's name: a user's function of that name, such as @free, becomes @free_."""
        if name in self._programs:
            rename_function(self.module, self._programs.pop(name), name + "_")
            self._programs = {each.name.value: each for each in self._programs.values()}

    def declare(
        self, name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type] = ()
    ) -> func.FuncOp:
        self.reserve(name)
        with ir.InsertionPoint(self.module.regions[0].blocks[0]):
            return func.FuncOp(name, (list(inputs), list(results)), visibility="private")

    @contextmanager
    def define(
        self, name: str, inputs: Sequence[ir.Type], *, part_of: str | None = None
    ) -> Iterator[list[ir.Value]]:
        """Emit the body of a new function without results, given its arguments."""
        function = self.declare(name, inputs)
        function.attributes[GENERATED] = ir.UnitAttr.get()
        if part_of:
            function.attributes[PART_OF] = ir.StringAttr.get(part_of)
        with inside(block := function.add_entry_block(), isolated=True):
            yield list(block.arguments)
            func.ReturnOp([])

    def parts_of(self, kernel: str) -> list[ir.Operation]:
        return native.find_marked(self.module, PART_OF, ir.StringAttr.get(kernel))

    def call_external(
        self, name: str, arguments: Sequence[ir.Value], results: Sequence[ir.Type] = ()
    ) -> list[ir.Value]:
        """Call a function of the C library."""
        if name not in self._declared:
            self.declare(name, [argument.type for argument in arguments], results)
        self._declared.add(name)
        return call_function(name, arguments, results)


def call_function(
    name: str, arguments: Sequence[ir.Value], results: Sequence[ir.Type] = ()
) -> list[ir.Value]:
    return list(func.CallOp(list(results), name, list(arguments)).results)
