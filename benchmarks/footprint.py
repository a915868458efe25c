"""Measure the time and memory of compiling, loading and running. Each is a process of its own."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import suite

LOAD_AND_RUN = """
import sys, time, numpy, baton.runtime
start = time.perf_counter()
model = baton.runtime.load(sys.argv[1])
print(1000 * (time.perf_counter() - start))
for _ in range(3): model.run(dict(numpy.load(sys.argv[2])))
"""
PEER_RUN = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
for _ in range(3): session.run(None, dict(numpy.load(sys.argv[2])))
"""
WARM_UP = "import baton.cli, baton.driver.c_library, baton.frontend.onnx, onnxruntime"
RESTART = "import sys, baton; baton.compile(sys.argv[1])"
PEER_START = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
STARTS = 5
HEADS = (
    *("model", "weights MB", "compile s", "compile MB", "restart s", "ONNX Runtime's load s"),
    *("load ms", "run MB", "ONNX Runtime MB"),
)


def measure(cache: str, *command: str | Path) -> tuple[float, float, str]:
    """A process's seconds, peak megabytes and output.

    A child's peak starts at its parent's, so this script must not load the compiler.
    """
    env = os.environ | {"BATON_CACHE_DIR": cache, "ORT_DISABLE_TELEMETRY": "1"}
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:2]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, output


def row(name: str) -> list[str]:
    model = suite.exported(name)
    inputs, python = model.with_suffix(".npz"), sys.executable
    with tempfile.TemporaryDirectory() as cache:
        artifact = Path(cache) / "model.baton"
        seconds, megabytes, _ = measure(cache, "baton", "compile", model, "-o", artifact)
        starts = [
            [measure(cache, python, "-c", code, model)[0] for code in (RESTART, PEER_START)]
            for _ in range(STARTS)
        ]
        _, running, loading = measure(cache, python, "-c", LOAD_AND_RUN, artifact, inputs)
        _, peer, _ = measure(cache, python, "-c", PEER_RUN, model, inputs)
    figures = f"{model.stat().st_size / 1e6:.0f} {seconds:.1f} {megabytes:.0f}".split()
    figures += (f"{statistics.median(column):.2f}" for column in zip(*starts, strict=True))
    return [name, *figures, f"{float(loading):.0f}", f"{running:.0f}", f"{peer:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=suite.CHOICES, metavar="MODEL")
    names = suite.expand(parser.parse_args().models)
    measure(os.devnull, sys.executable, "-c", WARM_UP)
    print(f"| {' | '.join(HEADS)} |\n| --- |{' ---: |' * (len(HEADS) - 1)}")
    for name in names:
        print(f"| {' | '.join(row(name))} |", flush=True)


if __name__ == "__main__":
    main()
