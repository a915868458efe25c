"""ONNX's random ops: their distributions, and which runs repeat."""

import math
import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import baton
from baton import relay
from baton.cli.main import main
from baton.errors import InputError, ModelError
from support.onnx_models import one_node, parse, run_compiled, run_interpreted
from support.programs import assert_close

COUNT = 200_000
ZEROS = np.zeros((400, COUNT // 400), np.float32)
TWO_DRAWS = parse("""
    g (float[n, m] x) => (a, b) {
        a = RandomNormalLike(x)
        b = RandomNormalLike(x)
    }""")


def draw(model, inputs, **options):
    compiled = baton.compile(model, **options)
    compiled.seed(0)
    return list(compiled.run(inputs).values())


def assert_follows(samples, cdf):
    """Kolmogorov and Smirnov's test, at a level of about one in a million."""
    ordered = np.sort(samples.astype(np.float64), axis=None)
    distance = np.abs(cdf(ordered) - np.arange(ordered.size) / ordered.size).max()
    assert distance < 2.7 / math.sqrt(ordered.size)


def assert_unrelated(a, b):
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 5 / math.sqrt(a.size)


def normal_cdf(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.DOUBLE])
def test_uniform(dtype):
    [x] = draw(*one_node("RandomUniform", [], shape=ZEROS.shape, low=-1.0, high=3.0, dtype=dtype))
    assert x.shape == ZEROS.shape
    assert x.dtype == onnx.helper.tensor_dtype_to_np_dtype(dtype)
    assert_follows(x, lambda x: (x + 1) / 4)
    assert_unrelated(x[1:], x[:-1])
    assert_unrelated(x[:, 1:], x[:, :-1])


def test_rounding_never_reaches_the_upper_bound():
    [x] = draw(*one_node("RandomUniformLike", [ZEROS.astype(np.float16)], low=1.0, high=2.0))
    assert (x.dtype, x.min(), x.max()) == (np.float16, 1, np.nextafter(np.float16(2), 0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normal(dtype):
    [x] = draw(*one_node("RandomNormalLike", [ZEROS.astype(dtype)], mean=3.0, scale=0.5))
    assert x.dtype == dtype
    assert_follows((x - 3) * 2, normal_cdf)


def test_bernoulli():
    chances = np.broadcast_to(np.float32([0, 0.1, 0.7, 1]), (COUNT, 4))
    [x] = draw(*one_node("Bernoulli", [chances], dtype=TensorProto.BOOL))
    assert x.dtype == bool
    assert not x[:, 0].any()
    assert x[:, 3].all()
    np.testing.assert_allclose(x.mean(0), chances[0], atol=0.005)


def test_multinomial():
    chances = np.float32([[0.1, 0, 0.6, 0.3], [0, 0, 0, 1]])
    with np.errstate(divide="ignore"):
        [x] = draw(*one_node("Multinomial", [np.log(chances) + 1000], sample_size=COUNT))
    assert (x.dtype, x.shape) == (np.int32, (2, COUNT))
    shares = np.array([np.bincount(row, minlength=4) / COUNT for row in x])
    np.testing.assert_allclose(shares, chances, atol=0.005)
    assert not shares[chances == 0].any()


def test_dropout_in_training_mode():
    y, mask = draw(*one_node("Dropout", [ZEROS + 3], [np.float32(0.25), True], outputs=2))
    assert_close(y, np.where(mask, np.float32(4), 0))
    assert mask.mean() == pytest.approx(0.75, abs=0.005)


def test_dropout_follows_an_input_that_sets_its_mode():
    model = baton.compile(parse("g (float[99] x, bool mode) => (y) { y = Dropout(x, , mode) }"))
    x = np.ones(99, np.float32)
    assert set(model.run({"x": x, "mode": np.array(False)})["y"]) == {1}
    assert set(model.run({"x": x, "mode": np.array(True)})["y"]) == {0, 2}


def test_each_node_and_each_run_has_numbers_of_its_own():
    model = baton.compile(TWO_DRAWS)
    assert list(model.inputs) == ["x"]
    first, second, third = (model.run({"x": ZEROS}) for _ in range(3))
    assert_unrelated(first["a"], first["b"])
    assert_unrelated(first["a"], second["a"])
    assert_unrelated(second["a"], third["a"])
    assert_unrelated(first["a"], baton.compile(TWO_DRAWS).run({"x": ZEROS})["a"])


def test_every_reader_of_a_node_sees_the_same_numbers():
    model = parse("""
        g (float[n, m] x) => (a, b) {
            r = RandomUniformLike(x)
            a = Neg(r)
            t = Transpose(r)
            b = Add(t, t)
        }""")
    a, b = run_compiled(model, {"x": ZEROS})
    np.testing.assert_array_equal(-2 * a, b.T)


def test_a_seed_repeats_a_series_on_any_plan_and_number_of_threads(tmp_path):
    def series(model, seed):
        model.seed(seed)
        return np.stack([model.run({"x": ZEROS})["a"] for _ in range(2)])

    model = baton.compile(TWO_DRAWS, threads=1)
    wanted = series(model, 7)
    assert_unrelated(*wanted)
    assert_unrelated(series(model, 8), wanted)
    assert_unrelated(series(model, None), series(model, None))
    model.save(tmp_path / "m.baton")
    np.testing.assert_array_equal(series(baton.runtime.load(tmp_path / "m.baton", 3), 7), wanted)
    assert_close(series(baton.compile(TWO_DRAWS, shapes={"x": ZEROS.shape}), 7), wanted)
    assert_close(run_interpreted(TWO_DRAWS, {"x": ZEROS, **key(7, 1)})[0], wanted[1])
    with pytest.raises(InputError, match="a seed is an integer"):
        model.seed(0.5)


def key(seed, run):
    return {"baton_random_key": np.array([seed, run], np.uint64)}


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_draws_other_numbers():
    model, inputs = baton.compile(TWO_DRAWS, threads=1), {"x": ZEROS[:1, :4]}
    model.run(inputs)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.write(writing, model.run(inputs)["a"].tobytes())
        os._exit(0)
    os.waitpid(child, 0)
    assert os.read(reading, 16) != model.run(inputs)["a"].tobytes()


def test_a_node_with_a_seed_gives_the_same_series_after_each_load():
    def series(seed):
        model = baton.compile(one_node("RandomUniform", [], shape=[COUNT], seed=seed)[0])
        return np.stack([model.run({})["y0"] for _ in range(2)])

    np.testing.assert_array_equal(first := series(1.5), series(1.5))
    assert_unrelated(*first)
    assert_unrelated(first, series(2.5))


@pytest.mark.parametrize("trips", [3, 300])
def test_each_iteration_and_each_call_of_a_function_draws_again(trips):
    model = parse(f"""
        g () => (rows) <int64 trips = {{{trips}}}> {{
            rows = Loop(trips, "") <body = body (i, c) => (c, row) {{
                a = local.noise()
                b = local.noise()
                row = Concat<axis = 0>(a, b)
            }}>
        }}
        <domain: "local", opset_import: ["": 21]>
        noise () => (y) {{ y = RandomUniform<shape = [2], dtype = 11>() }}""")
    [rows] = draw(model, {})
    assert len(np.unique(rows)) == trips * 4


def test_the_shape_may_depend_on_data():
    model = parse("""
        g (float[n] x) => (y) {
            found = NonZero(x)
            y = RandomUniformLike<dtype = 1>(found)
        }""")
    [y] = draw(model, {"x": np.arange(COUNT + 1, dtype=np.float32)})
    assert y.shape == (1, COUNT)
    assert_follows(y, lambda x: x)


def test_relay_programs_draw_too():
    module, params = relay.frontend.from_onnx(TWO_DRAWS, {"x": (40, 50)})
    library = relay.build(module, "llvm", params=params)
    executor = baton.contrib.graph_executor.GraphModule(library["default"](baton.cpu()))
    assert executor.get_num_inputs() == 1
    runs = []
    for _ in range(2):
        executor.run()
        runs.append(executor.get_output(0).numpy())
    assert_unrelated(*runs)
    function = relay.create_executor("debug", module).evaluate()
    assert_unrelated(*(function(ZEROS[:40, :50])[0].numpy() for _ in range(2)))


@pytest.mark.full
def test_the_commands_need_no_key(tmp_path):
    model, x, out = (str(tmp_path / name) for name in ("m.onnx", "x.npy", "y.npz"))
    onnx.save(TWO_DRAWS, model)
    np.save(x, ZEROS[:5, :7])
    assert not main(["run", model, "--inputs", x, "--seed", "0", "-o", out])
    assert_close(np.load(out)["b"], draw(TWO_DRAWS, {"x": ZEROS[:5, :7]})[1])
    assert not main(["check", model, "--inputs", x])


def test_integers_are_refused():
    with pytest.raises(ModelError, match="needs a dtype"):
        run_compiled(*one_node("RandomNormalLike", [np.arange(3)]))


def test_dropout_in_a_function_whose_caller_sets_the_mode():
    model = parse("""
        g (float[99] x) => (y) <bool on = {1}> { y = local.drop(x, on) }
        <domain: "local", opset_import: ["": 21]>
        drop (x, mode) => (y) { y = Dropout(x, , mode) }""")
    assert set(draw(model, {"x": np.ones(99, np.float32)})[0]) == {0, 2}
