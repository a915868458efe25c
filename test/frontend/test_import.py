"""What the importer builds, and how it treats the parts of a model."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import baton
from baton import onnx_backend, relay
from baton.errors import InputError
from baton.frontend.onnx import OnnxModel
from baton.ir.dialect import shape_of
from baton.ir.interpreter import interpret
from baton.ir.module import entry_function, input_names, output_names, parse_module
from baton.runtime.signature import TensorInfo
from support.onnx_models import (
    assert_all_close,
    assert_like_onnxruntime,
    import_for,
    one_node,
    op_names,
    parse,
    run_compiled,
    run_interpreted,
    run_onnxruntime,
)
from support.programs import random

HEADS = """
    heads (float[batch, length, 8] x, float[batch, length] mask) => (float[?, ?, 2, 4] y) {
      shape = Shape<end = 2>(x)
      tail = Constant<value_ints = [2, -1]>()
      target = Concat<axis = 0>(shape, tail)
      y = Reshape(x, target)
    }"""


def imported_ops(model, inputs):
    assert_all_close(run_interpreted(model, inputs), run_onnxruntime(model, inputs))
    return op_names(import_for(model, inputs))


def test_the_interface_keeps_names():
    source = OnnxModel.load(parse(HEADS))
    assert source.inputs[0] == TensorInfo("x", np.dtype("float32"), ("batch", "length", 8))
    assert (source.output_names, source.shape_inputs) == (("y",), ())


def test_shape_arithmetic_folds_for_each_shape():
    source = OnnxModel.load(parse(HEADS))
    for batch, length in (1, 5), (3, 2):
        module = source.to_module({"x": (batch, length, 8)})
        assert op_names(module) == ["reshape"]
        assert shape_of(entry_function(module).arguments[1]) == (batch, length)


def test_open_axes_are_named():
    with pytest.raises(InputError, match="--shape x=<batch>x<length>x8 --shape mask="):
        OnnxModel.load(parse(HEADS)).to_module()


@pytest.mark.parametrize(
    ("shapes", "message"),
    [({"z": (1,)}, "no input 'z'"), ({"x": (1, 2, 9)}, "<batch>x<length>x8, not 1x2x9")],
)
def test_shapes_must_fit(shapes, message):
    with pytest.raises(InputError, match=message):
        OnnxModel.load(parse(HEADS)).to_module(shapes)


def test_only_inputs_that_decide_a_shape_are_specialised():
    model = parse("""
        g (float[6] x, int64[1] rows, int64[1] index, float[2] like) => (float[?, ?] y) {
          columns = Shape(like)
          target = Concat<axis = 0>(rows, columns)
          matrix = Reshape(x, target)
          y = Gather(matrix, index)
        }""")
    source = OnnxModel.load(model)
    assert source.shape_inputs == ("rows",)
    module = source.to_module(values={"rows": np.array([3]), "index": np.array([1])})
    assert op_names(module) == ["reshape", "take"]
    assert input_names(entry_function(module)) == ["x", "rows", "index", "like"]
    with pytest.raises(InputError, match="the value of 'rows' decides a shape"):
        source.to_module()


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "wanted"),
    [
        ("Conv", [(1, 3, 5, 5), (4, 3, 3, 3), (4,)], {}, ["nn.conv2d", "add"]),
        ("MatMul", [(2, 3, 5), (5, 4)], {}, ["nn.matmul"]),
        ("MatMul", [(2, 3, 5), (2, 5, 4)], {}, ["nn.batch_matmul"]),
        ("Gemm", [(3, 5), (4, 5), (4,)], {"transB": 1}, ["nn.dense", "add"]),
        ("LayerNormalization", [(2, 3, 5), (5,), (5,)], {}, ["nn.layer_norm"]),
        ("BatchNormalization", [(2, 3, 5), *[(3,)] * 4], {}, ["nn.batch_norm", "tuple_get_item"]),
    ],
)
def test_what_back_ends_look_for_stays_whole(op, shapes, attrs, wanted):
    x, *constants = (abs(random(*shape, seed=seed)) for seed, shape in enumerate(shapes))
    assert imported_ops(*one_node(op, [x], constants, **attrs)) == wanted


def test_a_broadcast_constant_stays_small():
    model = parse("""
        g (float[4096] x) => (float[4096, 4096, 4096] y) <float[1] two = {2}> {
          shape = Constant<value_ints = [4096, 4096, 4096]>()
          huge = Expand(two, shape)
          squares = Mul(huge, huge)
          y = Add(x, squares)
        }""")
    module = OnnxModel.load(model).to_module()
    assert op_names(module) == ["add", "broadcast_to"]
    assert "dense_resource" not in str(module)


def test_integers_fold_exactly():
    model = parse("""
        g () => (int64[2] y) <int64[2] a = {9007199254740993, -9007199254740993}, int64 b = {3}> {
          product = Mul(a, b)
          quotient = Div(product, b)
          rest = Mod(a, b)
          y = Add(quotient, rest)
        }""")
    assert op_names(import_for(model, {})) == []
    assert run_interpreted(model, {})[0].tolist() == [2**53 + 1, -(2**53) - 1]


def test_outputs_that_are_inputs_constants_scalars_or_empty():
    model = parse("""
        g (float x, float[0, 3] none, float[2] w) => (float x, float[2] w, float[0, 3] y, float z)
          <float[2] w = {1, 2}> {
          y = Mul(none, x)
          z = ReduceSum<keepdims = 0>(y)
        }""")
    assert [each.name for each in OnnxModel.load(model).inputs] == ["x", "none"]
    assert_like_onnxruntime(model, {"x": random(), "none": random(0, 3)})


def test_names_may_hold_any_characters():
    names = ['in put"\\\n%0', "résultat/输出:0"]
    node = helper.make_node("Relu", names[:1], names[1:], name='"); @x')
    first, second = ([helper.make_tensor_value_info(name, 1, [2])] for name in names)
    model = helper.make_model(helper.make_graph([node], "g", first, second))
    text = OnnxModel.load(model).to_module().operation.get_asm(enable_debug_info=True)
    module = parse_module(text)
    assert input_names(entry_function(module)) + output_names(entry_function(module)) == names
    assert list(baton.compile(model).run({names[0]: random(2)})) == names[1:]


def test_nodes_in_any_order_and_dead_nodes():
    model = parse("""
        g (float[2] x) => (float[2] y) {
          y = Neg(t)
          unused = local.Unknown(x)
          t = Relu(x)
        }""")
    assert op_names(OnnxModel.load(model).to_module()) == ["nn.relu", "negative"]


def test_local_functions_with_attributes_and_omitted_inputs():
    model = parse("""
        g (float[5] x) => (float[5] y) <float top = {0.5}> {
          t = local.Outer<slope = 0.25>(x)
          y = local.Inner(t, top)
        }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Outer <slope> (a) => (b) { b = local.Inner<alpha: float = @slope>(a) }
        <domain: "local", opset_import: ["": 21]>
        Inner <alpha: float = 2.0> (a, high) => (b) {
          leaky = LeakyRelu<alpha: float = @alpha>(a)
          b = Clip(leaky, , high)
        }""")
    [y] = run_interpreted(model, {"x": np.float32([-4, -1, 0, 0.25, 3])})
    assert y.tolist() == [-2, -0.5, 0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, "y = Clip<min = -0.5>(x)"),
        (7, "y = Pad<pads = [0, 0, 1, 0, 0, 1, 0, 2], value = 3.0>(x)"),
        (7, "y = Slice<starts = [1], ends = [-1], axes = [2]>(x)"),
        (7, 'y = Upsample<scales = [1.0, 1.0, 2.0, 1.5], mode = "linear">(x)'),
        (7, "y, i = TopK<k = 2>(x)"),
        (7, "y = Dropout<ratio = 0.9>(x)"),
        (10, "s = Constant<value = float[4] {1, 1, 0.6, 2.5}>() y = Resize(x, s)"),
        (11, "a, y = Split<axis = 3, split = [1, 4]>(x)"),
        (11, "u = Unsqueeze<axes = [-1, 1]>(x) y = Squeeze<axes = [0]>(u)"),
        (11, "y = Softmax(x)"),
        (13, "y = Softmax(x)"),
        (13, "y = ReduceLogSumExp<axes = [-1, 1]>(x)"),
        (13, "y = LRN<size = 3>(x)"),
    ],
)
def test_each_opset_has_its_own_meaning(opset, node):
    model = parse(f"g (float[1, 3, 4, 5] x) => (y) {{ {node} }}", opset)
    inputs = {"x": random(1, 3, 4, 5)}
    assert_all_close(run_interpreted(model, inputs), run_onnxruntime(model, inputs))


def test_sparse_and_narrow_initializers():
    model = parse("g (float[2, 2] x) => (y) { w = Cast<to = 1>(narrow) y = Sum(x, w, sparse) }")
    model.graph.initializer.append(
        helper.make_tensor("narrow", onnx.TensorProto.INT4, [2], [-8, 7])
    )
    values = numpy_helper.from_array(np.float32([100]), "sparse")
    indices = numpy_helper.from_array(np.array([[1, 0]]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 2]))
    assert run_interpreted(model, {"x": np.zeros((2, 2), "f")})[0].tolist() == [[-8, 7], [92, 7]]


@pytest.mark.parametrize("external", [False, True])
def test_weights_are_read_from_their_files(tmp_path, external):
    model, inputs = one_node("Gemm", [random(2, 30)], [random(30, 20), random(20)])
    wanted = run_onnxruntime(model, inputs)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=external, location="weights.bin")
    source = OnnxModel.load(tmp_path / "m.onnx")
    for path in list(tmp_path.iterdir()):
        path.unlink()
    assert_all_close(interpret(source.to_module(), inputs).values(), wanted)


def test_a_model_and_its_data_as_links_into_a_cache(tmp_path):
    model, inputs = one_node("Gemm", [random(2, 30)], [random(30, 20)])
    wanted = run_onnxruntime(model, inputs)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin")
    for folder in "blobs", "snapshot":
        (tmp_path / folder).mkdir()
    for number, name in enumerate(["m.onnx", "weights.bin"]):
        (tmp_path / "snapshot" / name).symlink_to(
            (tmp_path / name).rename(tmp_path / f"blobs/{number}")
        )
    assert_all_close(run_interpreted(tmp_path / "snapshot/m.onnx", inputs), wanted)


@pytest.mark.full
def test_a_model_over_two_gigabytes(tmp_path):
    rows, width = 2**19 + 8, 1024
    table = np.memmap(tmp_path / "table.bin", np.float32, "w+", shape=(rows, width))
    table[-1] = last = random(width)
    table.flush()
    model = parse("g (int64[2] ids) => (y) { y = Gather(table, ids) }")
    weight = model.graph.initializer.add(name="table", data_type=1, dims=table.shape)
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="table.bin")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    [found] = run_compiled(tmp_path / "m.onnx", {"ids": np.array([rows - 1, 0])})
    np.testing.assert_array_equal(found, [last, np.zeros(width)])


def test_the_backend_runs_one_node():
    [y] = onnx_backend.run_node(
        helper.make_node("Sub", ["a", "b"], ["y"]), [np.int8(3), np.int8([1, 5])]
    )
    assert y.tolist() == [2, -2]


@pytest.mark.parametrize("freeze", [True, False])
def test_from_onnx(freeze):
    model = parse("""
        g (float[n, 2] x) => (y) <float[2] w = {1, -2}, int64[1] flat = {-1}> {
          product = Mul(x, w)
          y = Reshape(product, flat)
        }""")
    mod, params = relay.frontend.from_onnx(model, {"x": (3, 2)}, freeze_params=freeze)
    assert list(params) == ([] if freeze else ["w"])
    assert [each.name_hint for each in mod["main"].params] == ["x", *params]
    x = random(3, 2)
    result = relay.create_executor("debug", mod).evaluate()(x, **params)
    np.testing.assert_array_equal(result.numpy(), (x * np.float32([1, -2])).reshape(-1))
