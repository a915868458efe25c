"""Past a limit, every front end refuses at once. Each case runs under a cap on memory and time."""

import io
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.lib import format as npy

import baton
from baton import relay
from baton.cli import main
from baton.errors import ModelError
from baton.support import limits
from support.capped import capped, run_command
from support.onnx_models import parse
from support.small_models import save_layer

MOST_MEGABYTES = 200
DEEP = limits.MOST_NESTING + 1


def onnx_graph(body, inputs="float[2, 3] x", functions=""):
    return parse(f"g ({inputs}) => (y) {{ {body} }} {functions}").SerializeToString()


def ints(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


def number(name, value):
    return f"{name} = Constant<value_int = {value}>() "


def onnx_functions(count, calls):
    """Each calls the one before so many times."""
    header = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    text = f"{header} F0 (v0) => (v1) {{ v1 = Relu(v0) }}"
    for i in range(count):
        body = " ".join(f"v{k + 1} = local.F{i}(v{k})" for k in range(calls))
        text += f"{header} F{i + 1} (v0) => (v{calls}) {{ {body} }}"
    return onnx_graph(f"y = local.F{count}(x)", functions=text)


def onnx_loops(depth, trips):
    body = "v0 = Add(a0, a0)"
    for i in range(depth):
        inner = f"b{i} (int64 i{i}, bool c{i}, float[2, 3] a{i}) => (c{i}, v{i}) {{ {body} }}"
        body = f'v{i + 1} = Loop(n, "", a{i + 1}) <body = {inner}>'
    return onnx_graph(f"{number('n', trips)} a{depth} = Identity(x) {body} y = Identity(v{depth})")


def sparse_giant():
    model = parse("g (float x) => (y) { y = Add(x, w) }")
    values, indices = np.float32([1]), np.int64([0])
    parts = onnx.numpy_helper.from_array(values, "w"), onnx.numpy_helper.from_array(indices)
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [2**30]))
    return model.SerializeToString()


def relay_text(body, parameter="float32", definitions=""):
    return f'#[version = "0.0.5"]\n{definitions}\ndef @main(%v0: {parameter}) {{ {body} }}'.encode()


def chain(count, line):
    return "".join(line.format(old=i, new=i + 1) for i in range(count))


def mlir_identity(type_, prelude=""):
    return f"{prelude}\nfunc.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}".encode()


def mlir_calls(count):
    t = "tensor<f32>"

    def function(name, callee):
        call = f"call @{callee}({{}}) : ({t}) -> {t}"
        body = f"%a = {call.format('%x')}\n%b = {call.format('%a')}\nreturn %b : {t}"
        return f"func.func {name}(%x: {t}) -> {t} {{\n{body}\n}}\n"

    text = f"func.func private @f0(%x: {t}) -> {t} {{ return %x : {t} }}\n"
    text += "".join(function(f"private @f{i + 1}", f"f{i}") for i in range(count))
    return (text + function("@main", f"f{count}")).encode()


def branches(depth):
    return relay_text("if (%v0) { 1 } else " * depth + "{ 2 }", "bool")


TOO_LARGE = {
    "input.onnx": (lambda: onnx_graph("y = Relu(x)", "float[1048576, 1048576] x"), "elements"),
    "rank.onnx": (lambda: onnx_graph("y = Relu(x)", f"float{[1] * 33} x"), "33 axes"),
    "fill.onnx": (lambda: onnx_graph(ints("s", 2**20, 2**20) + "y = ConstantOfShape(s)"), "shape"),
    "expand.onnx": (lambda: onnx_graph(ints("s", 2**40, 2, 3) + "y = Expand(x, s)"), "elements"),
    "tile.onnx": (lambda: onnx_graph(ints("s", 2**20, 2**20) + "y = Tile(x, s)"), "elements"),
    "pad.onnx": (lambda: onnx_graph(ints("s", 0, 0, 2**30, 2**30) + "y = Pad(x, s)"), "elements"),
    "range.onnx": (
        lambda: onnx_graph(number("a", 1) + number("b", 2**50) + "y = Range(a, b, a)"),
        "elements",
    ),
    "long-shape.onnx": (
        lambda: onnx_graph(ints("n", 2**28) + "s = Expand(n, n) y = Reshape(x, s)"),
        "elements in a shape",
    ),
    "pool.onnx": (
        lambda: onnx_graph("p, y = MaxPool<kernel_shape = [2]>(x)", f"float[1, 1, {2**27}] x"),
        "a table",
    ),
    "sparse.onnx": (sparse_giant, "a table"),
    "sequence.onnx": (
        lambda: onnx_graph("s = SplitToSequence(x) y = SequenceLength(s)", f"float[{2**30}] x"),
        "in a sequence",
    ),
    "functions.onnx": (lambda: onnx_functions(40, calls=2), "nodes"),
    "nesting.onnx": (lambda: onnx_functions(DEEP, calls=1), "nest"),
    "loops.onnx": (lambda: onnx_loops(25, trips=1000), "nodes"),
    "input.relay": (lambda: relay_text("%v0", "Tensor[(1048576, 1048576), int8]"), "elements"),
    "rank.relay": (lambda: relay_text("expand_dims(%v0, axis=0, num_newaxis=33)"), "33 axes"),
    "fill.relay": (lambda: relay_text(f'ones(shape=[{2**40}], dtype="int8")'), "elements"),
    "functions.relay": (
        lambda: relay_text(
            "@f40(%v0)",
            definitions="def @f0(%x: float32) { -%x }"
            + chain(40, "def @f{new}(%x: float32) {{ @f{old}(@f{old}(%x)) }}"),
        ),
        "nodes",
    ),
    "closures.relay": (
        lambda: relay_text(
            "let %f0 = fn (%x: float32) { -%x };"
            + chain(40, "let %f{new} = fn (%x: float32) {{ %f{old}(%f{old}(%x)) }};")
            + "%f40(%v0)"
        ),
        "nodes",
    ),
    "tuples.relay": (
        lambda: relay_text(chain(60, "let %v{new} = (%v{old}, %v{old});") + "%v60"),
        "items",
    ),
    "nested-tuples.relay": (lambda: relay_text("(" * 2000 + "%v0" + ",)" * 2000), "nest"),
    "branches.relay": (lambda: branches(DEEP), "nest"),
    "many-branches.relay": (lambda: branches(2100), "nest"),
    "input.mlir": (lambda: mlir_identity("tensor<1048576x1048576xf32>"), "elements"),
    "rank.mlir": (lambda: mlir_identity(f"tensor<{'1x' * 33}f32>"), "33 axes"),
    "functions.mlir": (lambda: mlir_calls(40), "nodes"),
    "tuples.mlir": (
        lambda: mlir_identity(
            "!t60", "!t0 = tensor<f32>\n" + chain(60, "!t{new} = tuple<!t{old}, !t{old}>\n")
        ),
        "items",
    ),
    "nested-tuples.mlir": (lambda: mlir_identity("tuple<" * DEEP + "i1" + ">" * DEEP), "nest"),
    "regions.mlir": (lambda: b"module {" * 100_000 + b"}" * 100_000, "nest"),
    "attributes.mlir": (
        lambda: b"module attributes {a.b = %s} {}" % (b"[" * 100_000 + b"]" * 100_000),
        "nest",
    ),
}


def assert_refused(folder, command, *words, seconds=10):
    (status, message), megabytes = capped(run_command, folder, command, seconds=seconds)
    assert status == 1 and message.count("baton: error: ") == 1, message
    assert [word for word in words if word not in message] == [], message
    assert megabytes < MOST_MEGABYTES


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_model_past_a_limit(tmp_path, name):
    make, what = TOO_LARGE[name]
    (tmp_path / name).write_bytes(make())
    assert_refused(tmp_path, f"compile {name}", name, what, "limit")


def test_a_long_loop_that_carries_a_sequence_is_not_unrolled(tmp_path):
    body = "b (int64 i, bool c, seq(float) s) => (c, t) { t = SequenceInsert(s, x) }"
    loop = f'e = SequenceEmpty() r = Loop(n, "", e) <body = {body}> y = SequenceLength(r)'
    (tmp_path / "m.onnx").write_bytes(onnx_graph(number("n", 2**40) + loop))
    assert capped(run_command, tmp_path, "import m.onnx -o m.mlir", seconds=30)[0] == (0, "")
    assert (tmp_path / "m.mlir").read_text().count("relay.while") == 1


@pytest.mark.full
def test_a_loop_that_would_be_unrolled_without_end(tmp_path):
    body = "b (int64 i, bool c, optional(float) s) => (c, s) {}"
    loop = f'e = Optional<type: type_proto = float>() r = Loop(n, "", e) <body = {body}>'
    loop += " y = OptionalHasElement(r)"
    (tmp_path / "m.onnx").write_bytes(onnx_graph(number("n", 2**40) + loop))
    assert_refused(tmp_path, "compile m.onnx", "m.onnx", "iterations", "limit", seconds=30)


@pytest.mark.full
def test_short_loops_inside_each_other_are_not_all_unrolled(tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_loops(3, trips=200))
    assert capped(run_command, tmp_path, "import m.onnx -o m.mlir", seconds=30)[0] == (0, "")
    assert (tmp_path / "m.mlir").read_text().count("relay.while") == 200 * 2


# Each would take 512 MB or more as a constant, which the cap would allow.
LEFT_TO_OPS = {
    "tile.onnx": lambda: onnx_graph(ints("s", 2**25) + ints("c", 1, 2, 3) + "y = Tile(c, s)"),
    "range.onnx": lambda: onnx_graph(number("a", 1) + number("b", 2**26) + "y = Range(a, b, a)"),
    "sum.onnx": lambda: onnx_graph(
        ints("s", 2**25, 3) + ints("c", 1, 2, 3) + number("a", 0) + "e = Expand(c, s)"
        " y = CumSum(e, a)"
    ),
    "tile.relay": lambda: relay_text(f"tile(arange(0, 3, 1), reps=[{2**26}])"),
    "range.relay": lambda: relay_text(f"arange(0, {2**27}, 1)"),
    "broadcast.relay": lambda: relay_text(f"broadcast_to(arange(0, 2, 1), shape=[{2**26}, 2])"),
}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", LEFT_TO_OPS)
def test_what_is_too_large_to_fold_is_left_to_ops(tmp_path, name):
    (tmp_path / name).write_bytes(LEFT_TO_OPS[name]())
    result, megabytes = capped(run_command, tmp_path, f"compile {name} -o out", seconds=60)
    assert result == (0, "")
    assert megabytes < MOST_MEGABYTES and (tmp_path / "out").stat().st_size < 1 << 20


def test_an_op_that_is_not_folded_gives_the_same_values(tmp_path):
    count = limits.MOST_FOLDED_ELEMENTS // 2
    body = ints("s", count) + ints("c", 1, 2, 3) + "t = Tile(c, s) y = Gather(t, x)"
    (path := tmp_path / "m.onnx").write_bytes(onnx_graph(body, "int64[3] x"))
    assert baton.compile(path).run({"x": np.int64([0, 4, -1])})["y"].tolist() == [1, 2, 3]


def test_small_steps_of_folding_do_not_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr("baton.ir.folding.MOST_GROWN_ELEMENTS", 1024)
    steps = (f"n{i} = Neg(c{i}) c{i + 1} = Concat<axis = 0>(c{i}, n{i}) " for i in range(17))
    body = ints("c0", 1, 2) + "".join(steps) + "y = Gather(c17, x)"
    (path := tmp_path / "m.onnx").write_bytes(onnx_graph(body, "int64[3] x"))
    (model := baton.compile(path)).save(tmp_path / "out")
    assert model.run({"x": np.int64([0, 3, -1])})["y"].tolist() == [1, -2, -2]
    assert (tmp_path / "out").stat().st_size < 1 << 20


def test_the_buffer_of_a_long_scan_is_no_weight(tmp_path):
    step = "b (float[1] s, float[1] v) => (t, u) { t = Add(s, v) u = Neg(t) }"
    body = f"last, y = Scan<num_scan_inputs = 1, body = {step}>(z, x)"
    (path := tmp_path / "m.onnx").write_bytes(onnx_graph(body, f"float[1] z, float[{2**20}, 1] x"))
    (model := baton.compile(path)).save(tmp_path / "out")
    found = model.run({"z": np.float32([0]), "x": np.ones((2**20, 1), np.float32)})["y"]
    np.testing.assert_array_equal(found[:, 0], -np.arange(1, 2**20 + 1))
    assert (tmp_path / "out").stat().st_size < 1 << 20


def test_programs_built_in_python():
    giant = relay.var("x", shape=(2**20, 2**20))
    with pytest.raises(ModelError, match=f"the limit is {limits.MOST_ELEMENTS} elements"):
        relay.build(baton.IRModule.from_expr(relay.exp(giant)), "llvm")

    outer = relay.var("x", shape=(relay.Any(), 1))
    product = baton.IRModule.from_expr(outer * relay.transpose(outer))
    with pytest.raises(ModelError, match=r"\[1048576, 1048576\], and the limit"):
        baton.compile(product, shapes={"x": (2**20, 1)})

    wide = relay.broadcast_to(relay.const(np.int8([1, 2])), (2**30, 2))
    folded = relay.transform.FoldConstant()(baton.IRModule.from_expr(wide))
    assert folded["main"].body.op.name == "broadcast_to"


def test_functions_that_multiply_by_being_passed_around(tmp_path, monkeypatch):
    """Only inlining can tell how far these go, so the limit is lowered to keep the test short."""
    monkeypatch.setattr(limits, "MOST_NODES", 500)
    twice = "def @twice(%f: fn (float32) -> float32) { fn (%x: float32) { %f(%f(%x)) } }"
    body = "@twice(" * 40 + "fn (%x: float32) { -%x }" + ")" * 40 + "(%v0)"
    (path := tmp_path / "m.relay").write_bytes(relay_text(body, definitions=twice))
    with pytest.raises(ModelError, match="more than 500 nodes"):
        baton.compile(path)


def header(shape, descr="<f4"):
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(buffer := io.BytesIO(), fields)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    save_layer(folder / "open.onnx", "n")
    (folder / "open.mlir").write_bytes(mlir_identity("tensor<?x64xf32>"))
    shapes = ["--shape", "input0=1x64", "--shape", "input0=2x64"]
    assert main(["compile", str(folder / "open.mlir"), *shapes]) == 0
    (folder / "claim.npy").write_bytes(header((2**34, 64)))
    with zipfile.ZipFile(folder / "claim.npz", "w") as archive:
        archive.writestr("x.npy", header((2**34, 64)))
    with (
        zipfile.ZipFile(folder / "bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("input0.npy", "w") as member,
    ):
        member.writelines([header((2**26,)), *[bytes(1 << 20)] * 256])
    return folder


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"compile open.onnx --shape x={2**40}x64", ["open.onnx", "'x'", "limit"]),
        (f"bench open.onnx --shape x={10**30}x64", ["open.onnx", "'x'", "limit"]),
        (f"import open.mlir --shape input0={10**30}x64", ["open.mlir", "'input0'", "limit"]),
        (f"bench open.baton --shape input0={2**40}x64", ["open.baton", "'input0'", "limit"]),
        (f"bench open.baton --shape input0={2**29}x64", ["open.baton", "out of memory"]),
        ("run open.onnx --inputs claim.npy", ["claim.npy", f"needs {2**42} bytes, but has 0"]),
        ("run open.onnx --inputs claim.npz", ["claim.npz", f"needs {2**42} bytes, but has 0"]),
        ("quantize open.onnx --calibration claim.npz -o q", ["claim.npz", f"needs {2**42} bytes"]),
        ("run open.baton --inputs bomb.npz", ["bomb.npz", f"?x64, but has {2**26}"]),
    ],
)
def test_giant_shapes_and_inputs(files, command, words):
    assert_refused(files, command, *words)


def test_the_docs_state_each_limit():
    text = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    stated = [line.split("|")[2].strip() for line in text.splitlines() if line.startswith("| ")]
    values = [value for name, value in vars(limits).items() if name.startswith("MOST_")]
    shown = [str(value) if value < 1000 else f"2^{value.bit_length() - 1}" for value in values]
    assert stated[2 : 2 + len(shown)] == shown
