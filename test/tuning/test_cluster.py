"""Measuring on a real Dask cluster, on loopback."""

import fcntl
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import distributed
import psutil
import pytest
from mlir import ir
from tblib import pickling_support

import baton
from baton import autotvm
from baton.autotvm import MeasureErrorNo, MeasureInput
from baton.autotvm.measure import create_measure_batch
from baton.cli import main
from baton.driver.cache import cache_path
from baton.errors import DeviceError, OptionError
from baton.ir.module import write_module
from baton.ir.target import HOST, Target
from baton.support.isolation import isolated
from baton.tools.tune.cluster import Worker, choose_workers, describe_worker
from support.tuning import dense_network, matmul_task

WORKER = """
import asyncio, sys, distributed
async def serve():
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Worker(sys.argv[1], nthreads=1, **options) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster():
    """A client, and a function that adds workers."""
    options = {"host": "127.0.0.1", "scheduler_port": 0, "protocol": "tcp://"}
    options |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    workers = []

    def add_workers(count):
        command = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
        workers.extend(subprocess.Popen(command) for _ in range(count))
        client.wait_for_workers(len(workers), timeout=300)

    with (
        distributed.LocalCluster(n_workers=0, **options) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        yield client, add_workers
        for worker in workers:
            worker.kill()
            worker.wait()


def test_the_manuals_commands_listen_only_where_they_are_told(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])
    manual = (Path(__file__).parents[2] / "docs/tuning.md").read_text()
    lines = re.sub(r"10\.0\.0\.\d+", "127.0.0.1", manual).replace("8786", port).splitlines()
    scheduler, worker = (shlex.split(x) for x in lines if x.startswith("dask "))
    # Without these, starting them would open ports to the network.
    assert all({"--host", "--dashboard-address"} <= set(x) for x in (scheduler, worker))
    processes = [psutil.Popen(x, cwd=tmp_path) for x in ([*scheduler, "--port", port], worker)]
    try:
        with distributed.Client(f"127.0.0.1:{port}", timeout=300, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=300)
        sockets = [x for each in with_children(processes) for x in each.net_connections()]
        assert {x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    finally:
        for each in (started := with_children(processes)):
            each.kill()
        psutil.wait_procs(started, timeout=1)


def with_children(processes):
    return [each for parent in processes for each in (parent, *parent.children(recursive=True))]


@pytest.mark.parametrize("address", [None, ""])
def test_no_cluster_is_started_for_want_of_an_address(address, monkeypatch):
    monkeypatch.delattr(distributed, "Client")
    with pytest.raises(OptionError, match="scheduler's address"):
        autotvm.ClusterRunner(address)


@pytest.mark.full
def test_a_lost_worker_costs_only_its_trial(cluster):
    (client, add_workers), task = cluster, matmul_task(size=8)
    add_workers(2)
    processes = client.run(os.getpid)
    inputs = [MeasureInput(task.target, task, task.config_space.get(i)) for i in (1, 2)]
    (lock := cache_path("locks", socket.gethostname())).parent.mkdir(exist_ok=True)
    with (
        autotvm.ClusterRunner(client.scheduler.address, build_timeout=300, timeout=300) as runner,
        ThreadPoolExecutor(1) as pool,
    ):
        measure = create_measure_batch(
            task, autotvm.measure_option(autotvm.LocalBuilder(300), runner)
        )
        # Another client's trial, as it seems, keeps the first of ours waiting on its worker.
        with lock.open("w") as file:
            built = measure.builder.build(inputs)
            fcntl.flock(file, fcntl.LOCK_EX)
            results = pool.submit(runner.run, inputs, built)
            while not (busy := [address for address, keys in client.processing().items() if keys]):
                assert not results.done()
                time.sleep(0.02)
            assert len(busy) == runner.n_parallel == 1, "both workers are on one machine"
            os.kill(processes[busy[0]], signal.SIGKILL)
        lost, measured = results.result()
        assert lost.error_no == MeasureErrorNo.UNKNOWN_ERROR and busy[0] in lost.costs[0]
        assert measured.error_no == 0 and min(measured.costs) > 0

        other = "aarch64" if HOST.architecture == "x86_64" else "x86_64"
        with pytest.raises(DeviceError, match="none of the cluster's 1 worker"):
            runner.set_task(matmul_task(f"llvm -mtriple={other}-linux-gnu"))


def test_only_workers_of_one_matching_kind_are_used():
    here = describe_worker("llvm")
    workers = {
        "a": replace(here, host="one"),
        "b": replace(here, host="one"),
        "c": replace(here, host="two"),
        "other model": replace(here, host="three", kind=("MACHINE", "other", 128)),
        "other version": replace(here, host="four", version="0.0"),
        "gpu": Worker("five", baton.__version__, 90),
    }
    matching = {"one": ["a", "b"], "two": ["c"]}
    assert choose_workers(workers, HOST) == matching
    assert choose_workers(workers, Target.parse(f"llvm -mtriple={HOST.triple}")) == matching
    assert choose_workers(workers, Target.parse("cuda -arch=sm_90")) == {"five": ["gpu"]}
    assert choose_workers(workers, Target.parse("cuda -arch=sm_80")) == {}


@pytest.mark.full
def test_the_command_on_a_cluster(cluster, tmp_path, capsys):
    client, add_workers = cluster
    write_module(dense_network()[0].to_mlir(), model := tmp_path / "model.mlir")
    command = ["tune", str(model), "--log", str(tmp_path / "log"), "--budget", "1"]
    command += ["--scheduler", client.scheduler.address, "--timeout", "300"]
    assert main(command) == 1 and "none of the cluster's 0 worker" in capsys.readouterr().err
    add_workers(1)
    assert main(command) == 0 and "(0 failed)" in capsys.readouterr().out


def test_a_child_keeps_the_class_of_an_error_that_mlir_caused():
    def fail():
        try:
            ir.Module.parse("not mlir", ir.Context())
        except ir.MLIRError:
            raise baton.ModelError("it does not parse") from None

    # What importing Dask does to every class of error.
    pickling_support.install(baton.ModelError)
    with pytest.raises(baton.ModelError, match="it does not parse"):
        isolated(fail)
