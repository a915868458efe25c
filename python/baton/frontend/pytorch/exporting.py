"""Turns an `ExportedProgram` into ONNX, with its weights kept apart as arrays."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import ir  # type: ignore[import-not-found]
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind
from torch.fx.experimental import _config as fx_config
from torch.onnx._internal.exporter import _core, _decomp, _fx_passes, _registration

from baton.errors import UnsupportedError
from baton.frontend.onnx import OnnxModel
from baton.frontend.onnx.in_memory import with_arrays
from baton.frontend.pytorch.corrections import CORRECTIONS, exact_scalar
from baton.frontend.pytorch.tensors import check_tensor, to_array

# The first opset that has attention as one op.
_OPSET = 23


def open_program(program: ExportedProgram) -> OnnxModel:
    """The program with the weights that it has now."""
    return with_arrays(*export(program))


def export(program: ExportedProgram) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """A model that has its weights among its inputs, and a copy of each by name."""
    try:
        exported = _translate(program)
    except Exception as error:
        raise UnsupportedError(f"PyTorch cannot export this to ONNX: {_reason(error)}") from error
    _check_pure(exported.exported_program)
    _check_strides(exported.exported_program)
    graph, arrays = exported.model.graph, {}
    for name, value in list(graph.initializers.items()):
        if isinstance(tensor := value.const_value.raw, torch.Tensor):
            check_tensor(tensor)
            arrays[name] = to_array(tensor).copy()
            graph.inputs.append(graph.initializers.pop(name))
    # The metadata has stack traces, which would make equal models differ in the cache.
    ir.passes.common.ClearMetadataAndDocStringPass()(exported.model)
    return ir.to_proto(exported.model), arrays


def _translate(program: ExportedProgram) -> torch.onnx.ONNXProgram:
    """The steps of `torch.onnx.export`, which itself has no place for the corrections.

    Its optimiser is left out, since Baton's own passes do all of that.
    """
    registry, decompositions = _tables()
    with (
        warnings.catch_warnings(action="ignore", category=FutureWarning),
        fx_config.patch(backed_size_oblivious=True),
    ):
        program = program.run_decompositions(dict(decompositions))
        _fx_passes.insert_type_promotion_nodes(program.graph_module)
        _fx_passes.remove_assertion_nodes(program.graph_module)
        exported = _core._exported_program_to_onnx_program(program, registry=registry)
    exported.model = _core.onnxscript_apis.convert_version(exported.model, _OPSET)
    return exported


@cache
def _tables() -> tuple[Any, dict[Any, Any]]:
    """The ops' translations, and the decompositions of the rest. They take a second to list."""
    registry = _registration.ONNXRegistry.from_torchlib(_OPSET)
    registry.register_op(torch.ops.aten.scalar_tensor.default, exact_scalar)
    translated = set(_decomp.get_onnx_implemented_overloads(registry))
    return registry, _decomp.create_onnx_friendly_decomposition_table(translated) | CORRECTIONS


def _reason(error: BaseException) -> str:
    """The first line of the original error, which the exporter wraps in pages of advice."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0]


def _check_pure(program: ExportedProgram) -> None:
    """Refuses changes to inputs and buffers, which the exporter would silently drop."""
    specs = program.graph_signature.output_specs
    if changed := [x.target for x in specs if x.kind != OutputKind.USER_OUTPUT and x.target]:
        raise UnsupportedError(
            f"the program changes {', '.join(map(repr, changed))} in place; "
            "return the new values, or use `torch.compile`"
        )


def _check_strides(program: ExportedProgram) -> None:
    """Refuses `as_strided` on a strided tensor, which the exporter would treat as contiguous."""
    as_strided = torch.ops.aten.as_strided.default
    for node in program.graph.find_nodes(op="call_function", target=as_strided):
        base = node.args[0].meta["val"]
        if not base.is_contiguous() or base.storage_offset():
            raise UnsupportedError(f"{node.name!r} is a strided view of a strided tensor")
