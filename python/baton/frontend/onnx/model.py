"""An ONNX model, ready to be imported for any shapes of its inputs."""

from __future__ import annotations

import contextlib
import copy
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
from mlir import ir

from baton.errors import InputError, ModelError, UnsupportedError
from baton.frontend.onnx import converters  # noqa: F401
from baton.frontend.onnx.graph import GraphReader, opsets_of
from baton.frontend.onnx.importer import Importer
from baton.frontend.onnx.outputs import check_dtype
from baton.frontend.onnx.reader import read_model
from baton.frontend.onnx.survey import check_support, draws_numbers, find_shape_inputs, find_switch
from baton.frontend.onnx.weights import Weights, numpy_dtype
from baton.frontend.shapes import Shapes, open_shapes, resolve_shapes
from baton.ir.composing.tensor import Tensor
from baton.ir.dialect import TensorSpec
from baton.ir.dialect.types import to_type
from baton.ir.extents import Analysis, analysing
from baton.ir.module import ENTRY, building, finish_function, start_function
from baton.ir.native import forget_ops
from baton.ir.sizes import Sizes
from baton.runtime.metadata import ModelMetadata
from baton.runtime.random_keys import KEY
from baton.runtime.signature import TensorInfo
from baton.support.held_file import HeldFile


class OnnxModel:
    """`inputs` leaves out the initializers. `shape_inputs` names the inputs whose values decide
    a shape or an attribute, such as Reshape's `shape`. `defaults` has the inputs that have an
    initializer: each is a constant, unless `feeding` makes it an input."""

    def __init__(self, proto: onnx.ModelProto, weights: Weights, path: Path | None = None) -> None:
        self.proto = proto
        self._path = path
        self._weights = weights
        if not proto.HasField("graph"):
            raise ModelError("this is not an ONNX model, or it is truncated: it has no graph")
        if not proto.opset_import:
            raise ModelError("the model names no opset; it may be truncated")
        if not proto.graph.output:
            raise ModelError("the model has no outputs")
        self._graph = GraphReader(weights, proto.functions).read_main(proto.graph, opsets_of(proto))
        check_support(self._graph)
        for names in self._graph.inputs, self._graph.outputs:
            if not all(isinstance(name, str) for name in names):
                raise ModelError("the name of an input or output is not UTF-8")
        if len(set(self._graph.inputs)) != len(self._graph.inputs):
            raise ModelError("two inputs have the same name")
        inputs = [each for each in proto.graph.input if each.name not in self._graph.initializers]
        self.inputs = tuple(map(_read_input, inputs))
        if KEY.name in self._graph.inputs:
            raise ModelError(f"an input has the name {KEY.name!r}, which Baton keeps for itself")
        if draws_numbers(self._graph, weights):
            self.inputs += (KEY,)
        self.defaults = tuple(_read_defaults(proto, self._graph.initializers))
        self.output_names = tuple(dict.fromkeys(self._graph.outputs))
        self.shape_inputs = find_shape_inputs(self._graph, self.inputs)
        self.switch = find_switch(self._graph, self.inputs)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | onnx.ModelProto,
        held: Mapping[str, HeldFile] | None = None,
    ) -> OnnxModel:
        """From a path, only the graph is read: the weights stay in their files.

        `held` may have those files, opened earlier, under the names that they have in `marks`.
        """
        if isinstance(model, onnx.ModelProto):
            return cls(model, Weights())
        path = Path(model)
        with _naming(path):
            return cls(*read_model(path.absolute(), held), path)

    @property
    def paths(self) -> list[Path]:
        """The paths of the model's file and its external data."""
        return self._weights.paths

    @property
    def digest(self) -> str | None:
        """A hash of the model's file and its external data."""
        with _naming(self._path):
            return self._weights.digest()

    @property
    def marks(self) -> dict[str, str] | None:
        """Each file's mark, by its name in the folder. While no mark changes, `digest` is valid."""
        return self._weights.marks()

    @property
    def constant_names(self) -> list[str]:
        """The names of the initializers and the results of Constant nodes, in any subgraph."""
        nodes = list(self._graph.walk())
        graphs = self._graph, *(graph for node in nodes for graph in node.subgraphs)
        names = {name for graph in graphs for name in graph.initializers}
        names.update(node.outputs[0] for node in nodes if node.op == "Constant")
        return sorted(name for name in names if isinstance(name, str))

    @property
    def metadata(self) -> ModelMetadata:
        proto = self.proto
        return ModelMetadata(
            producer_name=_text(proto.producer_name),
            graph_name=_text(proto.graph.name),
            graph_description=_text(proto.graph.doc_string),
            domain=_text(proto.domain),
            description=_text(proto.doc_string),
            version=max(proto.model_version, 0),  # A manifest's integers are never negative.
            custom_metadata_map={_text(x.key): _text(x.value) for x in proto.metadata_props},
        )

    def feeding(self, names: Collection[str]) -> OnnxModel:
        """The same model, in which the defaults that are among `names` are further inputs."""
        if not (fed := [each for each in self.defaults if each.name in names]):
            return self
        model = copy.copy(self)
        model.inputs = tuple(dict.fromkeys([*self.inputs, *fed]))
        model.shape_inputs = find_shape_inputs(self._graph, model.inputs)
        return model

    def snapshot(self) -> OnnxModel:
        """The model as it is now. A later edit of its proto is ignored, and of a file refused."""
        if self.digest:
            return self
        model = OnnxModel(copy.deepcopy(self.proto), self._weights)
        model.inputs, model.defaults = self.inputs, self.defaults
        model.shape_inputs = self.shape_inputs
        return model

    def read_parameters(self) -> dict[str, np.ndarray]:
        """The initializers that the graph uses and that decide no shape."""
        used = {name for node in self._graph.nodes for name in node.reads}
        with _naming(self._path):
            initializers = self._graph.initializers.items()
            arrays = {name: self._weights.read(each) for name, each in initializers if name in used}
        candidates = [TensorInfo(name, array.dtype, ()) for name, array in arrays.items()]
        static = find_shape_inputs(self._graph, candidates)
        return {name: array for name, array in arrays.items() if name not in static}

    def to_module(
        self,
        shapes: Shapes | None = None,
        values: Mapping[str, np.ndarray] | None = None,
        parameters: Mapping[str, np.ndarray] | None = None,
    ) -> ir.Module:
        """The model in a new context, for these shapes and these values of `shape_inputs`.

        The initializers in `parameters` become further arguments, in place of constants.
        """
        values = {name: np.array(value) for name, value in (values or {}).items()}
        given = {name: value.shape for name, value in values.items()}
        with _naming(self._path):
            specs = resolve_shapes(self.inputs, {**given, **(shapes or {})})
        specs |= {name: TensorSpec(x.shape, x.dtype) for name, x in (parameters or {}).items()}
        return self._import(specs, values, Sizes([]))

    def to_open_module(
        self,
        shapes: Shapes,
        hints: Shapes,
        is_general: bool = False,
        values: Mapping[str, np.ndarray] | None = None,
    ) -> ir.Module:
        """The model for every value of the axes that `shapes` leaves open."""
        with _naming(self._path):
            specs, sizes = open_shapes(self.inputs, shapes, hints)
        sizes.is_general = is_general
        return self._import(specs, values or {}, sizes)

    def _import(
        self, specs: Mapping[str, TensorSpec], values: Mapping[str, np.ndarray], sizes: Sizes
    ) -> ir.Module:
        if missing := [name for name in self.shape_inputs if name not in values]:
            raise InputError(
                f"the value of {_listed(missing)} decides a shape, so the model can only be "
                "compiled when it is run, with `baton run` or `baton.compile`"
            )
        with _naming(self._path), building() as module:
            function = start_function(ENTRY, [(name, to_type(x)) for name, x in specs.items()])
            inputs = dict(zip(specs, map(Tensor, function.arguments), strict=True))
            for name in values.keys() & {*self.shape_inputs, self.switch}:
                inputs[name] = Tensor(values[name].astype(specs[name].dtype))
            sizes.may_guard, analysis = True, Analysis(function, sizes)
            with ir.InsertionPoint(function.entry_block), analysing((function, analysis)):
                importer = Importer(self._weights, inputs.pop(KEY.name, None))
                outputs = importer.run_main(self._graph, inputs)
                named = [(name, tensor.value) for name, tensor in outputs.items()]
            finish_function(function, named)
            if sizes.symbols:
                sizes.store(function)
            _erase_unused(function.entry_block)
        return module


@contextlib.contextmanager
def _naming(path: Path | None) -> Iterator[None]:
    """Puts the file's name in front of what is wrong with it."""
    try:
        yield
    except (ModelError, UnsupportedError) as error:
        kind = ModelError if isinstance(error, ModelError) else UnsupportedError
        raise kind(f"{path}: {error}" if path else str(error)) from error.__cause__
    except RecursionError:
        raise ModelError(f"{path or 'the model'}: its subgraphs nest too deeply") from None


def _text(field: str | bytes) -> str:
    """Protobuf gives text that is not UTF-8 as bytes."""
    return field.decode(errors="replace") if isinstance(field, bytes) else field


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _read_input(info: onnx.ValueInfoProto) -> TensorInfo:
    kind = info.type.WhichOneof("value")
    if kind is None:
        raise ModelError(f"the input {info.name!r} has no type")
    if kind != "tensor_type":
        kind = kind.removesuffix("_type")
        raise UnsupportedError(f"the input {info.name!r} has an unsupported type: {kind}")
    tensor = info.type.tensor_type
    dtype = numpy_dtype(tensor.elem_type)
    check_dtype(f"the input {info.name!r}", dtype)
    return TensorInfo(info.name, dtype, declared_shape(tensor))


def _read_defaults(proto: onnx.ModelProto, initializers: Collection[str]) -> Iterator[TensorInfo]:
    # Before version 4, every initializer had to be listed as an input.
    if proto.ir_version >= onnx.IR_VERSION_2019_1_22:
        for name, info in {each.name: each for each in proto.graph.input}.items():
            if name in initializers and isinstance(name, str):
                # One whose type cannot be fed is still fine as a constant.
                with contextlib.suppress(ModelError, UnsupportedError):
                    yield _read_input(info)


def declared_shape(tensor: onnx.TypeProto.Tensor) -> tuple[int | str | None, ...] | None:
    if not tensor.HasField("shape"):
        return None
    return tuple(
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else str(axis.dim_param) or None
        for axis in tensor.shape.dim
    )


def _erase_unused(block: ir.Block) -> None:
    """Converters build some values, such as extents and optional results, that go unused."""
    for op in reversed([each.operation for each in block][:-1]):
        if not any(next(iter(result.uses), None) for result in op.results):
            forget_ops(op)
            op.erase()
            continue
        for region in op.regions:
            _erase_unused(region.blocks[0])
