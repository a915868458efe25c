"""Each command, and the one message that each kind of bad input gets."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from baton.cli import main
from baton.errors import InputError
from baton.runtime import TensorInfo
from baton.tools.arrays import read_arrays
from baton.tools.peak import Peak
from baton.tools.profile import Profile, TimedStep
from support.onnx_models import parse
from support.programs import assert_close, random
from support.small_models import layer, layer_result, save_layer, without_input_shapes

X = random(3, 64)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modèles et données")
    assert main(["compile", str(save_layer(folder / "layer.onnx"))]) == 0
    save_layer(folder / "open.onnx", "n")
    onnx.save(without_input_shapes(layer()), folder / "unranked.onnx")
    np.savez(folder / "in.npz", x=X)
    np.savez(folder / "name.npz", image=X)
    np.savez(folder / "shape.npz", x=X[:2])
    np.savez(folder / "dtype.npz", x=X > 0)
    np.savez(folder / "objects.npz", x=np.array([{}]))
    with zipfile.ZipFile(folder / "checkpoint.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    unknown = "g (float[3] x) => (float[3] y) { a = local.Foo(x) y = local.Bar(a) }"
    onnx.save(parse(unknown), folder / "unknown.onnx")
    for name, content in {
        "empty.onnx": b"",
        "cut.onnx": (folder / "layer.onnx").read_bytes()[:999],
        "cut.baton": (folder / "layer.baton").read_bytes()[:999],
        "cut.npz": (folder / "in.npz").read_bytes()[:99],
        "pointer.onnx": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
        "empty.mlir": b"",
        "wrong.mlir": b"func.func @main() {\n  relay.nonsense\n}",
        "binary.mlir": bytes(range(128, 256)),
        "cut.mlirbc": b"ML\xefR\x0d",
    }.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def baton(files, monkeypatch, capfd):
    """Runs a command among the files, and gives what it printed once its status is checked."""
    monkeypatch.chdir(files)

    def run(command, status=0):
        try:
            found = main(command.split())
        except SystemExit as stop:
            found = stop.code
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run


def assert_right_output(path="out.npz"):
    with np.load(path) as arrays:
        assert_close(arrays["y"], layer_result(X))
    Path(path).unlink()


def test_run_takes_inputs_in_ordinary_forms(baton):
    np.save("single.npy", np.asfortranarray(X))
    np.savez_compressed("wide.npz", x=X.astype("f8"))
    for inputs, notice in (
        ("in.npz", ""),
        ("single.npy", ""),
        ("wide.npz", "baton: note: converted the input 'x' from float64 to float32\n"),
    ):
        assert baton(f"run layer.baton --inputs {inputs} --output out.npz") == ("", notice)
        assert_right_output()
    assert baton("run layer.baton --inputs in.npz").out.startswith("y: float32 3x160\n")


def test_flags_that_come_too_late_for_an_artifact_get_a_notice(baton):
    printed = baton("run layer.baton --inputs in.npz --strict-math -O0")
    assert (
        printed.err
        == "baton: note: layer.baton is already compiled, so it ignores -O, --strict-math\n"
    )


@pytest.mark.parametrize(
    ("command", "notice"),
    [
        ("run layer.baton --shape x=2", "layer.baton is already compiled, so it ignores --shape"),
        ("viz open.onnx --shape x=2x64", "--shape gives way to the shapes in in.npz"),
        ("viz open.onnx --shape x=3x64", None),
    ],
)
def test_a_shape_that_the_inputs_overrule_gets_a_notice(baton, command, notice):
    assert baton(f"{command} --inputs in.npz").err == (f"baton: note: {notice}\n" if notice else "")


def test_compile_for_two_shapes(baton):
    assert baton("compile open.onnx --shape x=3,64 --shape x=2x64 -O1 -o two") == ("", "")
    baton("run two --inputs in.npz -o out.npz --threads 2")
    assert_right_output()
    assert "2x160" in baton("run two --inputs shape.npz").out


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("suffix", ["mlir", "mlirbc"])
def test_import_then_mlir_opt_then_run(baton, suffix):
    baton(f"import open.onnx --shape x=3x64 -o plain.{suffix}")
    assert Path(f"plain.{suffix}").read_bytes().startswith(b"ML\xefR") == (suffix == "mlirbc")
    plugin = f"--load-dialect-plugin={baton('plugin-path').out.strip()}"
    flags = [plugin, "--pass-pipeline=builtin.module(relay-optimize)"]
    flags += ["--emit-bytecode"] * (suffix == "mlirbc")
    subprocess.run(["mlir-opt", *flags, f"plain.{suffix}", "-o", f"fast.{suffix}"], check=True)
    assert "relay.fused" in baton(f"import fast.{suffix}").out
    baton(f"run fast.{suffix} --inputs in.npz -o out.npz")
    assert_right_output()


def test_bench(baton):
    figures = json.loads(baton("bench layer.baton --runs 3 --threads 2 --json").out)
    assert (figures["runs"], figures["threads"]) == (3, 2)
    assert 0 < figures["min_ms"] <= figures["median_ms"] <= figures["max_ms"]
    assert "(1 runs, " in baton("bench layer.baton --runs 1 --inputs in.npz").out


def test_profile(baton):
    (kernel,) = json.loads(baton("profile layer.baton --runs 3 --threads 1 --json").out)["kernels"]
    assert set(kernel["nodes"]) == {"product", "activation"}
    assert kernel["operations"] == 3 * 160 * (2 * 64 + 1)
    assert kernel["share"] == 1 and kernel["fraction_of_peak"] > 0
    header, row, total = baton("profile layer.baton --runs 3 --threads 1").out.splitlines()
    assert "GFLOP/s" in header and "matmul" in row and "measured peak" in total


def test_a_profile_compares_data_with_the_memory_that_can_hold_it():
    def fraction(**figures):
        step = {"kernel": "k", "nodes": (), "result": "", "schedule": "", "operations": 0}
        call = TimedStep(**step | {"bytes": 1000, "nanoseconds": 100} | figures)
        others = TimedStep(**step, bytes=10**6, weight_bytes=10**6, nanoseconds=1)
        peak = Peak(50, 20, {1000: 100, 10**6: 20})
        return Profile([call, others], peak, 1).rates([call])["fraction_of_peak"]

    assert fraction() == 0.1
    assert fraction(weight_bytes=1000) == 0.5
    assert fraction(operations=8000, products_per_lane=4) == 0.4
    assert fraction(operations=8000, schedule="winograd F(4,3)") == 1.6


def test_version(baton):
    assert "MLIR 19" in (text := baton("--version").out) and "CPU features:" in text


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_on_a_terminal_is_wiped_before_anything_else(baton, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    baton("compile open.onnx --shape x=1x64 -o one")
    *steps, last = terminal.getvalue().split("\r\x1b[K")
    assert any("relay-fuse" in step for step in steps) and last == ""

    Path("tosa.mlir").write_text("""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = tosa.exp %x : (tensor<4xf32>) -> tensor<4xf32>
      return %0 : tensor<4xf32>
    }""")
    baton("compile tosa.mlir", status=1)
    assert terminal.getvalue().split("\r\x1b[K")[-1].startswith("baton: error: tosa.mlir: line 2")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("compile missing.onnx", ["missing.onnx", "No such file"]),
        ("compile .", ["not a regular file"]),
        ("compile empty.onnx", ["empty.onnx", "empty"]),
        ("compile cut.onnx", ["cut.onnx", "truncated"]),
        ("compile pointer.onnx", ["pointer.onnx", "LFS"]),
        ("compile checkpoint.pt", ["checkpoint.pt", "PyTorch"]),
        ("compile unknown.onnx", ["unknown.onnx", "Foo", "Bar"]),
        ("compile unranked.onnx", ["unranked.onnx", "--shape x="]),
        ("compile open.onnx --shape z=1", ["open.onnx", "'z'"]),
        ("compile layer.baton", ["layer.baton", "already compiled"]),
        ("compile layer.onnx -o missing/out", ["missing/out", "No such file"]),
        ("compile empty.mlir", ["empty.mlir", "it is empty"]),
        ("import wrong.mlir", ["wrong.mlir", "line 2, column 3", "relay.nonsense"]),
        ("import binary.mlir", ["binary.mlir"]),
        ("import cut.mlirbc", ["cut.mlirbc"]),
        ("run missing.baton", ["missing.baton", "No such file"]),
        ("run cut.baton", ["cut.baton", "truncated"]),
        ("run layer.baton", ["--inputs", "'x'"]),
        ("run layer.baton --inputs missing.npz", ["missing.npz", "No such file"]),
        ("run layer.baton --inputs cut.npz", ["cut.npz", "damaged"]),
        ("run layer.baton --inputs layer.onnx", ["layer.onnx", "not an .npz"]),
        ("run layer.baton --inputs objects.npz", ["objects.npz", "Python objects"]),
        ("run layer.baton --inputs checkpoint.pt", ["checkpoint.pt", "not one of NumPy arrays"]),
        ("run layer.baton --inputs name.npz", ["name.npz", "'image'", "'x'"]),
        ("run layer.baton --inputs shape.npz", ["shape.npz", "3x64", "2x64"]),
        ("run layer.baton --inputs dtype.npz", ["dtype.npz", "float32", "bool"]),
        ("run layer.baton --inputs in.npz -o /dev/full", ["/dev/full", "No space"]),
        ("bench unranked.onnx", ["'x'", "--shape"]),
    ],
)
def test_bad_input(baton, command, words):
    out, error = baton(command, status=1)
    assert not out and error.startswith("baton: error: ") and error.count("error: ") == 1
    assert [word for word in words if word not in error] == [], error


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "COMMAND"),
        ("compile", "MODEL"),
        ("compile layer.onnx -O9", "invalid choice"),
        ("compile layer.onnx --shape x=1xn", "NAME=1x128"),
        ("compile layer.onnx --target tpu", "unknown target"),
        ("compile layer.onnx -o layer.onnx", "cannot be its output"),
        ("compile layer.onnx -o -", "standard output"),
        ("import open.onnx --shape x=1x64 --shape x=2x64", "one --shape"),
        ("run layer.baton --threads 0", "positive"),
        ("run layer.baton --inputs in.npz -o in.npz", "cannot be its output"),
    ],
)
def test_wrong_usage(baton, command, words):
    assert words in baton(command, status=2).err


@pytest.mark.parametrize("command", ["compile", "import", "run", "viz"])
def test_external_data_is_not_overwritten(baton, command):
    name, data = f"split-{command}.onnx", Path(f"split-{command}.svg")
    onnx.save(onnx.load("layer.onnx"), name, save_as_external_data=True, location=data.name)
    before = data.read_bytes()
    assert "cannot be its output" in baton(f"{command} {name} -o {data}", status=2).err
    assert data.read_bytes() == before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_any_damaged_byte_in_the_inputs_is_refused_or_harmless(tmp_path, save):
    save(buffer := io.BytesIO(), np.zeros(2))
    data, path, refusals = buffer.getvalue(), tmp_path / "damaged", 0
    for position in range(len(data)):
        for mask in (1, 0x0E, 0x80):
            path.write_bytes(
                data[:position] + bytes([data[position] ^ mask]) + data[position + 1 :]
            )
            try:
                read_arrays(path, lambda _: [TensorInfo("x", np.dtype(float), (2,))])
            except InputError as error:
                assert str(path) in str(error)
                refusals += 1
    assert refusals > 100
