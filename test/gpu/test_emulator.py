"""The emulator finds the faults that are planted in the templates."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from baton.passes.codegen.emit import less, when
from baton.passes.codegen.gpu import attention, elementwise, memory, threads, tiles, transposes
from support.gpu import emulate
from support.gpu_programs import PROGRAMS
from support.programs import assert_close, random, trace


def run(name):
    module, inputs = PROGRAMS[name].trace()
    return emulate(module).run(inputs)


@pytest.mark.parametrize(
    ("template", "which", "name"),
    [
        (tiles, 0, "dense-float32"),
        (tiles, 1, "dense-float16"),
        (threads, 0, "long-norm"),
        (transposes, 0, "transpose"),
        (attention, 0, "attention-float32"),
        *(pytest.param(attention, i, "attention-float32", marks=pytest.mark.full) for i in (1, 2)),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_each_barrier_is_needed(monkeypatch, template, which, name):
    calls, barrier = itertools.count(), threads.barrier
    monkeypatch.setattr(template, "barrier", lambda: next(calls) == which or barrier())
    with pytest.raises(baton.DeviceError, match=r"race for shared memory|before it is written"):
        run(name)


def test_a_barrier_that_some_threads_miss(monkeypatch):
    def partial_barrier():
        with when(less(threads.identity("thread_id", 256), 32)):
            threads.barrier()
        threads.barrier()

    monkeypatch.setattr(transposes, "barrier", partial_barrier)
    with pytest.raises(baton.DeviceError, match=r"miss a barrier"):
        emulate((program := trace(ops.transpose, random(8, 8)))[0]).run(program[1])


def test_an_access_out_of_bounds(monkeypatch):
    monkeypatch.setattr(elementwise, "less", lambda *_: True)
    module, inputs = trace(ops.negative, random(37))
    with pytest.raises(
        baton.DeviceError, match=r"in kernel_\w+, .* global memory is out of bounds"
    ):
        emulate(module).run(inputs)


def test_two_blocks_that_write_one_element(monkeypatch):
    monkeypatch.setattr(transposes, "delinearize", lambda _, tiles: (0,) * len(tiles))
    with pytest.raises(baton.DeviceError, match="race for global memory"):
        run("transpose")


def test_a_misaligned_vector(monkeypatch):
    monkeypatch.setattr(memory, "alignment_of", lambda *_: 16)
    module, inputs = trace(lambda x: ops.strided_slice(x, begin=[1], end=[33]), random(40))
    with pytest.raises(baton.DeviceError, match="misaligned"):
        emulate(module).run(inputs)


def test_a_failed_check_is_an_error_and_the_model_goes_on_working():
    table = random(5, 4)
    module, _ = trace(lambda x, i: ops.take(x, i, axis=0, mode="error"), table, np.array([0, 1]))
    model = emulate(module)
    with pytest.raises(baton.InputError, match="out of range"):
        model.run({"x0": table, "x1": np.array([1, 5])})
    assert_close(model.run({"x0": table, "x1": np.array([4, -1])})["y0"], table[[4, 4]])


@pytest.mark.full
def test_the_command_emulates_only_when_asked(tmp_path):
    module, inputs = PROGRAMS["softmax"].trace()
    (tmp_path / "m.mlir").write_text(str(module))
    np.savez(tmp_path / "in.npz", **inputs)
    command = [sys.executable, "-c", "from baton.cli import main; raise SystemExit(main())"]
    command += ["run", "m.mlir", "--target", "cuda", "--inputs", "in.npz", "-o", "out.npz"]
    subprocess.run([*command, "--emulate"], cwd=tmp_path, check=True)
    assert_close(np.load(tmp_path / "out.npz")["y0"], run("softmax")["y0"], 0)
    if not baton.cuda(0).exist:
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 1 and "there is no NVIDIA" in ran.stderr
        assert "Traceback" not in ran.stderr
