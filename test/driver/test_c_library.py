"""What a shared library computes and refuses, called as its header says."""

import subprocess
from ctypes import byref, c_void_p

import numpy as np
import pytest
from suite import exported

import baton
from baton.cli import main
from baton.driver import plans
from baton.driver.c_library.header import DTYPES, prefix_for
from baton.errors import InputError, OptionError, UnsupportedError
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import parse_module
from baton.passes import run_pipeline
from support.c_libraries import STRICT, CError, CLibrary, Tensor
from support.onnx_models import assert_all_close, parse, run_onnxruntime
from support.programs import assert_close, assert_same_outputs, random, trace
from support.small_models import WEIGHT, layer, layer_result, save_layer, without_input_shapes


@pytest.fixture(scope="module")
def two_plans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c library")
    model = save_layer(folder / "layer.onnx", "n")
    shapes = "--shape", "x=2x64", "--shape", "x=300x64"
    assert main(["compile", str(model), *shapes, "-o", str(folder / "liblayer.so")]) == 0
    model.unlink()
    assert {path.name for path in folder.iterdir()} == {"liblayer.so", "liblayer.h"}
    with CLibrary(folder / "liblayer.h") as library:
        library.path = folder / "liblayer.so"
        yield library


def test_shapes_choose_the_plan_and_plans_share_their_weights(two_plans):
    for rows in (2, 300, 2):
        x = random(rows, 64, seed=rows)
        assert_close(two_plans(x)["y"], layer_result(x))
    assert two_plans.path.stat().st_size < 2 * WEIGHT.nbytes


def test_descriptions(two_plans):
    x, y = two_plans.input(0).contents, two_plans.output(0).contents
    assert (x.name, x.data, x.rank, x.shape[:2]) == (b"x", None, 2, [-1, 64])
    assert (y.name, y.dtype, y.shape[:2]) == (b"y", two_plans.dtypes[WEIGHT.dtype], [-1, 160])
    assert not two_plans.input(1) and not two_plans.output(-1)


def test_it_exports_only_its_own_names_and_needs_only_the_c_library(two_plans):
    def words(*command):
        return subprocess.check_output([*command, two_plans.path], text=True).split()

    names = set(words("nm", "--dynamic", "--defined-only", "--just-symbols"))
    assert names == {f"baton_layer_{n}" for n in ("input", "output", "create", "run", "destroy")}
    libraries = {word for word in words("readelf", "--dynamic") if word.startswith("[")}
    assert libraries == {"[liblayer.so]", "[libm.so.6]", "[libpthread.so.0]", "[libc.so.6]"}


X = random(2, 64)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("dtype", 2, "the input 'x' must be float32"),
        ("rank", 1, "not compiled for these shapes, but for x=2x64 or x=300x64"),
        ("shape", (3, 64), "not compiled for these shapes"),
        ("data", None, "the input 'x' has no data"),
        ("data", X.ctypes.data + 1, "the input 'x' is not aligned"),
    ],
    ids=["dtype", "rank", "shape", "null", "unaligned"],
)
def test_a_wrong_input_leaves_the_outputs_alone(two_plans, field, value, message):
    tensor, output = two_plans.tensor(X), Tensor(rank=77)
    setattr(tensor, field, value)
    with pytest.raises(CError, match=message):
        two_plans.run(two_plans.session, byref(tensor), byref(output))
    assert bytes(output) == bytes(Tensor(rank=77))
    assert_close(two_plans(X)["y"], layer_result(X))


def test_wrong_arguments(two_plans):
    tensor, session = byref(two_plans.tensor(X)), c_void_p(1)
    for function, arguments, message in [
        (two_plans.run, (None, tensor, tensor), "the session is NULL"),
        (two_plans.run, (two_plans.session, None, tensor), "the inputs are NULL"),
        (two_plans.run, (two_plans.session, tensor, None), "the outputs are NULL"),
        (two_plans.create, (None, 1), "the place for the session is NULL"),
        (two_plans.create, (byref(session), -1), "from 1 to 1024, or 0"),
        (two_plans.create, (byref(session), 1025), "from 1 to 1024, or 0"),
    ]:
        with pytest.raises(CError, match=message):
            function(*arguments)
    assert session.value is None


def test_sizes_that_depend_on_data_and_a_failed_check(tmp_path):
    def body(table, indices):
        taken = ops.take(table, indices, axis=0, mode="error")
        return ops.argwhere(taken), ops.sin(taken), table, ops.sum(indices)

    table, indices = np.eye(5, 40, dtype="f4"), np.arange(900, dtype="i4") % 5
    module, _ = trace(body, table, indices)
    with CLibrary(baton.compile_library(module, tmp_path / "libtake.so")) as library:
        assert library.output(0).contents.shape[:2] == [-1, 2]
        with pytest.raises(CError, match="index"):
            library(table, indices + 1)
        for each in (table, 0 * table, 1 - table):
            expected = interpret(module, {"x0": each, "x1": indices})
            assert_same_outputs(library(each, indices), expected)


def test_every_dtype_and_tensors_with_no_axes_or_no_elements(tmp_path):
    arrays = [*(random(5, dtype=name) for name in DTYPES), np.array(2.5), np.zeros((0, 3))]
    module, inputs = trace(lambda *xs: tuple(ops.reshape(x, newshape=[-1]) for x in xs), *arrays)
    with CLibrary(baton.compile_library(module, tmp_path / "libtypes.so")) as library:
        assert_same_outputs(library(*arrays), interpret(module, inputs), tolerance=0)


def test_a_loop(tmp_path):
    model = parse("""g (int64 count, bool go, float[2] x) => (float[2] y) {
        y = Loop(count, go, x)
        <body = step (int64 i, bool on, float[2] a) => (bool again, float[2] b) {
            again = Identity(on) b = Add(a, a) }> }""")
    with CLibrary(baton.compile_library(model, tmp_path / "libloop.so")) as library:
        for count in (0, 5):
            found = library(np.array(count), np.array(True), np.array([1, 3], "f4"))
            assert found["y"].tolist() == [2**count, 3 * 2**count]


def test_a_model_with_no_inputs(tmp_path):
    model = parse("g () => (float[2] y) { y = Constant<value = float[2] {3, 4}>() }")
    with CLibrary(baton.compile_library(model, tmp_path / "libconstant.so")) as library:
        assert library()["y"].tolist() == [3, 4]


@pytest.mark.full
@pytest.mark.parametrize("name", ["resnet18", "minilm"])
def test_real_models(tmp_path, name):
    path = exported(name)
    inputs = dict(np.load(path.with_suffix(".npz")))
    shapes = {name: x.shape for name, x in inputs.items()}
    with CLibrary(baton.compile_library(path, tmp_path / "libreal.so", shapes=shapes)) as library:
        names = [library.input(i).contents.name.decode() for i in range(len(inputs))]
        found = library(*map(inputs.get, names))
    assert_all_close(found.values(), run_onnxruntime(path, inputs), tolerance=1e-4)


def test_any_names_stay_text(tmp_path):
    names = ["*/ int x; /*", "a\n#error\r#error \\", '"%s??/', "größe $prefix \u202e"]
    model = parse("g (float[1] a, float[1] b) => (float[1] c, float[1] d) {c=Neg(a) d=Abs(b)}")
    values = *model.graph.input, *model.graph.output
    for value, name in zip(values, names, strict=True):
        value.name = name
    for node, source, result in zip(model.graph.node, names[:2], names[2:], strict=True):
        node.input[0], node.output[0] = source, result
    header = baton.compile_library(model, tmp_path / '-7 "模"; $(x)\n*.so')
    for language, standard in (("c", "c99"), ("c++", "c++11")):
        flags = "-fsyntax-only", "-x", language, f"-std={standard}", *STRICT
        subprocess.run(["gcc", *flags, header], check=True)
    with CLibrary(header) as library:
        one = np.ones(1, "f4")
        assert library(one, -one) == {names[2]: -1, names[3]: 1}
        assert library.input(1).contents.name.decode() == names[1]
        with pytest.raises(CError) as failure:
            library(one.astype("f8"), one)
        assert repr(names[0]) in str(failure.value)


@pytest.mark.parametrize(
    ("stem", "prefix"),
    [
        ("libResNet-50.v2", "baton_ResNet_50_v2"),
        ("3d", "baton_3d"),
        ("lib模型", "baton_u6a21_u578b"),
        ("lib", "baton_model"),
    ],
)
def test_prefixes(stem, prefix):
    assert prefix_for(stem) == prefix


def test_the_cache_gives_the_same_bytes_and_does_not_mix_them_with_an_artifacts(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)
    path, library = save_layer(tmp_path / "layer.onnx", "2"), tmp_path / "liblayer.so.1"
    assert baton.compile_library(path, library) == tmp_path / "liblayer.h"
    cold = library.read_bytes()
    assert_close(baton.compile(path).run({"x": X})["y"], layer_result(X))
    monkeypatch.setattr(plans, "build_plan", None)
    baton.compile_library(path, library)
    assert library.read_bytes() == cold


def partitioned():
    module, _ = trace(lambda x: ops.nn.dense(x, ops.constant(random(8, 64))), X)
    run_pipeline(module, "relay-offload{backend=dnnl}")
    return module


MANY_AXES = "!t = tensor<{}f32> func.func @main(%x: !t) -> !t {{ return %x : !t }}"
RESHAPING = "g (float[6] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }"


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (layer, {"target": "cuda"}, "runs on a CPU, not cuda"),
        (partitioned, {}, "cannot offload to dnnl"),
        (
            lambda: without_input_shapes(layer()),
            {},
            "open axes; give numbers for them in --shape x=",
        ),
        (lambda: parse(RESHAPING), {}, "'shape' decides a shape"),
        (lambda: parse_module(MANY_AXES.format("1x" * 17)), {}, "17 axes.*may have 16"),
    ],
)
def test_what_cannot_be_exported(tmp_path, make, options, message):
    with pytest.raises((InputError, UnsupportedError), match=message):
        baton.compile_library(make(), tmp_path / "libx.so", **options)
    assert not list(tmp_path.iterdir())


def test_offloading_and_a_wrong_suffix_are_refused_before_the_model_is_read(capsys):
    assert main(["compile", "missing.onnx", "--offload", "dnnl", "-o", "libx.so"]) == 1
    assert "cannot offload to dnnl" in capsys.readouterr().err
    with pytest.raises(OptionError, match=r"must end in \.so"):
        baton.compile_library("missing.onnx", "libx.a")
