"""Adds `--full`, and collects each `.mlir` file as a test that lit runs."""

import os
import subprocess
import sys

import pytest

# ONNX Runtime, which tests compare with, would otherwise report its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".mlir" and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self):
        yield LitTest.from_parent(self, name="lit")


class LitTest(pytest.Item):
    def runtest(self):
        command = [sys.executable, "-c", "from lit.main import main; main()", "-v", self.path]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            pytest.fail(result.stdout + result.stderr, pytrace=False)
