"""Functions of the LLVM dialect inside a `gpu.module`."""

from collections.abc import Sequence

from mlir import ir

LIBDEVICE_PREFIX = "__nv_"


def declare(name: str, signature: str) -> ir.Operation:
    """Declares an `llvm.func`. `signature` is like `f32 (f32, i64)`."""
    attributes = {
        "sym_name": ir.StringAttr.get(name),
        "function_type": ir.TypeAttr.get(ir.Type.parse(f"!llvm.func<{signature}>")),
    }
    return ir.Operation.create("llvm.func", attributes=attributes, regions=1).operation


def invoke(
    name: str, arguments: Sequence[ir.Value] = (), results: Sequence[ir.Type] = ()
) -> list[ir.Value]:
    callee = {"callee": ir.FlatSymbolRefAttr.get(name)}
    return list(ir.Operation.create("llvm.call", list(results), list(arguments), callee).results)


class Libdevice:
    """Calls NVIDIA's math library from the module that has this body."""

    def __init__(self, body: ir.Block) -> None:
        self._body, self._declared = body, set[str]()

    def call(
        self, name: str, arguments: Sequence[ir.Value], results: Sequence[ir.Type]
    ) -> list[ir.Value]:
        if name not in self._declared:
            self._declared.add(name)
            types = ", ".join(str(argument.type) for argument in arguments)
            with ir.InsertionPoint.at_block_begin(self._body):
                declare(LIBDEVICE_PREFIX + name, f"{results[0]} ({types})")
        return invoke(LIBDEVICE_PREFIX + name, arguments, results)
