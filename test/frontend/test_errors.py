"""Models that are damaged, ill-formed, too large or unsupported, and runs that go wrong."""

import os
import pickle

import numpy as np
import onnx
import pytest

import baton
from baton.errors import InputError, ModelError, UnsupportedError
from baton.frontend.onnx import OnnxModel
from support.onnx_models import one_node, parse, run_compiled
from support.programs import assert_close, random
from support.small_models import WEIGHT, layer


def gemm():
    return one_node("Gemm", [random(2, 30)], [random(30, 20)])[0]


def load(model):
    return OnnxModel.load(model).to_module()


def test_all_unsupported_nodes_are_listed_at_once():
    model = parse(
        """g (float[1, 1, 2, 2] x) => (a, b, c, d, e) <int64[8] pads = {0, 0, 0, 0, 0, 0, 0, 0}> {
          [first] a = local.Strange(x)
          b = local.Strange(x)
          [norm] c = Gelu(x)
          [border] d = Pad<mode = "mirror">(x, pads)
          [extra] e = Relu<leak = 1>(x)
        }""",
        opset=13,
    )
    scopes = "['', 'encoder', 'encoder.layer.0', 'gelu']"
    model.graph.node[2].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    with pytest.raises(UnsupportedError) as caught:
        load(model)
    assert str(caught.value).splitlines()[1:] == [
        "  local.Strange: the op (2 nodes, first 'first')",
        "  Gelu: the op at opset 13 (1 node: 'norm in encoder.layer.0')",
        "  Pad: the attribute mode = 'mirror' (1 node: 'border')",
        "  Relu: the attribute leak at opset 13 (1 node: 'extra')",
    ]


def test_obstacles_that_depend_on_shapes_are_listed_together():
    model = parse("""g (float[1, 1, 2, 2, 2, 2] x) => (a, b) {
          pooled = MaxPool<kernel_shape = [1, 1, 1, 1]>(x)
          a = Relu(pooled)
          b = LpPool<kernel_shape = [1, 1, 1, 1]>(x)
        }""")
    with pytest.raises(
        UnsupportedError, match=r"MaxPool: 4 spatial axes .*\n  LpPool: 4 spatial axes"
    ):
        load(model)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Add(x, y) y = Relu(a)", "a cycle through node"),
        ("y = Add(x, nowhere)", "reads 'nowhere', which nothing defines"),
        ("z = Relu(x)", "an output is 'y', which nothing defines"),
        ("y = Relu(x) y = Neg(x)", "defines 'y' a second time"),
        ("y = Add(x)", "Add has 1 inputs, but takes at least 2"),
        ("y = Concat(x, x)", "needs the attribute axis"),
        ("y = Softmax<axis = 1.0>(x)", "needs the type INT for its attribute axis"),
        ("[here] y = Softmax<axis = 2>(x)", r"node 'here' \(Softmax\): axis 2 is out of range"),
        ("[here] y = MatMul(x, x)", "node 'here' .* multiplies rows of 3 with columns of 2"),
        (
            "y = Scan<num_scan_inputs = 1099511627776, body = b (float[3] r) => (r) {}>(x)",
            "num_scan_inputs is 1099511627776, but it has 1 inputs",
        ),
        (
            "a = Constant<value_ints = [0]>() w = Unsqueeze(x, a) y = GRU(w, w, w)",
            r"W is float32\[1, 2, 3\], but its axis 1 must be 3 \* 3",
        ),
        ("y = DepthToSpace<blocksize = 2>(x)", r"operands \(float32\[2, 3\]\) .* do not fit"),
        ("s = Constant<value_ints = [1048576, 1048576]>() y = ConstantOfShape(s)", "the limit is"),
        (f"s = Constant<value_ints = {[1] * 33}>() y = Expand(x, s)", "33 axes"),
    ],
)
def test_ill_formed_graphs(body, message):
    with pytest.raises(ModelError, match=message):
        load(parse(f"g (float[2, 3] x) => (y) {{ {body} }}"))


def test_a_function_that_calls_itself():
    model = parse("""g (float x) => (y) { y = local.F(x) }
        <domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F(a) }""")
    with pytest.raises(ModelError, match="nest more than"):
        load(model)


def test_a_long_chain_needs_no_recursion():
    nodes = " ".join(f"v{i + 1} = Identity(v{i})" for i in reversed(range(3000)))
    assert load(parse(f"g (float v0) => (v3000) {{ {nodes} }}")).operation.verify()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "the file is empty"),
        (gemm().SerializeToString()[:900], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "a Git LFS pointer"),
        (b"PK\x03\x04" + bytes(40), "PyTorch checkpoint"),
        (pickle.dumps({"weight": 1}, protocol=2), "PyTorch checkpoint"),
        (b"just some text\n", "not an ONNX model"),
    ],
    ids=["missing", "empty", "truncated", "lfs", "zip", "pickle", "text"],
)
def test_files_that_are_not_models(tmp_path, content, message):
    path = tmp_path / "my modèle.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=f"my modèle.onnx: .*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("absent.bin", "'absent.bin' is missing"),
        ("short.bin", "short.bin is truncated"),
        ("pointer.bin", "pointer.bin lacks the tensor .* Git LFS pointer"),
        ("../outside.bin", "outside the model's folder"),
        ("{folder}/outside.bin", "outside the model's folder"),
        ("{folder}/model/short.bin", "outside the model's folder"),
        ("linked/outside.bin", "outside the model's folder"),
        ("link.bin", "outside the model's folder"),
    ],
)
def test_external_data_must_be_beside_the_model(tmp_path, location, message):
    model, folder = gemm(), tmp_path / "model"
    [weight] = model.graph.initializer
    folder.mkdir()
    (folder / "pointer.bin").write_bytes(b"version https://git-lfs")
    (folder / "short.bin").write_bytes(weight.raw_data[:-1])
    (tmp_path / "outside.bin").write_bytes(weight.raw_data)
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    (folder / "linked").symlink_to(tmp_path)
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location.format(folder=tmp_path))
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match=message):
        load(folder / "m.onnx")
    with pytest.raises(ModelError, match="give the model by its path"):
        load(model)


SNAPSHOT = "hub/models--a--b/snapshots/0123/onnx"


@pytest.mark.parametrize(
    ("model_at", "data_at", "is_taken"),
    [
        ("hub/models--a--b/blobs/1", "hub/models--a--b/blobs/2", True),
        ("hub/blobs/aa/1", "hub/blobs/bb/2", True),
        ("hub/models--a--b/blobs/1", "hub/blobs/bb/2", True),
        ("hub/models--a--b/blobs/1", "hub/token", False),
    ],
)
def test_links_of_the_hugging_face_cache(tmp_path, model_at, data_at, is_taken):
    (folder := tmp_path / SNAPSHOT).mkdir(parents=True)
    onnx.save(layer(), folder / "m.onnx", save_as_external_data=True, location="m.data")
    for name, place in ("m.onnx", tmp_path / model_at), ("m.data", tmp_path / data_at):
        place.parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(place)
        (folder / name).symlink_to(os.path.relpath(place, folder))
    if is_taken:
        assert_close(OnnxModel.load(folder / "m.onnx").read_parameters()["w"], WEIGHT)
    else:
        with pytest.raises(ModelError, match="outside the model's folder"):
            load(folder / "m.onnx")


def test_a_link_to_a_model_finds_the_data_beside_that(tmp_path):
    (folder := tmp_path / "real").mkdir()
    onnx.save(layer(), folder / "m.onnx", save_as_external_data=True, location="m.data")
    (link := tmp_path / "link.onnx").symlink_to(folder / "m.onnx")
    assert_close(OnnxModel.load(link).read_parameters()["w"], WEIGHT)


def test_a_file_that_is_overwritten_while_in_use(tmp_path):
    onnx.save(gemm(), path := tmp_path / "m.onnx")
    source = OnnxModel.load(path)
    path.write_bytes(bytes(path.stat().st_size))
    os.utime(path, ns=(0, 0))
    with pytest.raises(ModelError, match="has changed since the model was loaded"):
        source.to_module()


def test_an_index_out_of_range_names_its_node():
    model = parse("g (float[5, 2] table, int64[2] ids) => (y) { [embed] y = Gather(table, ids) }")
    compiled, table = baton.compile(model), random(5, 2)
    for bad in 5, -6, 2**40:
        with pytest.raises(InputError, match=r"node 'embed': .*out of range"):
            compiled.run({"table": table, "ids": np.array([0, bad])})
    found = compiled.run({"table": table, "ids": np.array([4, -5])})["y"]
    np.testing.assert_array_equal(found, table[[4, 0]])


def test_the_lowest_integer_over_minus_one_does_not_stop_the_process():
    lowest = np.iinfo(np.int32).min
    [y] = run_compiled(*one_node("Div", [np.int32([lowest, 7]), np.int32([-1, -2])]))
    assert y.tolist() == [lowest, -3]


@pytest.mark.parametrize("op", ["Div", "Mod"])
@pytest.mark.parametrize("inputs", [0, 1, 2])
def test_integer_division_by_zero_is_an_error_of_the_run(op, inputs):
    operands = np.int32([7, 7]), np.int32([1, 0])
    source, feeds = one_node(op, operands[:inputs], operands[inputs:])
    model = baton.compile(source)
    with pytest.raises(baton.InputError, match="node 'y0': an integer is divided by zero"):
        model.run(feeds)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Cast<to = 8>(x)", "the attribute to = STRING"),
        ("y = Conv(x, x)", "needs a batch axis, a channel axis and at least one more"),
    ],
)
def test_causes_are_given_in_words(body, message):
    with pytest.raises(baton.BatonError, match=message):
        baton.compile(parse(f"g (float[2, 3] x) => (y) {{ {body} }}"))


def test_from_onnx_says_what_to_do_about_any():
    model = parse("g (float[N] x) => (y) { y = Relu(x) }")
    with pytest.raises(baton.UnsupportedError, match=r"'x' has Any\(\) in it; give numbers"):
        baton.relay.frontend.from_onnx(model, {"x": [baton.relay.Any()]}, convert_config={})


def test_attributes_that_onnx_refuses_to_expand():
    model = parse("g (uint8[2, 3] x) => (y) { y = Pack<bits = 99>(x) }", opset=29)
    with pytest.raises(ModelError, match=r"\(Pack\): ONNX does not define it .* bits must be"):
        load(model)
