"""Each command, on each kind of file that it takes, gone wrong in each ordinary way."""

import io
import os
import pickle
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from baton.cli import main
from baton.tuning.log import read_rows
from support.onnx_models import parse
from support.programs import assert_close, random
from support.samples import SAMPLES
from support.small_models import layer, layer_result, save_layer

X = random(3, 64)
RELAY = '#[version = "0.0.5"]\n// größe\ndef @main(%x: Tensor[(3, 64), float32]) {\n  -%x\n}\n'

COMMANDS = {
    "import": "",
    "compile": "-o out",
    "run": "--inputs sound.npz",
    "bench": "",
    "profile": "",
    "check": "",
    "viz": "",
    "tune": "--log out.log",
    "quantize": "--calibration sound.npz -o out",
}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def checkpoint():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps(Trap()))
    return buffer.getvalue()


# What becomes of a sound file's bytes, and what the message says of that.
FAULTS = {
    "missing": (None, ["No such file"]),
    "folder": (None, ["directory", "not a regular file"]),
    "nothing": (lambda data: b"", ["empty"]),
    "half": (lambda data: data[: len(data) * 2 // 3], ["truncated", "expected"]),
    "pointer": (lambda data: b"version https://git-lfs.github.com/spec/v1\nsize 9\n", ["LFS"]),
    "torch": (lambda data: checkpoint(), ["PyTorch"]),
    "legacy": (lambda data: pickle.dumps(Trap(), 2), ["PyTorch"]),
    "weights": (lambda data: b'\x10\0\0\0\0\0\0\0{"w":{}}', ["safetensors"]),
    "wide": (lambda data: "text".encode("utf-16"), ["UTF-16"]),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad files")
    model = str(save_layer(folder / "sound.onnx"))
    assert main(["compile", model]) == 0
    for suffix in "mlir", "mlirbc":
        assert main(["import", model, "-o", str(folder / f"sound.{suffix}")]) == 0
    (folder / "sound.relay").write_text(RELAY)
    np.savez(folder / "sound.npz", x=X)
    np.save(folder / "sound.npy", X)
    (folder / "sound.log").write_bytes((SAMPLES / "tuning.log").read_bytes())
    for sound in list(folder.iterdir()):
        sound.with_stem("folder").mkdir()
        for name, (change, _) in FAULTS.items():
            if change:
                sound.with_stem(name).write_bytes(change(sound.read_bytes()))
    return folder


@pytest.fixture
def refuses(files, monkeypatch, capfd):
    monkeypatch.chdir(files)

    def check(command, name, causes):
        status, (_, error) = main(command.split()), capfd.readouterr()
        assert status == 1 and error.startswith("baton: error: "), (command, error)
        assert error.count("baton: ") == 1 + error.count(".baton: "), (command, error)
        assert name in error and any(cause in error for cause in causes), (command, error)
        assert not Path("unpickled").exists() and not Path("out").exists()

    return check


@pytest.mark.parametrize("suffix", ["onnx", "mlir", "mlirbc", "relay", "baton"])
@pytest.mark.parametrize("command", COMMANDS)
def test_models(refuses, command, suffix):
    for fault, (_, causes) in FAULTS.items():
        refuses(f"{command} {fault}.{suffix} {COMMANDS[command]}", f"{fault}.{suffix}", causes)


@pytest.mark.parametrize("command", COMMANDS)
def test_ill_formed_onnx(refuses, command):
    cycle = parse("g (float[3, 64] x) => (y) { a = Add(x, y) y = Relu(a) }")
    onnx.save(cycle, "cycle.onnx")
    refuses(f"{command} cycle.onnx {COMMANDS[command]}", "cycle.onnx", ["a cycle"])
    onnx.save(layer(), "apart.onnx", save_as_external_data=True, location="gone.data")
    Path("gone.data").unlink()
    refuses(f"{command} apart.onnx {COMMANDS[command]}", "apart.onnx", ["'gone.data' is missing"])


WITH_ARRAYS = [
    *(f"{command} sound.baton --inputs" for command in ("run", "bench", "profile")),
    *(f"{command} sound.onnx --inputs" for command in ("check", "viz", "tune --log out.log")),
    "quantize sound.onnx -o out --calibration",
]


@pytest.mark.parametrize(
    "command", [pytest.param(x, marks=[pytest.mark.full] * ("tune" in x)) for x in WITH_ARRAYS]
)
def test_arrays(refuses, command):
    for name in (f"{fault}.{suffix}" for fault in FAULTS for suffix in ("npz", "npy")):
        refuses(f"{command} {name}", name, FAULTS[name.partition(".")[0]][1])
    for arrays, cause in (
        ({"image": X}, "'image'"),
        ({"x": X.T}, "64x3"),
        ({"x": X > 0}, "bool"),
        ({"x": X.astype("f8") * 1e300}, "cannot hold"),
        ({"x": np.array([Trap()])}, "never unpickled"),
    ):
        np.savez("wrong.npz", **arrays)
        refuses(f"{command} wrong.npz", "wrong.npz", [cause])


@pytest.mark.parametrize("command", [x for x in COMMANDS if x != "import"])
def test_tuning_logs(refuses, command):
    flags = "--log" if command == "tune" else f"{COMMANDS[command]} --tuning-log"
    Path("notes.txt").write_text("This is no log")
    causes = {f"{fault}.log": FAULTS[fault][1] for fault in FAULTS.keys() - {"nothing", "half"}}
    causes |= {"sound.mlir": ["not a tuning log"], "notes.txt": ["not a tuning log"]}
    if command == "tune":
        del causes["missing.log"]
    for name, cause in causes.items():
        refuses(f"{command} sound.onnx {flags} {name}", name, cause)
    assert Path("notes.txt").read_text() == "This is no log"


@pytest.mark.parametrize("command", ["import", "compile", "run", "check", "viz", "quantize"])
def test_outputs(refuses, command):
    if not os.path.islink("loop.svg"):
        os.symlink("loop.svg", "loop.svg")
    for path, cause in (
        ("missing/out.svg", "No such file"),
        ("sound.npz/out.svg", "Not a directory"),
        ("folder.npz", "Is a directory"),
        ("loop.svg", "symbolic links"),
        ("x" * 300 + ".svg", "too long"),
    ):
        refuses(f"{command} sound.onnx {COMMANDS[command]} -o {path}", path, [cause])


def test_the_default_output_is_tried_before_the_model_is_read(refuses):
    Path("blocked.onnx").touch()
    Path("blocked.baton").mkdir()
    refuses("compile blocked.onnx", "blocked.baton", ["Is a directory"])


def test_standard_output_on_a_full_disk(files):
    command = [sys.executable, "-c", "from baton.cli import main; exit(main())"]
    with open("/dev/full", "w") as full:
        flags = ["run", "sound.baton", "--inputs", "sound.npy"]
        ran = subprocess.run([*command, *flags], cwd=files, stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 1
    assert ran.stderr == b"baton: error: cannot write the output: No space left on device\n"


@pytest.mark.parametrize("stem", ["a model, größe 模型", os.fsdecode(b"caf\xe9")], ids=ascii)
@pytest.mark.parametrize("suffix", ["onnx", "MLIR", "relay", "baton"])
def test_any_path_and_windows_text(files, tmp_path, stem, suffix):
    (folder := tmp_path / stem).mkdir()
    model, inputs, output = (folder / f"{stem}.{each}" for each in (suffix, "npy", "npz"))
    data = (files / f"sound.{suffix.lower()}").read_bytes()
    is_text = suffix in ("MLIR", "relay")
    model.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") if is_text else data)
    np.save(inputs, X.astype(">f4"))
    assert main(["run", str(model), "--inputs", str(inputs), "-o", str(output)]) == 0
    [found] = np.load(output).values()
    assert_close(found, -X if suffix == "relay" else layer_result(X))


def test_inputs_from_a_pipe(files, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    data, output = (files / "sound.npz").read_bytes(), tmp_path / "y.npy"
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert main(["run", str(files / "sound.baton"), "--inputs", str(pipe), "-o", str(output)]) == 0
    assert_close(np.load(output), layer_result(X))


def test_narrow_integers_and_ways_to_write_a_shape(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse("g (int64[n, m] ids) => (y) { y = Neg(ids) }"), "m.onnx")
    np.savez_compressed("in.npz", ids=np.int32([[1, 2]]))
    for shape in "ids=1,2", "ids=(1, 2)", "ids=1X2":
        assert main(["run", "m.onnx", "--shape", shape, "--inputs", "in.npz"]) == 0
        notice = "baton: note: converted the input 'ids' from int32 to int64\n"
        assert capfd.readouterr() == ("y: int64 1x2\n[[-1 -2]]\n", notice)


def test_a_log_as_an_editor_may_save_it(files, tmp_path):
    lines = (files / "sound.log").read_text().splitlines()
    (path := tmp_path / "log").write_text("".join(f"  {x} \r\n\r\n" for x in lines), "utf-8-sig")
    assert [row.cost for row in read_rows(path)] == [1e-6, np.inf, 2e-6, 0.5, 0.25]
