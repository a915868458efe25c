"""The interface for back ends: what they are given, how they are called, and how they fail."""

import _thread
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import baton
from baton import relay
from baton.cli import main
from baton.errors import BackendError, OptionError, UnsupportedError
from baton.offload import Backend, CompiledRegion, NativeEntry, register_backend, view
from baton.relay import transform
from support.expressions import assert_same_values, tensors
from support.partitions import module, region
from support.programs import assert_close, random

EXAMPLE = Path(__file__).parents[2] / "examples/numpy_backend.py"
(x,) = tensors(x=(2, 3))
DATA = random(2, 3)


def negator(name, wrap=lambda entry: entry):
    """A back end for a lone `negative`, which it computes by way of its workspace."""

    class Negator(Backend):
        merges_regions = False

        def supports(self, call):
            return call.op.name == "negative"

        def compile(self, region):
            (tensor,) = region.inputs
            return CompiledRegion([tensor.shape, tensor.dtype.name], workspace_bytes=1024)

        def load(self, description, threads):
            def entry(addresses, stream):
                source, result, workspace = (view(addresses[i], *description) for i in range(3))
                workspace[...] = -source
                result[...] = workspace

            return lambda: wrap(entry)

    Negator.name = name
    register_backend(Negator)
    return name


def run(model):
    (result,) = model.run({"x": DATA}).values()
    return result


def test_the_example(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "agrees" in capsys.readouterr().out


def test_a_package_provides_a_back_end_by_an_entry_point(tmp_path, capsys):
    example = runpy.run_path(str(EXAMPLE))
    network = example["residual_network"](np.random.default_rng(0))
    source, artifact = tmp_path / "network.mlir", tmp_path / "network.baton"
    source.write_text(str(network.to_mlir()))
    assert main(["compile", str(source), "--offload", "numpy"]) == 0
    assert "numpy: 6 operators in 2 regions" in (report := capsys.readouterr().out)
    assert "baton: 2 operators" in report and "1 tanh" in report

    script = f"""
import sys, numpy, baton.runtime
baton.runtime.load({str(artifact)!r}).run({{"x": numpy.ones((4, 16), "float32")}})
assert "mlir" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{EXAMPLE.parent}"}
    command = [sys.executable, "-c", script]
    missing = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "there is no back end 'numpy'" in missing.stderr and "install" in missing.stderr
    (metadata := tmp_path / "example-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[baton.backends]\nnumpy = numpy_backend:NumPy\n")
    subprocess.run(command, env=environment, check=True)


def test_regions_run_in_loops_and_on_unsigned_data():
    count, value = relay.var("count", shape=(), dtype="int32"), relay.var("value", shape=(2, 3))
    loop, one = relay.var("loop"), relay.const(1)
    step = relay.If(count < relay.const(3), loop(count + one, -(value + value)), value)
    repeated = relay.Let(loop, relay.Function([count, value], step), loop(relay.const(0), x))
    unsigned = -relay.abs(x).astype("uint8")
    calls = []
    name = negator("counting", lambda entry: lambda *args: calls.append(entry(*args)))
    model = baton.compile(module(relay.Tuple([repeated, unsigned])), offload=name)
    first, second = model.run({"x": DATA}).values()
    assert_close(first, DATA * -8)
    assert_close(second, -np.abs(DATA).astype("uint8"))
    assert len(calls) == 4


def test_a_region_gets_only_what_it_must_compute():
    def passing_through(p, constant):
        return relay.Tuple([result := -p, result])

    name, one = negator("plain"), relay.const(1.0)
    body = relay.Tuple([region(name, passing_through, x, one), region(name, lambda p: p, x)])
    mod = transform.PartitionGraph()(module(relay.Tuple([body, region(name, lambda c: c, one)])))
    assert_same_values(mod, mod, "graph")
    # Inline leaves the regions as inline functions.
    assert_same_values(mod, transform.Inline()(mod), "graph")


def test_runs_that_overlap_have_entries_of_their_own():
    meeting, entries = threading.Barrier(2, timeout=60), []

    def wrap(entry):
        entries.append(entry)
        return lambda *args: (meeting.wait(), entry(*args))

    model = baton.compile(module(-x), offload=negator("meeting", wrap))
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(run, [model] * 4):
            assert_close(result, -DATA)
    assert len(entries) == 2


def test_a_failing_run_is_explained_and_the_model_goes_on(request):
    # A test that runs in the background inherits a SIGINT that is ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    failures = [lambda: 1 / 0, _thread.interrupt_main]

    def wrap(entry):
        return lambda *args: (failures and failures.pop(0)(), entry(*args))

    model = baton.compile(module(relay.negative(-x)), offload=negator("flaky", wrap))
    with pytest.raises(BackendError, match=r"flaky cannot run \w+_main_0: ZeroDivisionError"):
        run(model)
    with pytest.raises(KeyboardInterrupt):
        run(model)
    assert_close(run(model), DATA)


def test_a_native_entry():
    statuses = [0, 7]

    def wrap(entry):
        return NativeEntry(lambda addresses: entry(addresses, 0) or statuses.pop(0))

    model = baton.compile(module(-x), offload=negator("native", wrap))
    assert_close(run(model), -DATA)
    with pytest.raises(BackendError, match=r"native cannot run .* reported a failure"):
        run(model)


def test_what_cannot_be_compiled_is_explained():
    @register_backend
    class Careless(Backend):
        name = "careless"

        def compile(self, region):
            return CompiledRegion({"not JSON": region})

    def build(target, data=x):
        relay.build(transform.PartitionGraph()(module(region(target, relay.exp, data))), "llvm")

    with pytest.raises(BackendError, match=r"careless cannot compile .* not JSON serializable"):
        build("careless")
    with pytest.raises(BackendError, match=r"no back end 'absent' \(there are .*dnnl"):
        build("absent")
    with pytest.raises(BackendError, match="oneDNN cannot run its exp"):
        build("dnnl")
    with pytest.raises(UnsupportedError, match=r"cannot hold a float32\[\?"):
        build("careless", relay.argwhere(x).astype("float32"))
    with pytest.raises(BackendError, match="no back end 'absent'"):
        baton.compile(module(-x), offload="absent")
    with pytest.raises(OptionError, match="tensorrt runs on cuda"):
        baton.compile(module(-x), offload="tensorrt")
