"""Tests of the runtime, which test_runtime.py runs in a process that has the driver's stand-in."""

import ctypes
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch_stand_in as torch
from cudnn_stand_in import StandIn

import baton
from baton import relax
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.offload.cudnn import library
from baton.relax.backend.contrib.cudnn import partition_for_cudnn
from baton.runtime.dlpack import tensor_in
from baton.runtime.gpu import driver
from baton.runtime.gpu.arrays import DeviceArray, adopt, to_gpu
from baton.runtime.weights import WeightStore
from support.gpu import teaching_stand_in
from support.gpu_programs import CUDNN_CASES, PROGRAMS
from support.programs import assert_close, assert_same_outputs, random, trace
from support.relax_programs import CUDNN_PROGRAMS, machine

LIBCUDA = ctypes.CDLL("libcuda.so.1")
WEIGHT = random(20, 12)


def variable(name):
    return ctypes.c_long.in_dll(LIBCUDA, name)


class Counter:
    """How much one of the stand-in's counts has grown."""

    def __init__(self, name):
        self.variable = variable(name)
        self.start = self.variable.value

    def __call__(self):
        return self.variable.value - self.start


@pytest.fixture
def setting():
    saved = {}

    def change(name, value):
        saved.setdefault(name, variable(name).value)
        variable(name).value = value

    yield change
    for name, value in saved.items():
        variable(name).value = value


@pytest.fixture(scope="module", autouse=True)
def _taught():
    with teaching_stand_in(os.environ["STAND_IN_KERNELS"]):
        yield


def compiled(module):
    return baton.compile(module, target="cuda")


@pytest.fixture(scope="module")
def layer():
    def body(x):
        return ops.nn.softmax(ops.nn.dense(x, ops.constant(WEIGHT))), x

    module, _ = trace(body, random(9, 12))
    return module, compiled(module)._plans


@pytest.fixture
def model(layer):
    return baton.Model(layer[1])


def check(layer, outputs, x):
    assert_same_outputs(outputs, interpret(layer[0], {"x0": x}))


def test_the_first_run_captures_and_later_ones_replay(layer, model):
    model.run({"x0": random(9, 12)})
    counters = [Counter(name) for name in ("launches", "captures", "replays", "uploaded")]
    for seed in (1, 2):
        check(layer, model.run({"x0": (x := random(9, 12, seed=seed))}), x)
    assert [count() for count in counters] == [0, 0, 2, 2 * x.nbytes]


def test_graphs_can_be_turned_off(layer, model):
    model.cuda_graph, launches, captures = False, Counter("launches"), Counter("captures")
    for seed in (1, 2):
        check(layer, model.run({"x0": (x := random(9, 12, seed=seed))}), x)
    assert (launches(), captures()) == (4, 0)


def test_an_artifact_runs_from_many_threads(layer, model, tmp_path):
    model.save(tmp_path / "m.baton")
    loaded, inputs = (
        baton.runtime.load(tmp_path / "m.baton"),
        [random(9, 12, seed=i) for i in range(12)],
    )
    with ThreadPoolExecutor(4) as pool:
        for x, outputs in zip(
            inputs, pool.map(lambda x: loaded.run({"x0": x}), inputs), strict=True
        ):
            check(layer, outputs, x)


def test_arrays_on_the_gpu_are_not_copied_and_outputs_are_the_callers(layer, model):
    x, other = random(9, 12), random(9, 12, seed=1)
    given, second = to_gpu(x), to_gpu(other)
    model.run({"x0": x})
    uploaded = Counter("uploaded")
    outputs = model.run({"x0": given})
    capsule = model.run({"x0": second})["y0"].__dlpack__()
    model.run({"x0": given})
    assert uploaded() == 0 and all(isinstance(y, DeviceArray) for y in outputs.values())
    check(layer, outputs, x)

    tensor = tensor_in(capsule)
    assert (tensor.device_type, tensor.code, tensor.bits, tensor.shape[:2]) == (2, 2, 32, [9, 20])
    kept = DeviceArray(tensor.data, (9, 20), x.dtype, capsule)
    assert_close(kept.numpy(), interpret(layer[0], {"x0": other})["y0"])


def test_the_same_arrays_find_their_graph_again(model):
    given, captures = to_gpu(random(9, 12)), Counter("captures")
    for _ in range(5):
        model.run({"x0": given})
    assert captures() == 1


def test_a_misaligned_array_is_moved(layer, model):
    whole = to_gpu(x := random(109))
    shifted = replace(whole, address=whole.address + 4, shape=(9, 12))
    check(layer, model.run({"x0": shifted}), x[1:].reshape(9, 12))


class Altered:
    """Another library's array, whose `DLTensor` has been changed."""

    def __init__(self, change):
        self.array, self.change = to_gpu(random(9, 12)), change
        self.__dlpack_device__ = self.array.__dlpack_device__

    def __dlpack__(self):
        self.change(tensor_in(capsule := self.array.__dlpack__()))
        return capsule


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: setattr(t, "bits", 16), "must be float32, but is float16"),
        (lambda t: setattr(t, "device_id", 1), "on GPU 1"),
        (lambda t: setattr(t, "ndim", 1) or setattr(t, "strides", None), "must have the shape"),
        (lambda t: setattr(t, "strides", t.shape), "must be contiguous"),
    ],
)
def test_arrays_that_do_not_fit(model, change, message):
    with pytest.raises(baton.InputError, match=message):
        model.run({"x0": Altered(change)})


def test_a_cpu_model_refuses_an_array_on_the_gpu(layer):
    with pytest.raises(baton.InputError, match="is on a GPU"):
        baton.compile(layer[0]).run({"x0": to_gpu(random(9, 12))})


@pytest.mark.parametrize("name", ["loop", "open-shape"])
def test_plans_that_need_the_host_are_not_captured(name):
    module, inputs = PROGRAMS[name].trace()
    model, captures = compiled(module), Counter("captures")
    for given in (inputs, {key: to_gpu(x) for key, x in inputs.items()}):
        assert_same_outputs(model.run(given), interpret(module, inputs))
    assert captures() == 0


def test_a_check_fails_inside_a_graph():
    module, inputs = trace(lambda x, i: ops.take(x, i, mode="error"), random(5), np.array([1]))
    model, replays, uploaded = compiled(module), Counter("replays"), Counter("uploaded")
    with pytest.raises(baton.InputError, match="out of range"):
        model.run(inputs | {"x1": np.array([9])})
    assert_same_outputs(model.run(inputs), interpret(module, inputs))
    assert (replays(), uploaded()) == (2, 2 * sum(x.nbytes for x in inputs.values()))


STREAMS = pytest.mark.parametrize("stream", [torch.cuda.default_stream, torch.cuda.Stream])


@STREAMS
def test_a_run_waits_for_the_stream_that_writes_an_input(layer, model, stream):
    source = torch.from_numpy(x := random(9, 12))
    with torch.cuda.stream(stream()):
        check(layer, model.run({"x0": source.clone()}), x)


def test_a_library_that_takes_no_stream_writes_on_the_default_one(layer, model):
    given = Altered(lambda _: None)
    torch.Tensor(given.array).copy_(torch.from_numpy(x := random(9, 12, seed=1)))
    check(layer, model.run({"x0": given}), x)


@STREAMS
def test_an_output_is_not_overwritten_while_a_stream_reads_it(model, stream):
    given, other = to_gpu(x := random(9, 12)), to_gpu(random(9, 12, seed=1))
    with torch.cuda.stream(stream()):
        copy = torch.from_dlpack(model.run({"x0": given})["y1"]).clone()
        model.run({"x0": other})
        assert_close(copy.numpy(), x, 0)


def test_outputs_read_on_the_default_stream_keep_their_graph(model):
    given, captures = torch.from_numpy(random(9, 12)), Counter("captures")
    for _ in range(3):
        [torch.from_dlpack(y) for y in model.run({"x0": given}).values()]
    assert captures() == 1


def test_a_stream_may_be_destroyed_before_the_output_that_it_read(layer, model):
    given = to_gpu(x := random(9, 12))
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        tensor = torch.from_dlpack(model.run({"x0": given})["y0"])
    torch.call("cuStreamDestroy", stream)
    del tensor
    check(layer, model.run({"x0": given}), x)


def test_what_the_default_stream_writes_to_an_output_is_seen(layer, model):
    output = model.run({"x0": to_gpu(random(9, 12))})["y1"]
    tensor = torch.from_dlpack(output)
    tensor.copy_(torch.from_numpy(x := random(9, 12, seed=1)))
    assert_close(output.numpy(), x, 0)
    tensor.copy_(torch.from_numpy(x := random(9, 12, seed=2)))
    check(layer, model.run({"x0": output}), x)


def test_an_input_is_handed_over_while_another_thread_captures(layer, model, monkeypatch):
    tensor, launch = torch.from_numpy(x := random(9, 12)), driver.CudaDevice.launch

    def interleaved(*arguments):
        in_another_thread(adopt, tensor, "x0", x.dtype)
        launch(*arguments)

    monkeypatch.setattr(driver.CudaDevice, "launch", interleaved)
    check(layer, model.run({"x0": x}), x)


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("is_blocking", [False, True])
@pytest.mark.parametrize("action", ["load", "run", "download", "free"])
def test_another_librarys_capture_survives(layer, model, action, is_blocking):
    arrays = [to_gpu(x := random(9, 12))]
    torch.from_dlpack(model.run({"x0": arrays[0]})["y0"])
    actions = {
        "load": lambda: check(layer, baton.Model(layer[1]).run({"x0": x}), x),
        "run": lambda: check(layer, model.run({"x0": arrays[0]}), x),
        "download": lambda: assert_close(arrays[0].numpy(), x, 0),
        "free": arrays.clear,
    }
    allocated = Counter("allocated")
    # Leaving this raises an error if the capture was invalidated.
    with torch.cuda.graph(torch.cuda.CUDAGraph(), is_blocking):
        in_another_thread(actions[action])
    assert action != "free" or allocated() <= -x.nbytes


def test_the_callers_capture_mode_is_restored(model):
    graph = torch.cuda.graph(torch.cuda.CUDAGraph())
    with pytest.raises(RuntimeError, match="CAPTURE_INVALIDATED"), graph:
        model.run({"x0": random(9, 12)})
        torch.call("cuMemAlloc", 8)


def copied(weights):
    return WeightStore().add([weight.data for weight in weights])


def test_everything_is_released(layer):
    gc.collect()
    allocated, graphs = Counter("allocated"), Counter("live_graphs")
    model = baton.Model([replace(plan, weights=copied(plan.weights)) for plan in layer[1]])
    arrays = [to_gpu(random(9, 12)) for _ in range(20)]
    outputs = [model.run({"x0": x}) for x in arrays]
    assert allocated() > 0 and graphs() == 16
    del model, arrays, outputs
    gc.collect()
    assert (allocated(), graphs()) == (0, 0)


def test_an_interrupted_capture_leaves_the_stream_usable(layer, model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(driver.CudaDevice, "launch", interrupt)
        model.run({"x0": random(9, 12)})
    check(layer, model.run({"x0": (x := random(9, 12))}), x)


def test_no_memory(model, setting):
    setting("room", 0)
    with pytest.raises(
        baton.DeviceError, match=r"cannot allocate \d+ bytes: the GPU is out of mem"
    ):
        model.run({"x0": random(9, 12)})


def test_no_gpu(setting):
    setting("capability", 0)
    with pytest.raises(baton.DeviceError, match="there is no NVIDIA GPU"):
        driver.CudaDevice()


def test_too_old_a_gpu(layer):
    with pytest.raises(baton.DeviceError, match=r"for sm_90, but this GPU \(stand-in\) is sm_80"):
        baton.compile(layer[0], target="cuda -arch=sm_90").run({"x0": random(9, 12)})


@pytest.mark.parametrize("fuses", [True, False])
@pytest.mark.parametrize("step", [9, pytest.param(3, marks=pytest.mark.full)])
def test_cudnn_runs_with_and_without_a_graph(monkeypatch, fuses, step):
    monkeypatch.setattr(library, "load_library", lambda: StandIn(LIBCUDA, fuses))
    library.open_library.cache_clear()
    for case in CUDNN_CASES[fuses::step]:
        module, inputs = case.trace((2, 5, 6, 3), filters=4)
        inputs["x0"][0, 0, 0, 0] = np.nan
        model = baton.compile(module, target="cuda", offload="cudnn")
        assert not model._plans[0].code
        for model.cuda_graph in (True, True, False):
            inputs["x0"] = inputs["x0"] + 1
            assert_same_outputs(model.run(inputs), interpret(module, inputs))


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(program, marks=[] if position in (3, 5) else pytest.mark.full)
        for position, program in enumerate(CUDNN_PROGRAMS[::9])
    ],
    ids=str,
)
def test_relax_offloads_to_cudnn(monkeypatch, program):
    monkeypatch.setattr(library, "load_library", lambda: StandIn(LIBCUDA, True))
    library.open_library.cache_clear()
    mod, (data, *weights) = program.module_and_inputs()
    offloaded = relax.transform.RunCodegen()(partition_for_cudnn(mod))
    on_cpu = machine(relax.transform.LegalizeOps()(mod))["main"]
    for uses_graph in (True, False):
        with baton.transform.PassContext(config={"relax.backend.use_cuda_graph": uses_graph}):
            on_gpu, replays = machine(offloaded, "cuda")["main"], Counter("replays")
        for x in (data, -data):
            assert_close(on_gpu(x, *weights).numpy(), on_cpu(x, *weights).numpy())
        assert replays() == 2 * uses_graph
