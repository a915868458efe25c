"""Wherever a tensor lies, its file is part of the cache's key, and no output replaces it."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import baton
from baton.cli.main import main
from baton.driver import plans
from baton.errors import OptionError
from baton.frontend.onnx.weights import tensors_in
from support.onnx_models import parse

X = np.float32([10, 20])
W = "float[2] {7, 7}"
LOCAL = '<domain: "local", opset_import: ["": 21]>'
FUNCTION = "f <v> (a) => (b) { w = Constant<value: tensor = @v>() b = Add(a, w) }"


def branching(nodes, initializers=""):
    return f"""{{ c = Constant<value = bool {{1}}>() y = If(c) <
        then_branch = a () => (float[2] p) {initializers} {{ {nodes} p = Add(x, w) }},
        else_branch = b () => (float[2] q) {{ q = Neg(x) }}> }}"""


PLACES = {
    "constant": f"{{ w = Constant<value = {W}>() y = Add(x, w) }}",
    "fill": """{ s = Shape(x) w = ConstantOfShape<value = float[1] {7}>(s) y = Add(x, w) }""",
    "branch constant": branching(f"w = Constant<value = {W}>()"),
    "branch initializer": branching("", "<float[2] w = {7, 7}>"),
    "function body": f"""{{ y = local.f(x) }}
        {LOCAL} f (a) => (b) {{ w = Constant<value = {W}>() b = Add(a, w) }}""",
    "function argument": f"{{ y = local.f<v = {W}>(x) }} {LOCAL} {FUNCTION}",
    "function default": f"{{ y = local.f(x) }} {LOCAL} {FUNCTION.replace('<v>', f'<v = {W}>')}",
    "sparse initializer": "{ y = Add(x, w) }",
    "sparse constant": "{ y = Add(x, w) }",
}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)


def save(place, location="m.data", name="m.onnx"):
    """A model of `y = x + w`, where `w` is 1 and lies in an external file."""
    model = parse(f"g (float[2] x) => (float[2] y) {PLACES[place]}")
    parts = map(numpy_helper.from_array, (np.float32([7, 7]), np.arange(2)), ("w", "i"))
    sparse = helper.make_sparse_tensor(*parts, [2])
    if place == "sparse initializer":
        model.graph.sparse_initializer.append(sparse)
    if place == "sparse constant":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    (tensor,) = (each for each in tensors_in(model) if each.data_type == each.FLOAT)
    for field in ("raw_data", "float_data"):
        tensor.ClearField(field)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    Path(name).write_bytes(model.SerializeToString())
    np.ones(2, np.float32).tofile(location)


def assert_refused(capsys, kept, *words):
    before = Path(kept).read_bytes()
    assert main(words) == 2
    assert "is an input of this command" in capsys.readouterr().err
    assert Path(kept).read_bytes() == before


@pytest.mark.parametrize("place", PLACES)
def test_new_weights_give_a_new_answer_and_cannot_be_overwritten(place, capsys):
    save(place)
    for value in (1, 2):
        np.full(2, value, np.float32).tofile("m.data")
        assert baton.compile("m.onnx").run({"x": X})["y"].tolist() == [10 + value, 20 + value]
    assert_refused(capsys, "m.data", "compile", "m.onnx", "-o", "m.data")


def test_the_file_of_an_unused_tensor_may_be_missing():
    save("constant")
    model = onnx.load("m.onnx", load_external_data=False)
    model.graph.node[1].input[1] = "x"
    Path("m.onnx").write_bytes(model.SerializeToString())
    Path("m.data").unlink()
    assert baton.compile("m.onnx").run({"x": X})["y"].tolist() == [20, 40]


@pytest.mark.parametrize(
    ("location", "command"),
    [
        ("m.baton", "compile m.pb"),
        ("libm.h", "compile m.pb -o libm.so"),
        ("00-imported.mlir", "compile m.pb --dump ."),
        ("w", "import m.pb -o w"),
        ("w", "run m.pb -o w"),
        ("w", "tune m.pb --log w"),
        ("w", "quantize m.pb --calibration c.npz -o w"),
        ("w.dot", "viz m.pb -o w.dot"),
        ("w.npz", "check m.pb -o w.mlir"),
    ],
)
def test_no_output_of_a_command_replaces_the_weights(location, command, capsys):
    save("constant", location, "m.pb")
    assert_refused(capsys, location, *command.split())


def test_nor_does_one_replace_the_tuning_log(capsys):
    save("constant")
    Path("log").write_text("# hours of measurements\n")
    assert_refused(capsys, "log", "run", "m.onnx", "--tuning-log", "log", "-o", "log")


def test_nor_does_saving_from_python():
    save("constant")
    model = baton.compile("m.onnx")
    for name in ("m.onnx", "m.data"):
        with pytest.raises(OptionError, match="is an input"):
            model.save(name)
