"""Adds `--full`, and collects each `.mlir` file as a test that lit runs."""

import collections
import contextlib
import gc
import itertools
import os
import subprocess
import sys

import pytest

from baton.driver.cache import VARIABLE, cache_path

# ONNX Runtime, which tests compare with, would otherwise report its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _no_cached_plans(tmp_path_factory):
    """Every model goes through the compiler. Object code, keyed by its LLVM IR, is still shared."""
    folder, kernels = tmp_path_factory.mktemp("cache"), cache_path("kernels").parent
    with contextlib.suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
        (folder / "kernels").symlink_to(kernels.absolute())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(folder))
        yield


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    counters = collections.defaultdict(itertools.count)

    def runs_by_default(item):
        if item.get_closest_marker("full"):
            return False
        sampled = item.get_closest_marker("sampled")
        return not sampled or next(counters[item.function]) % sampled.kwargs["every"] == 0

    if not config.getoption("--full"):
        items[:] = filter(runs_by_default, items)


def pytest_collection_finish():
    # Searching the modules and the tests for cycles again and again took a tenth of a run.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".mlir" and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self):
        test = LitTest.from_parent(self, name="lit")
        if self.path.parent.name == "examples":
            # test_examples.py checks the same lines, without starting `mlir-opt` for each.
            test.add_marker("full")
        yield test


class LitTest(pytest.Item):
    def runtest(self):
        command = [sys.executable, "-c", "from lit.main import main; main()", "-v", self.path]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            pytest.fail(result.stdout + result.stderr, pytrace=False)
