"""Chooses how each op of upstream's dialects is lowered."""

from collections.abc import Callable

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import dtype_of, users
from baton.ir.dialect.types import is_float, port_spec
from baton.ir.native import native
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.scope import create
from baton.passes.linalg.compute import compute
from baton.passes.linalg.kernels import KERNEL, SCHEDULE
from baton.passes.linalg.procedure import PROCEDURE
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.tensor import IRTensor
from baton.passes.linalg.upstream.control import Control, State
from baton.passes.linalg.upstream.generic import lower_generic
from baton.passes.linalg.upstream.indices import filled_shape
from baton.passes.linalg.upstream.scalars import evaluate, run_ops
from baton.passes.linalg.upstream.scope import Scope, is_scalar, scalar_dtype, to_index
from baton.passes.linalg.upstream.structured import STRUCTURED
from baton.passes.linalg.upstream.tensors import TENSOR_LOWERINGS, with_typed_shape

type Tensors = tuple[IRTensor, ...]

_CONSTANTS = ("arith.constant", "ub.poison")

_ADVICE = {
    "linalg.winograd": "give the convolution itself, for which Baton has Winograd's method",
    **dict.fromkeys(
        ("tensor.pack", "tensor.unpack"),
        "its tiles and its extents must not depend on data, so give it as it is before tiling",
    ),
    "linalg.": "run relay-from-linalg first",
    "tosa.": "run func.func(tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-arith{include-apply-rescale},tosa-to-tensor) first",
    "affine.": "run lower-affine first",
    "shape.": "run shape-to-shape-lowering and convert-shape-to-std first",
    "vector.": "give the program as it is before vectorisation",
}


class UpstreamLowering:
    """`tensors` has what each tensor has become. `lower_ops` is as for `Control`, and `as_kernel`
    groups the stages that a function emits for an op."""

    def __init__(
        self,
        tensors: dict[ir.Value, Lowered],
        lower_ops: Callable[[ir.Block], ir.Operation],
        as_kernel: Callable[[ir.Operation, Callable[[], Tensors]], Tensors],
    ) -> None:
        self._scope, self._lower_ops, self._as_kernel = Scope(tensors), lower_ops, as_kernel
        self._control = Control(self._scope, lower_ops)

    def lower(self, op: ir.Operation) -> None:
        """Emits what stands for `op`, and binds its results."""
        _check_types(op)
        # A constant is emitted wherever it is read, and so are a reshape's extents.
        if not (op.name in _CONSTANTS and is_scalar(op.result)) and not _lists_extents(op):
            self._control.bind(list(op.results), self._results(op))

    def _results(self, op: ir.Operation) -> State:
        if op.name == PROCEDURE:
            return self._keep_procedure(op)
        if op.name == KERNEL and SCHEDULE in op.attributes:
            # Its schedule is written for just these stages.
            return [IRTensor.of(result, dtype_of(result)) for result in self._copy(op).results]
        if op.name == KERNEL:
            return self._as_kernel(op, lambda: self._body_of(op))
        if all(map(is_scalar, op.results)) and not op.name.startswith("scf."):
            return self._on_scalars(op)
        if op.name in self._control.lowerings and (len(op.regions) or is_scalar(op.operands[0])):
            return self._control.lowerings[op.name](op)
        if op.name == "arith.constant":
            return [TENSOR_LOWERINGS[op.name](self._scope, op)]
        if op.name in STRUCTURED or op.name in TENSOR_LOWERINGS:
            return self._as_kernel(op, lambda: self._stages(op))
        raise _refusal(op)

    def _body_of(self, kernel: ir.Operation) -> Tensors:
        return tuple(map(self._scope.tensor, self._lower_ops(kernel.regions[0].blocks[0]).operands))

    def _stages(self, op: ir.Operation) -> Tensors:
        if op.name in STRUCTURED:
            results = lower_generic(self._scope, op)
        else:
            results = (TENSOR_LOWERINGS[op.name](self._scope, op),)
        return tuple(map(with_typed_shape, results, op.results))

    def _on_scalars(self, op: ir.Operation) -> State:
        """A plan works with integers itself, and leaves floats to kernels."""
        scope, values = self._scope, [x for x in (*op.operands, *op.results) if is_scalar(x)]
        if not op.name.startswith(("arith.", "math.", "tensor.", "affine.", "cf.", "builtin.")):
            raise _refusal(op)
        if not any(is_float(scalar_dtype(value)) for value in values):
            return list(map(to_index, evaluate(scope, op)))
        if op.name == "tensor.extract" and len(op.operands) == 1:
            return [scope.tensor(op.operands[0])]
        dtype = scalar_dtype(op.result)
        result = compute((), dtype, lambda _: evaluate(scope, op)[0])
        return [result if is_float(dtype) else to_index(result.stored(()))]

    def _keep_procedure(self, op: ir.Operation) -> State:
        """Copies one of Baton's own. Its results have the shapes of the buffers that it makes."""
        scope, body = self._scope.nested(), native.ops_of(op.regions[0].blocks[0])
        buffers = [each for each in body if each.name == "memref.alloc"]
        run_ops(scope, (x for x in body[: body.index(buffers[-1])] if x not in buffers))
        shapes = [
            tuple(filled_shape(result, scope.indices(buffer.operands)))
            for result, buffer in zip(op.results, buffers, strict=True)
        ]
        pairs = zip(self._copy(op).results, shapes, strict=True)
        tensors = (IRTensor(result, shape, dtype_of(result)) for result, shape in pairs)
        return list(map(with_typed_shape, tensors, op.results))

    def _copy(self, op: ir.Operation) -> ir.Operation:
        outer = {value: self.as_it_was(value) for value in native.structure_of([op])[1]}
        copy = op.clone().operation
        for old, new in outer.items():
            native.replace_uses_in(old, new, copy)
        return copy

    def replace(self, value: ir.Value, new: ir.Value) -> None:
        """Refuses an argument, or a call's result, that is not a tensor of a supported dtype."""
        port_spec(value.type)
        raise UnsupportedError(f"a {value.type} cannot be passed; run relay-from-linalg first")

    def as_it_was(self, value: ir.Value) -> ir.Value:
        """What `value` has become, with the type that it had."""
        if isinstance(value.type, ir.IndexType):
            return index_value(self._scope.index(value))
        if is_scalar(value):
            return self._scope.number(value).value
        new = self._scope.tensor(value).value
        return new if new.type == value.type else create("tensor.cast", value.type, new)


def _lists_extents(op: ir.Operation) -> bool:
    if op.name != "tensor.from_elements":
        return False
    return all(x.name == "tensor.reshape" and x.operands[0] != op.result for x in users(op.result))


def _check_types(op: ir.Operation) -> None:
    for type_ in (value.type for value in (*op.operands, *op.results)):
        if isinstance(type_, ir.MemRefType | ir.UnrankedMemRefType):
            advice = "give the program on tensors, as it is before bufferization"
            raise UnsupportedError(f"{op.name} works on {type_}; {advice}")
        if isinstance(type_, ir.UnrankedTensorType):
            raise UnsupportedError(f"{op.name} works on {type_}, but a tensor needs a rank")


def _refusal(op: ir.Operation) -> UnsupportedError:
    advice = next((text for prefix, text in _ADVICE.items() if op.name.startswith(prefix)), None)
    return UnsupportedError(
        f"{op.name} cannot be compiled; {advice or 'write it with linalg.generic or relay ops'}"
    )
