"""Runs a function in a process of its own, under a cap on memory and time."""

import contextlib
import io
import mmap
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from baton.cli import main

MOST_BYTES = 4 << 30
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["baton.driver.compiling", "baton.frontend.onnx", "baton.expr.text"])


def capped(function, *arguments, seconds):
    """Its result, and how many megabytes it came to occupy. `seconds` are of processor time."""
    with ProcessPoolExecutor(1, _SERVER) as pool:
        return pool.submit(_run, function, arguments, seconds).result()


def _run(function, arguments, seconds):
    mapped, resident = memory_use()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MOST_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)
    result = function(*arguments)
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in whose) << 10
    return result, (peak - resident) >> 20


def memory_use():
    """The bytes that this process has mapped, and those that are resident."""
    return [int(x) * mmap.PAGESIZE for x in Path("/proc/self/statm").read_text().split()[:2]]


def run_command(folder, command):
    """The exit status and the errors of a `baton` command."""
    with contextlib.chdir(folder), contextlib.redirect_stderr(io.StringIO()) as errors:
        return main(command.split()), errors.getvalue()
