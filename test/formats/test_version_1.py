"""The samples in v1/, which every later release must open. Never make them again."""

import json
import platform
import warnings
from pathlib import Path

import numpy as np
import pytest

import baton
from baton import autotvm
from baton.cli import main
from baton.errors import InputError
from baton.frontend.mlir_files import read_module
from baton.runtime.artifact import read_artifact
from baton.tuning.log import FORMAT, read_rows
from support.programs import assert_close
from support.samples import SAMPLES, summarize_results

ARTIFACT, LOG = SAMPLES / "model.baton", SAMPLES / "tuning.log"
WEIGHT = np.arange(-8, 12, dtype="f4").reshape(5, 4)

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the sample is for x86-64")


def test_the_artifact_opens_whole():
    plans = read_artifact(ARTIFACT)
    assert [[info.shape for info in plan.inputs] for plan in plans] == [
        [(1, 4), (2,)],
        [(300, 4), (2,)],
    ]
    assert {plan.manifest.target for plan in plans} == {"llvm -mcpu=x86-64"}
    assert set(plans[0].weights) & set(plans[1].weights)


@on_x86
@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_artifact_gives_the_right_values(rows, threads):
    model = baton.runtime.load(ARTIFACT, threads)
    x = np.sin(np.arange(rows * 4, dtype="f4")).reshape(rows, 4)
    found = model.run({"x": x, "columns": np.int64([4, -5])})
    scores = x @ WEIGHT.T
    assert list(found) == ["picked", "positive"]
    assert_close(found["picked"], np.tanh(scores / 8)[:, [4, 0]])
    np.testing.assert_array_equal(found["positive"], np.nonzero(scores > 0))
    with pytest.raises(InputError, match=r"node 'pick'.*out of range"):
        model.run({"x": x, "columns": np.int64([0, 5])})


@on_x86
def test_the_artifact_can_be_profiled(capsys):
    flags = ["--shape", "x=1x4", "--runs", "1", "--threads", "1", "--json"]
    assert main(["profile", str(ARTIFACT), *flags]) == 0
    kernels = json.loads(capsys.readouterr().out)["kernels"]
    assert {"product", "pick"} <= {node for kernel in kernels for node in kernel["nodes"]}


def test_the_log_opens_whole():
    with warnings.catch_warnings(action="error"):
        rows = list(read_rows(LOG))
    assert [(row.workload[0], row.kwargs.get("stage"), row.cost) for row in rows] == [
        ("dense.cpu", "trial", 1e-6),
        ("dense.cpu", "trial", float("inf")),
        ("dense.cpu", "final", 2e-6),
        ("sample/template", None, 0.5),
        ("sample/template", None, 0.25),
    ]
    assert str(rows[2].target) == "llvm -mcpu=haswell"
    assert rows[2].workload[1:3] == (("MACHINE", "haswell", 256), ("TENSOR", (12, 16), "float32"))
    assert rows[1].result.error_no == autotvm.MeasureErrorNo.RUN_TIMEOUT


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_log_gives_its_best_config():
    config = autotvm.apply_history_best(LOG).query("llvm", ("sample/template", 32, (1, "same")))
    assert list(config["rows"].size) == [-1, 4]
    assert list(config["order"].perm) == [1, 0]
    assert list(config["marks"].anns) == ["unroll", "vec"]
    assert config["depth"].val == 2


def test_a_record_in_a_newer_format_is_skipped(tmp_path):
    newer = LOG.read_text().replace("log format 1", f"log format {FORMAT + 1}", 4)
    (path := tmp_path / "log").write_text(newer)
    with pytest.warns(UserWarning, match=r"skipped 4 record\(s\) in the newer log format"):
        assert [row.cost for row in read_rows(path)] == [0.25]


def test_the_program_gives_the_right_values():
    model, x = baton.compile(SAMPLES / "program.mlir"), np.float32([[1, 2, 3, 4], [0, -1, 0, 2]])
    for n, scale, doubled in (3, 0.5, 12), (11, 1, 11):
        found = model.run({"x": x, "n": np.int32(n)})
        assert_close(found["y"], np.maximum(x @ WEIGHT.T, 0) * np.float32(scale))
        assert found["größe"] == doubled


def test_the_functional_program_gives_the_right_value():
    """It halves the sum of squares twice, through a ref and a generic function."""
    [found] = baton.compile(SAMPLES / "language.mlir").run({"x": np.float32([2, 3])}).values()
    assert found == 13 / 4


def test_each_operator_keeps_its_syntax_and_its_meaning():
    """The sums were recorded from the NumPy meanings, which other tests check independently."""
    found = summarize_results(read_module(SAMPLES / "operators.mlir"))
    wanted = json.loads((SAMPLES / "operators.json").read_text())
    assert found.keys() == wanted.keys() and len(wanted) == 165
    for name, results in wanted.items():
        assert found[name] == [[x, pytest.approx(y, 1e-4, 1e-4)] for x, y in results], name


def test_no_sample_holds_a_path():
    for path in SAMPLES.iterdir():
        for folder in Path.home(), Path(__file__).parents[2], Path("/tmp"):
            assert bytes(folder) + b"/" not in path.read_bytes(), path.name
