import pytest

from baton.cli import main
from baton.frontend.mlir_files import read_module
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import write_module
from support.programs import assert_same_outputs, random, trace


@pytest.fixture
def dump(tmp_path):
    def run(*flags, rows=5):
        weight = random(rows, 600)
        module, inputs = trace(lambda x: ops.nn.dense(x, ops.constant(weight)), random(2, 600))
        write_module(module, model := tmp_path / "m.mlir")
        assert main(["compile", str(model), "--dump", str(tmp_path / "d"), *flags]) == 0
        return tmp_path / "d", inputs, interpret(module, inputs)

    return run


def test_each_stage_and_the_assembly_are_kept(dump):
    folder, inputs, expected = dump()
    (fused,) = folder.glob("*-relay-fuse.mlir")
    assert_same_outputs(interpret(read_module(fused), inputs), expected)
    assert "linalg.generic" in next(folder.glob("*-relay-to-linalg.mlir")).read_text()
    (kernel,) = folder.glob("kernel_*.s")
    assert f"{kernel.stem}_launch:" in kernel.read_text()

    (folder / "notes.mlir").write_text("mine")
    dump("-O0", "--target", "cuda", rows=500)
    assert not fused.exists() and not kernel.exists() and (folder / "notes.mlir").exists()
    assert ".entry" in next(folder.glob("*.ptx")).read_text()
    assert (folder / "00-imported.mlir").stat().st_size < 5000, "large weights are left out"


@pytest.mark.parametrize("target", ["llvm", "cuda"])
def test_each_kernel_has_a_listing(dump, target):
    folder, _, _ = dump("--target", target)
    (listing,) = folder.glob("kernel_*.txt")
    arrays, _, rest = listing.read_text().partition("stages\n")
    assert "arg0: float32[2, 600]" in arrays and "constant" in arrays and "result" in arrays
    assert "t0 = generic over k < [600] (math.fma) of arg0[i0, k0], arg1[i1, k0]" in rest
    assert "reduces t0, stores t0" in rest and "launches\n  nest0: " in rest and "Config(" in rest


@pytest.mark.parametrize(
    ("phase", "present", "absent"),
    [
        ("optimize", "relay.nn.dense", "relay.fused"),
        ("fuse", "relay.fused", "linalg."),
        ("linalg", "linalg.generic", "relay.nn.dense"),
        ("loops", "vector<", "linalg."),
        ("llvm", "llvm.func", "scf."),
    ],
)
def test_a_compile_can_stop_after_a_phase(dump, tmp_path, phase, present, absent):
    dump("--stop-after", phase, "-o", str(output := tmp_path / "out.mlir"))
    assert present in output.read_text() and absent not in output.read_text()
    assert not (tmp_path / "m.baton").exists()


def test_an_unknown_phase_is_refused_with_the_list(capsys):
    assert main(["compile", "absent.onnx", "--stop-after", "vector"]) != 0
    assert "the phases are input, offload, optimize" in capsys.readouterr().err
