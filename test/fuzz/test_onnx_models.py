"""ONNX models with changed fields: each gives a valid module, or one of Baton's errors."""

import warnings

import numpy as np
import onnx
import pytest
from google.protobuf.descriptor import FieldDescriptor
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from baton.errors import BatonError
from baton.frontend.onnx import OnnxModel
from support.fuzzing import FLOATS, INTEGERS, TEXTS, changed_bytes, few, fuzz, pick
from support.onnx_models import parse

SMALL_MODELS = [
    """g (float[1, 2, 4, 4] x, bool c) => (y) <int64[2] shape = {2, -1}, int64[1] one = {1}> {
      pooled = MaxPool<kernel_shape = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1>(x)
      rows = Reshape(pooled, shape)
      values, indices = TopK<axis = 1>(rows, one)
      y = If(c) <then_branch = a () => (r) { r = Einsum<equation = "ij,ik">(values, rows) },
                 else_branch = b () => (r) { r = Gather<axis = 0>(rows, one) }>
    }""",
    """g (float[n, 2] x) => (y, all) <int64 trips = {3}, float[2, 2] w = {1, 2, 3, 4}> {
      y, all = Loop(trips, "", x) <body = b (int64 i, bool c, float[n, 2] s) => (c, t, t) {
        t = local.Layer<slope = 0.5>(s, w)
      }>
    }
    <domain: "local", opset_import: ["": 21]> Layer <slope> (a, b) => (r) {
      p = MatMul(a, b)
      r = LeakyRelu<alpha: float = @slope>(p)
    }""",
]


def standard_models():
    """ONNX's node cases, with the inputs that decide a shape as constants, which can be changed."""
    with warnings.catch_warnings(action="ignore"):
        cases = sorted(load_model_tests(kind="node"), key=lambda case: case.name)
    for case in cases:
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        for info, data in zip(model.graph.input, case.data_sets[0][0], strict=False):
            if isinstance(data, np.ndarray | np.generic) and data.size <= 8 and data.ndim <= 1:
                model.graph.initializer.append(as_fields(np.asarray(data), info.name))
        if len(model.graph.node) < 10 and model.ByteSize() < 5000:
            yield model


def as_fields(array, name):
    if array.dtype not in (np.int64, np.float32):
        return numpy_helper.from_array(array, name)
    code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    return onnx.helper.make_tensor(name, code, array.shape, array.ravel().tolist())


def slots_of(message):
    """Each field that is set, or each element of it."""
    for field, value in message.ListFields():
        for index, each in enumerate(value) if field.is_repeated else [(None, value)]:
            yield message, field, index
            if field.message_type:
                yield from slots_of(each)


def values_for(field, slots):
    if field.enum_type:
        return list(field.enum_type.values_by_number)
    if field.type in (FieldDescriptor.TYPE_FLOAT, FieldDescriptor.TYPE_DOUBLE):
        return FLOATS
    if field.type in (FieldDescriptor.TYPE_INT32, FieldDescriptor.TYPE_UINT64):
        return range(28)
    if field.type == FieldDescriptor.TYPE_INT64:
        return INTEGERS
    if field.type == FieldDescriptor.TYPE_BYTES:
        return [b"", b"\xff", bytes(8), b"SAME_UPPER", b"linear", b"...,"]
    if field.name == "op_type":
        return sorted({schema.name for schema in onnx.defs.get_all_schemas()})
    names = {m.name for m, each, _ in slots if each.name == "name"}
    return [*sorted(names), *TEXTS]


def change(draw, model):
    slots = list(slots_of(model))
    numbers = [slot for slot in slots if slot[1].type == FieldDescriptor.TYPE_INT64]
    message, field, index = pick(draw, pick(draw, [slots, numbers or slots]))
    held = getattr(message, field.name)
    if field.message_type or not pick(draw, [1, 1, 1, 0]):
        if index is None:
            message.ClearField(field.name)
        elif pick(draw, [0, 1]):
            del held[index]
        else:
            held.append(held[index])
    elif index is None:
        setattr(message, field.name, pick(draw, values_for(field, slots)))
    else:
        held[index] = pick(draw, values_for(field, slots))


@pytest.mark.parametrize(
    ("examples", "models"),
    [
        (200, lambda: map(parse, SMALL_MODELS)),
        pytest.param(3000, lambda: map(parse, SMALL_MODELS), marks=pytest.mark.full),
        pytest.param(12_000, standard_models, marks=pytest.mark.full),
    ],
    ids=["short", "long", "standard"],
)
def test_onnx(tmp_path, examples, models):
    seeds, path = [each.SerializeToString() for each in models()], tmp_path / "changed.onnx"

    def check(draw):
        model = onnx.ModelProto.FromString(pick(draw, seeds))
        for _ in few(draw):
            change(draw, model)
        data = model.SerializeToString()
        path.write_bytes(data if pick(draw, [1] * 7 + [0]) else changed_bytes(draw, data))
        try:
            source = OnnxModel.load(path)
            shapes = {
                each.name: [n if isinstance(n, int) else 2 for n in each.shape or ()]
                for each in source.inputs
            }
            module = source.to_module(shapes)
        except BatonError:
            return False
        assert module.operation.verify()
        return True

    fuzz(examples, check)
