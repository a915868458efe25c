"""The back end that keeps and runs what a code generator, `relay.ext.NAME`, has returned.

A description has the symbol, its tensors, and one of four kinds. The bytes of a Baton artifact or
of a shared library are the region's one constant. A Python function stays in this process, and
None leaves nothing to keep.
"""

import ctypes
import functools
import tempfile
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baton.errors import BackendError
from baton.offload.backend import Backend, CompiledRegion, Entry, view
from baton.offload.region import Region, Tensor
from baton.offload.registry import GENERATED
from baton.runtime.dlpack import DLTensor
from baton.runtime.dtypes import dtype_named
from baton.runtime.library import Library
from baton.runtime.manifest import RegionInfo
from baton.runtime.model import Model, load_bytes
from baton.runtime.ndarray import NDArray
from baton.runtime.signature import TensorInfo, show_shape

Kernel = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], None]
"""`kernel(inputs, outputs)` fills the outputs."""

# Nothing tells a back end when a plan is gone, so these last as long as the process.
_FUNCTIONS: dict[str, Callable[..., Any]] = {}

_TENSOR_HANDLE = 7  # TVM's type code of a `DLTensor *`
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}  # by NumPy's kind; V is bfloat16


def package(generator: str, region: Region, module: Any) -> CompiledRegion:
    """What to keep of `module`, which must export the region's name.

    A module that can be stored has `code_for(symbol)`, which gives a `Model` or a shared library.
    """
    symbol = region.name
    description: dict[str, Any] = {
        "generator": generator,
        "symbol": symbol,
        "inputs": [[each.shape, each.dtype.name] for each in region.inputs],
        "outputs": [[each.shape, each.dtype.name] for each in region.outputs],
    }

    def stored(kind: str, code: bytes) -> CompiledRegion:
        fields = {"kind": kind, "size": len(code)}
        return CompiledRegion(description | fields, [np.frombuffer(code, np.uint8)])

    if module is None:
        return CompiledRegion(description | {"kind": "none"})
    code = module.code_for(symbol) if hasattr(module, "code_for") else module
    if isinstance(code, Model):
        _check_tensors("takes", list(code.inputs.values()), region.inputs)
        _check_tensors("gives", list(code.outputs.values()), region.outputs)
        # An artifact that holds a Python function works in this process only, as this one will.
        description["unstorable"] = why_not_storable(code)
        return stored("artifact", _as_bytes(code))
    if code is not module:
        return stored("library", code)
    _FUNCTIONS[key := uuid.uuid4().hex] = _python_function(module, symbol)
    reason = f"{generator} gave a Python function for {symbol}, which lives only in its own process"
    return CompiledRegion(description | {"kind": "python", "key": key, "unstorable": reason})


def why_not_storable(model: Model) -> str | None:
    """The reason why the model's artifact would not run in another process, if there is one."""
    for plan in model._plans:
        found = getattr(plan.manifest, "regions", ())
        regions: Sequence[RegionInfo] = list(found.values()) if isinstance(found, dict) else found
        for region in regions:
            if region.backend == GENERATED and (reason := region.description.get("unstorable")):
                return reason
    return None


def _check_tensors(verb: str, found: Sequence[TensorInfo], wanted: Sequence[Tensor]) -> None:
    pairs = zip(found, wanted, strict=False)
    if len(found) != len(wanted) or any(
        a.dtype != b.dtype or not a.accepts(b.shape) for a, b in pairs
    ):
        raise BackendError(
            f"its module {verb} ({_show(found)}), but the function {verb} ({_show(wanted)})"
        )


def _show(tensors: Sequence[TensorInfo | Tensor]) -> str:
    return ", ".join(f"{each.dtype} {show_shape(each.shape)}" for each in tensors)


def _as_bytes(model: Model) -> bytes:
    with tempfile.TemporaryDirectory(prefix="baton-") as folder:
        model.save(path := Path(folder, "region.baton"))
        return path.read_bytes()


def _python_function(module: Any, symbol: str) -> Callable[..., Any]:
    try:
        function = module[symbol] if hasattr(module, "__getitem__") else module
    except (LookupError, TypeError):
        function = None
    if not callable(function):
        raise BackendError(f"its result, a {type(module).__name__}, exports no function {symbol!r}")
    return function


class GeneratedCode(Backend):
    name = GENERATED

    def load(self, description: Any, threads: int) -> Callable[[], Entry]:
        inputs, outputs = (
            [(shape, dtype_named(dtype)) for shape, dtype in description[side]]
            for side in ("inputs", "outputs")
        )
        has_code = "size" in description

        # A constant's address is not known before the first run, and then never changes.
        @functools.cache
        def kernel_at(address: int) -> Kernel:
            code = ctypes.string_at(address, description["size"]) if has_code else b""
            return _load_kernel(description, code, threads)

        def entry(addresses: Sequence[int], stream: int) -> None:
            kernel = kernel_at(addresses[len(inputs)] if has_code else 0)
            places = addresses[len(inputs) + has_code :]
            kernel(
                [view(at, *each) for at, each in zip(addresses, inputs, strict=False)],
                [view(at, *each) for at, each in zip(places, outputs, strict=False)],
            )

        return lambda: entry


def _load_kernel(description: Any, code: bytes, threads: int) -> Kernel:
    match description["kind"]:
        case "artifact":
            return functools.partial(_run_model, load_bytes(code, threads))
        case "library":
            return functools.partial(_run_packed, Library(code), description["symbol"])
        case "python" if description["key"] in _FUNCTIONS:
            return functools.partial(_run_python, _FUNCTIONS[description["key"]])
        case "python":
            raise BackendError(f"{description['unstorable']}; build the model again")
    raise BackendError(f"{description['generator']} returned None, so there is no code for it")


def _run_model(model: Model, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
    results = model.run(dict(zip(model.inputs, inputs, strict=True)))
    for place, result in zip(outputs, results.values(), strict=True):
        NDArray(place).copyfrom(result)


def _run_python(
    function: Callable[..., Any], inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
) -> None:
    """The function gets copies, since it might keep its arrays when the arena is gone."""
    results = [NDArray(np.zeros_like(each)) for each in outputs]
    returned = function(*map(NDArray.copy_of, inputs), *results)
    values = returned if isinstance(returned, list | tuple) else [returned]
    arrays = (each for each in values if isinstance(each, np.ndarray | np.generic | NDArray))
    if any(not any(np.may_share_memory(each, x) for x in results) for each in arrays):
        raise BackendError("the function must fill the outputs that it is given, not return others")
    for place, result in zip(outputs, results, strict=True):
        place[...] = result


def _run_packed(
    library: Library, symbol: str, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
) -> None:
    """Calls `int f(values, type_codes, count, result, result_code, resource)`, as TVM does."""
    tensors = list(map(_as_dltensor, (*inputs, *outputs)))
    count, pointer = len(tensors), ctypes.c_void_p
    values = (ctypes.c_uint64 * count)(*map(ctypes.addressof, tensors))
    codes = (ctypes.c_int * count)(*[_TENSOR_HANDLE] * count)
    result, result_code = ctypes.c_uint64(), ctypes.c_int()
    parameters = pointer, pointer, ctypes.c_int, pointer, pointer, pointer
    function = library.function(symbol, ctypes.c_int, *parameters)
    if status := function(values, codes, count, *map(ctypes.byref, (result, result_code)), None):
        raise BackendError(f"its code returned the status {status}")


def _as_dltensor(array: np.ndarray) -> DLTensor:
    return DLTensor(
        data=array.ctypes.data,
        device_type=1,
        ndim=array.ndim,
        code=_DLPACK_CODES[array.dtype.kind],
        bits=array.itemsize * 8,
        lanes=1,
        shape=(ctypes.c_int64 * array.ndim)(*array.shape),
    )
