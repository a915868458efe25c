"""Holds a module to Baton's limits, whichever front end it came from."""

from mlir import ir

from baton.errors import ModelError
from baton.ir.module import describe_location, functions, referenced_function
from baton.support.limits import check_items, check_nesting, check_nodes, check_shape
from baton.support.recursion import Recursive, run_recursive


def check_limits(module: ir.Module) -> None:
    """Refuses a module that would be too large or too deep once inlined, without inlining it."""
    sizer = _Sizer(module)
    for name in sizer.functions:
        check_nodes(run_recursive(sizer.function_size(name)))


class _Sizer:
    """A size is a count of ops, once every call of a known function is inlined."""

    def __init__(self, module: ir.Module) -> None:
        self.functions = {each.name.value: each.operation for each in functions(module)}
        self._function_sizes: dict[str, int] = {}
        self._closure_sizes: dict[ir.Value, int] = {}
        self._measured: dict[ir.Type, tuple[int, int]] = {}

    def function_size(self, name: str) -> Recursive[int]:
        if name not in self._function_sizes:
            # Recursion is never inlined, so a call from within the function counts for nothing.
            self._function_sizes[name] = 0
            if name in self.functions:
                self._function_sizes[name] = yield self._body_size(self.functions[name], 0)
        return self._function_sizes[name]

    def _body_size(self, owner: ir.Operation, depth: int) -> Recursive[int]:
        check_nesting(depth, "branches, loops or functions")
        size = 0
        for block in (block for region in owner.regions for block in region):
            self._check_types(owner, block.arguments.types)
            for op in block:
                size += yield self._op_size(op.operation, depth)
        return size

    def _op_size(self, op: ir.Operation, depth: int) -> Recursive[int]:
        self._check_types(op, op.results.types)
        name, inner = op.name, 0
        if (callee := referenced_function(op)) is not None:
            inner = yield self.function_size(callee)
        elif name in ("relay.call", "relay.var"):
            inner = self._closure_sizes.get(op.operands[0], 0)
        elif len(op.regions):
            inner = yield self._body_size(op, depth + 1)
        if name in ("func.constant", "relay.function", "relay.var"):
            self._closure_sizes[op.result] = inner
            return 1
        return 1 + inner

    def _check_types(self, op: ir.Operation, types: list[ir.Type]) -> None:
        try:
            for type_ in types:
                self._measure(type_, 0)
        except ModelError as error:
            place = describe_location(op.location)
            raise ModelError(f"{place}: {error}" if place else str(error)) from None

    def _measure(self, type_: ir.Type, depth: int) -> tuple[int, int]:
        """How deep the type goes, and how many items it has."""
        check_nesting(depth, "types")
        if type_ not in self._measured:
            parts = [self._measure(part, depth + 1) for part in _parts(type_.maybe_downcast())]
            height = max((1 + height for height, _ in parts), default=0)
            items = max(sum(items for _, items in parts), 1)
            check_nesting(height, "types")
            check_items(items, "items in one type")
            if isinstance(tensor := type_.maybe_downcast(), ir.RankedTensorType):
                check_shape([max(extent, -1) for extent in tensor.shape])
            self._measured[type_] = height, items
        return self._measured[type_]


def _parts(type_: ir.Type) -> list[ir.Type]:
    if isinstance(type_, ir.TupleType):
        return [type_.get_type(i) for i in range(type_.num_types)]
    return [*type_.inputs, *type_.results] if isinstance(type_, ir.FunctionType) else []
