"""A script for ONNX Runtime sees and gets the same after `import baton.runtime as ort`."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

import baton.runtime
from baton.errors import ArtifactError, InputError, ModelError, OptionError, UnsupportedError
from baton.runtime import InferenceSession, inference, inference_options
from baton.runtime import inference_compiler as onnx_session
from support.onnx_models import assert_all_close, parse
from support.programs import random
from support.small_models import layer, layer_result, output_of, start_python

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

GRAPH = """classifier (float[batch, 4] x, int64[2] ids, bool[batch, ?] mask, double[] unused)
    => (float[batch, 2] scores, int64[2, found] places, float16[batch, 4] half)
    <float[4] bias = {1, 2, 3, 4}> {
    shifted = Add(x, bias)
    scores = Gather<axis = 1>(shifted, ids)
    places = NonZero(mask)
    half = Cast<to = 10>(x)
}"""


def feed(batch):
    x = random(batch, 4)
    return {"x": x, "ids": np.array([3, 0]), "mask": x > 0, "unused": np.zeros(2)}


def described(session):
    return [
        [(x.name, x.type, x.shape) for x in side]
        for side in (session.get_inputs(), session.get_outputs())
    ]


def script(ort, source):
    ort.set_default_logger_severity(3)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.intra_op_num_threads, options.inter_op_num_threads = 2, 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [name for name in ort.get_available_providers() if name == CPU]
    session = ort.InferenceSession(source, sess_options=options, providers=providers)
    session.disable_fallback()
    ort.disable_telemetry_events()
    (run_options := ort.RunOptions()).add_run_config_entry("key", "value")
    meta = session.get_modelmeta()
    seen = described(session), session.get_providers(), meta.custom_metadata_map, meta.graph_name
    seen += session.get_provider_options(), session._providers, session._provider_options
    seen += session._model_path, session._model_bytes, run_options.get_run_config_entry("key")
    results = [
        *session.run(None, feed(1)),
        *session.run([], feed(3), run_options),
        *session.run(output_names=["half", "scores"], input_feed=feed(3)),
        *session.run(["scores"], feed(1) | {"x": [[1, 2, 3.5, 4]], "ids": [1, 2]}),
    ]
    return (seen, described(session)), results


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    model = parse(GRAPH)
    onnx.helper.set_model_props(model, {"names": "cat,dog"})
    onnx.save(model, path := tmp_path_factory.mktemp("onnx") / "model.onnx")
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [str, lambda path: path.read_bytes()], ids=["path", "bytes"])
def test_a_script(path, form):
    seen, results = script(baton.runtime, form(path))
    expected, expected_results = script(onnxruntime, form(path))
    assert seen == expected
    assert_all_close(results, expected_results)


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_attributes_and_defaults(kind):
    own, theirs = (getattr(ort, kind)() for ort in (baton.runtime, onnxruntime))
    names = [x for x in dir(theirs) if x[0] != "_" and not callable(getattr(theirs, x))]

    def values(options):
        found = {name: getattr(options, name) for name in names}
        return {name: getattr(value, "name", value) for name, value in found.items()}

    assert values(own) == values(theirs)


def test_an_artifact_keeps_the_models_metadata(tmp_path):
    model = layer()
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "A model.", "Its graph."
    onnx.helper.set_model_props(model, {"character": "a\n\u4e2d\n", "empty": ""})
    baton.compile(model).save(path := tmp_path / "model.baton")
    found = vars(InferenceSession(path).get_modelmeta())
    theirs = onnxruntime.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert found == {name: getattr(theirs, name) for name in found}


def test_odd_metadata_leaves_an_artifact_sound(tmp_path):
    model = layer()
    model.producer_name, model.model_version = "maker", -1
    data = model.SerializeToString().replace(b"maker", b"mak\xffr")
    baton.compile(onnx.ModelProto.FromString(data)).save(path := tmp_path / "model.baton")
    found = InferenceSession(path).get_modelmeta()
    assert (found.producer_name, found.version) == ("mak\ufffdr", 0)


def test_a_seed_makes_later_sessions_repeatable(monkeypatch):
    def draws():
        return InferenceSession(data).run(None, {"x": np.zeros(8, "f4")})[0].tolist()

    data = parse("g (float[8] x) => (float[8] y) { y = RandomNormalLike(x) }").SerializeToString()
    monkeypatch.setattr(inference, "_seed", None)  # so that it is put back
    assert draws() != draws()
    baton.runtime.set_seed(1)
    assert draws() == draws()
    assert [each.name for each in InferenceSession(data).get_inputs()] == ["x"]


def test_fixed_shapes_are_reported_as_compiled():
    graph = """g (uint8[3] x) => (uint8[n] same, int64[1, found] places) {
        same = Identity(x) places = NonZero(x) }"""
    data = parse(graph).SerializeToString()
    assert described(InferenceSession(data)) == described(onnxruntime.InferenceSession(data))


either_options = pytest.mark.parametrize("ort", [baton.runtime, onnxruntime], ids=["own", "theirs"])


@either_options
@pytest.mark.parametrize(("how", "label"), [("name", "n"), ("denotation", "data_batch")])
def test_a_dimension_that_the_options_fix(ort, how, label):
    def open_with(engine, options):
        getattr(options, f"add_free_dimension_override_by_{how}")(label, 3)
        return engine.InferenceSession(model.SerializeToString(), options)

    model, x = layer("n"), random(3, 64)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    session = open_with(baton.runtime, ort.SessionOptions())
    assert described(session) == described(open_with(onnxruntime, onnxruntime.SessionOptions()))
    assert_all_close(session.run(None, {"x": x}), [layer_result(x)])
    with pytest.raises(InputError, match="must have the shape 3x64"):
        session.run(None, {"x": x[:2]})


def value():
    return onnxruntime.OrtValue.ortvalue_from_numpy(ZEROS)


ZEROS = np.zeros((64, 160), np.float32)
CHANGES = {
    "initializer": lambda options: options.add_initializer("w", value()),
    "external": lambda options: options.add_external_initializers(["w"], [value()]),
    "file": lambda options: options.add_external_initializers_from_files_in_memory(
        ["data"], [ZEROS], [ZEROS.nbytes]
    ),
    "folder": lambda options: options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", "elsewhere"
    ),
}


@either_options
@pytest.mark.parametrize("change", CHANGES)
def test_options_that_replace_weights_are_refused(ort, change, artifact, tmp_path):
    onnx.save(layer(), path := tmp_path / "m.onnx", save_as_external_data=True, location="data")
    CHANGES[change](options := ort.SessionOptions())
    for source in (path, artifact):
        with pytest.raises(UnsupportedError, match="Baton cannot"):
            InferenceSession(source, options)


def test_options_that_replace_a_constant_in_a_branch_are_refused():
    graph = """g (bool c, float x) => (float y) { y = If(c) <
        then_branch = a () => (float p) { w = Constant<value = float {1}>() p = Add(x, w) },
        else_branch = b () => (float q) { q = Neg(x) }> }"""
    CHANGES["initializer"](options := onnxruntime.SessionOptions())
    with pytest.raises(UnsupportedError, match="replace the initializer 'w'"):
        InferenceSession(parse(graph).SerializeToString(), options)


def test_looking_into_onnx_runtimes_options_leaves_no_trace(artifact, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.optimized_model_filepath = True, "optimized.onnx"
    options.add_initializer("of another model", value())
    with pytest.warns(UserWarning, match="ignores the option"):
        InferenceSession(artifact, options)
    assert (options.enable_profiling, options.optimized_model_filepath) == (True, "optimized.onnx")
    assert not list(tmp_path.iterdir())
    options.add_initializer("w", value())  # It would refuse a second one.


def test_custom_ops_are_refused(artifact):
    (options := baton.runtime.SessionOptions()).register_custom_ops_library("ops.so")
    with pytest.raises(UnsupportedError, match="custom ops"):
        InferenceSession(artifact, options)


def test_run_options_that_would_change_the_result_are_refused(artifact, tmp_path):
    session, x, options = InferenceSession(artifact), random(300, 64), onnxruntime.RunOptions()
    assert_all_close(session.run(None, {"x": x}, options), [layer_result(x)])
    (stored := onnxruntime.AdapterFormat()).set_parameters({"w": value()})
    stored.export_adapter(path := str(tmp_path / "adapter"))
    (adapter := onnxruntime.LoraAdapter()).Load(path)
    options.add_active_adapter(adapter)
    with pytest.raises(UnsupportedError, match="adapter"):
        session.run(None, {"x": x}, options)


def test_an_artifact_by_any_name_or_as_bytes_with_onnx_runtimes_own_options(artifact, tmp_path):
    (renamed := tmp_path / "model.onnx").symlink_to(artifact)
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 3
    theirs, x = onnxruntime.InferenceSession(layer("300").SerializeToString()), random(300, 64)
    for source in (artifact, str(renamed), artifact.read_bytes()):
        session = InferenceSession(source, options, [(CPU, {"arena_extend_strategy": "0"})])
        assert described(session) == described(theirs)
        assert session._model.threads == 3
        assert_all_close(session.run(None, {"x": x}), [layer_result(x)])


def test_without_the_compiler(artifact, path):
    code = """
import sys
sys.modules.update(dict.fromkeys(["mlir", "onnx"]))
import baton, baton.runtime as ort
print(ort.InferenceSession(sys.argv[1]).run(None, {"x": [[0] * 64] * 300})[0].shape)
try:
    ort.InferenceSession(sys.argv[2])
except baton.BatonError as error:
    print(error)
"""
    shape, refusal = output_of(start_python(code, artifact, path)).splitlines()
    assert shape == "(300, 160)" and "compiler" in refusal


def test_what_is_asked_for_and_not_given_is_a_warning(artifact, monkeypatch):
    monkeypatch.setattr(inference_options, "_has_gpu", lambda: False)
    with pytest.warns(UserWarning, match=f"{CUDA} is not available; there is {CPU}"):
        assert InferenceSession(artifact, providers=[CUDA, CPU]).get_providers() == [CPU]
    (options := baton.runtime.SessionOptions()).enable_profiling = True
    with pytest.warns(UserWarning, match="ignores the option enable_profiling"):
        InferenceSession(artifact, options)


def test_the_cuda_provider_compiles_for_the_gpu(monkeypatch):
    monkeypatch.setattr(inference_options, "_has_gpu", lambda: True)
    monkeypatch.setattr(onnx_session, "_gpu_target", lambda: "cuda -arch=sm_80")
    data = layer().SerializeToString()
    with warnings.catch_warnings(action="ignore"):
        session = InferenceSession(data, providers=["TensorrtExecutionProvider", CUDA, CPU])
    assert session.get_providers() == baton.runtime.get_available_providers() == [CUDA, CPU]
    assert session._model._plans[0].manifest.device == "cuda"
    session.set_providers([CPU])
    x = random(3, 64)
    assert_all_close(session.run(None, {"x": x}), [layer_result(x)])
    assert session.get_providers() == [CPU]
    with pytest.raises(OptionError, match="GPU 0"):
        InferenceSession(data, None, [CUDA], [{"device_id": 1}])


def test_wrong_arguments(artifact):
    session, x = InferenceSession(artifact), {"x": random(300, 64)}
    for call, error, message in [
        (lambda: InferenceSession("missing.onnx"), ModelError, "missing.onnx"),
        (lambda: InferenceSession("missing.baton"), ArtifactError, "missing.baton"),
        (lambda: InferenceSession(b"\xff" * 9), ModelError, "not an ONNX model"),
        (lambda: InferenceSession(b""), ModelError, "it is empty"),
        (lambda: InferenceSession(b"version https://git-lfs"), ModelError, "a Git LFS pointer"),
        (lambda: InferenceSession(artifact.read_bytes()[:99]), ArtifactError, "^the artifact is d"),
        (lambda: InferenceSession(3), ModelError, "a path or bytes, not a int"),
        (lambda: InferenceSession(artifact, providers=CPU), OptionError, "must be a list"),
        (lambda: InferenceSession(artifact, None, [CPU], [{}, {}]), OptionError, "one entry"),
        (lambda: session.run(["z"], x), InputError, r"no output 'z'; its outputs are \['y'\]"),
        (lambda: session.run("y", x), InputError, "must be a list"),
        (lambda: session.run(None, {"x": ["a"]}), InputError, "'x' is not an array of float32"),
        (lambda: session.run(None, [x]), InputError, "dict from name to array"),
        (session.end_profiling, UnsupportedError, "keeps no profile"),
    ]:
        with pytest.raises(error, match=message):
            call()
