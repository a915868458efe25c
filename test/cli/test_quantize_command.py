"""`baton quantize`: its model, its report, and what it says of bad data."""

import tracemalloc

import numpy as np
import onnx
import pytest

import baton
from baton.cli import main
from baton.errors import InputError
from baton.frontend.mlir_files import read_module
from baton.ir.dialect import dtype_of, ops, producer
from baton.ir.interpreter import interpret
from baton.ir.module import write_module
from baton.runtime import TensorInfo, load
from baton.runtime.random_keys import KEY
from baton.tools.quantize.histogram import Histogram
from baton.tools.quantize.samples import Samples
from support.cached_decoders import decoder as plain_decoder
from support.cached_decoders import merged_decoder, step_inputs
from support.graphs import nodes
from support.programs import assert_close, random, trace

DATA = random(12, 4, 4, 4)


def network(x):
    # The second layer's outlier takes all the precision of the weights beside it.
    spoilt = random(8, 8, 1, 1)
    spoilt[:, 0] = 60
    first = random(8, 4, 1, 1)
    first[0] = 0
    x = ops.nn.relu(ops.nn.conv2d(x, ops.constant(first)))
    x = ops.add(ops.nn.conv2d(x, ops.constant(spoilt)), x)
    return ops.nn.dense(ops.nn.batch_flatten(x), ops.constant(random(16, 128)))


@pytest.fixture
def quantize(tmp_path):
    write_module(trace(network, DATA[:1])[0], tmp_path / "model.mlir")

    def run(output, *flags, **arrays):
        np.savez(tmp_path / "data.npz", **arrays or {"x0": DATA})
        files = tmp_path / "model.mlir", "--calibration", tmp_path / "data.npz", "-o"
        return main(["quantize", *map(str, (*files, tmp_path / output, *flags))])

    return run


def test_the_artifact_is_close_and_the_report_finds_the_bad_layer(quantize, tmp_path, capsys):
    assert quantize("out.baton") == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[:5]] == ["layers", "size", "speed", "error", "worst"]
    assert lines[5].endswith("'conv2d_1'")
    module, inputs = trace(network, random(1, 4, 4, 4, seed=5))
    found = load(tmp_path / "out.baton").run(inputs)["y0"]
    assert_close(found, interpret(module, inputs)["y0"], 0.2)


def test_named_layers_stay_in_float(quantize, tmp_path):
    assert quantize("out.mlir", "--no-report", "--keep-float", "conv*_1") == 0
    module = read_module(tmp_path / "out.mlir")
    weights = [producer(node.operands[1]) for node in nodes(module, "nn.conv2d", "nn.dense")]
    assert [node.name for node in weights] == ["dequantize_linear", "constant", "dequantize_linear"]
    assert dtype_of(weights[0].operands[0]) == "int8"
    inputs = {"x0": DATA[:1]}
    exact = interpret(trace(network, DATA[:1])[0], inputs)["y0"]
    assert_close(interpret(module, inputs)["y0"], exact, 0.03)


def test_embeddings_and_rows_need_no_calibration(tmp_path):
    def body(ids):
        table = random(1024, 64) * np.logspace(-3, 3, 1024, dtype="float32")[:, None]
        table[0] = 0
        return ops.nn.matmul(
            ops.take(ops.constant(table), ids, axis=0), ops.constant(random(64, 9))
        )

    module, inputs = trace(body, np.array([[0, 1, 500, 1023]]))
    write_module(module, tmp_path / "text.mlir")
    np.save(tmp_path / "ids.npy", np.ones((1, 4), np.int64))
    files = (
        tmp_path / "text.mlir",
        "--calibration",
        tmp_path / "ids.npy",
        "-o",
        tmp_path / "q.baton",
    )
    assert main(["quantize", "--no-report", *map(str, files)]) == 0
    assert (tmp_path / "q.baton").stat().st_size < 1024 * 64 * 2
    found = load(tmp_path / "q.baton").run(inputs)["y0"][0]
    for row, exact in zip(found, interpret(module, inputs)["y0"][0], strict=True):
        assert_close(row, exact, 0.03)


@pytest.mark.parametrize(
    ("flags", "arrays", "message"),
    [
        ([], {"x0": DATA[:0]}, "'x0' is empty"),
        ([], {"x0": np.where(DATA[7].max() == DATA, np.nan, DATA)}, "batch 7 of 'x0' holds NaN"),
        ([], {"x0": DATA[:, :3]}, "has the shape 12x3x4x4"),
        ([], {"x0": DATA[0]}, "has the shape 4x4x4"),
        ([], {"image": DATA}, "the model's inputs are 'x0'"),
        ([], {"x0": np.array([{}])}, "holds object"),
        (["--keep-float", "stem"], {}, "no layer is named 'stem'"),
        (["--keep-float", "*"], {}, "every layer is to be kept"),
    ],
)
def test_bad_input(quantize, tmp_path, capsys, flags, arrays, message):
    assert quantize("out.baton", *flags, **arrays) in (1, 2)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.baton").exists()


def samples(tmp_path, declared, **arrays):
    np.savez_compressed(tmp_path / "data.npz", **arrays)
    inputs = [TensorInfo(name, np.dtype("float32"), declared) for name in arrays]
    return Samples(tmp_path / "data.npz", inputs, {})


def test_every_batch_has_the_same_key_for_random_ops(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.ones((2, 3), np.float32))
    inputs = [TensorInfo("x", np.dtype("float32"), (1, 3)), KEY]
    batches = Samples(tmp_path / "data.npz", inputs, {})
    assert [batch[KEY.name].tolist() for batch in batches] == [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("declared", "stored", "batch"),
    [
        ((1, 3), (6, 3), (1, 3)),
        ((4, 3), (9, 3), (4, 3)),
        ((2, 3), (5, 2, 3), (2, 3)),
        (("n", "m"), (6, 3), (1, 3)),
        (("n", 3), (5, 2, 3), (2, 3)),
        ((), (5,), ()),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_ways_to_store_samples(tmp_path, declared, stored, batch, order):
    data = random(*stored)
    batches = [each["x"] for each in samples(tmp_path, declared, x=np.asarray(data, order=order))]
    assert {each.shape for each in batches} == {batch}
    assert len(batches) == data.size // batches[0].size
    assert_close(np.ravel(batches), data.ravel()[: np.size(batches)])


def test_uneven_and_damaged_data(tmp_path):
    with pytest.raises(InputError, match="2 of 'a', 3 of 'b'"):
        samples(tmp_path, (1, 3), a=random(2, 3), b=random(3, 3))
    with pytest.raises(InputError, match="too few samples"):
        samples(tmp_path, (4, 3), a=random(2, 3))
    np.save(path := tmp_path / "cut.npy", random(4, 3))
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="is damaged"):
        list(Samples(path, [TensorInfo("x", np.dtype("float32"), (1, 3))], {}))


def test_calibration_streams(tmp_path):
    data, histogram = np.ones((400, 10_000), np.float32), Histogram()
    stream = samples(tmp_path, (1, 10_000), x=data)
    tracemalloc.start()
    assert sum(histogram.add(batch["x"]) for batch in stream) == 400
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 10


def test_a_range_covers_the_data_but_not_a_rare_outlier():
    histogram, values = Histogram(), np.abs(random(1_000_000))
    for part in (values[:9] / 1000, values):
        histogram.add(part)
    assert histogram.best_range().low == 0
    assert 4 < histogram.best_range().high <= values.max()
    histogram.add(np.float32([-0.5, 20]))
    assert histogram.best_range().low < 0
    assert histogram.best_range().high < 19


def tied_embeddings(tokens):
    table = ops.constant(random(4100, 128))
    hidden = ops.nn.dense(ops.take(table, tokens, axis=0), ops.constant(random(128, 128, seed=1)))
    return ops.nn.dense(hidden, table)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(("bits", "tolerance"), [(4, 0.2), (8, 0.01)])
def test_weights_alone_need_no_data(tmp_path, capsys, bits, tolerance):
    module, inputs = trace(tied_embeddings, np.array([[7, 4099, 0]]))
    write_module(module, model := tmp_path / "model.mlir")
    command = ["quantize", str(model), "--weights", f"int{bits}", "-o", str(tmp_path / "out.baton")]
    assert main(command) == 0
    assert capsys.readouterr().out.startswith(f"layers  3 in int{bits}, 0 kept in float\nsize")
    compiled = load(tmp_path / "out.baton")
    assert_close(compiled.run(inputs)["y0"], interpret(module, inputs)["y0"], tolerance)
    stored = sum(weight.size for weight in set(compiled._plans[0].weights))
    assert stored < (4100 + 128) * 128 * (bits + 1.1) / 8

    np.savez(tmp_path / "data.npz", **inputs)
    assert main([*command, "--calibration", str(tmp_path / "data.npz")]) == 0
    (line,) = (x for x in capsys.readouterr().out.splitlines() if "in 'y0'" in x)
    assert 0 < float(line.split()[1].removesuffix("%")) < 100 * tolerance


def test_it_needs_data_or_a_width(tmp_path, capsys):
    assert main(["quantize", "model.onnx", "-o", str(tmp_path / "out.baton")]) != 0
    assert "--calibration DATA.npz, or --weights" in capsys.readouterr().err


@pytest.mark.parametrize("is_merged", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_decoder_keeps_its_open_axes_and_its_state(tmp_path, is_merged):
    onnx.save(decoder := (merged_decoder if is_merged else plain_decoder)(), tmp_path / "in.onnx")
    flags = "--weights", "int8", "--stateful", "-o", str(tmp_path / "out.baton")
    assert main(["quantize", str(tmp_path / "in.onnx"), *flags]) == 0
    model, exact = load(tmp_path / "out.baton"), baton.compile(decoder, stateful=True)
    assert all("8-bit" in str(plan.manifest.steps) for plan in model._plans)
    states = model.new_state(), exact.new_state()
    for past, count in ((0, 5), (5, 1)):
        inputs = step_inputs(past, count, is_merged=is_merged)
        found, wanted = (
            x.run(inputs, y)["logits"] for x, y in zip((model, exact), states, strict=True)
        )
        assert_close(found, wanted, 0.1)


def test_a_sample_may_have_an_empty_past(tmp_path):
    np.savez(tmp_path / "data.npz", ids=np.ones((3, 4), "int64"), past=np.ones((3, 0, 2), "int64"))
    shapes = {"ids": ("batch", "count"), "past": ("batch", "past", 2)}
    inputs = [TensorInfo(name, np.dtype("int64"), shape) for name, shape in shapes.items()]
    assert [x["past"].shape for x in Samples(tmp_path / "data.npz", inputs, {})] == [(1, 0, 2)] * 3
