"""Each test here that compiles runs on the CPU, and again on the GPU's emulator.

By default only a sample runs on the emulator. Under `--full` all do, and ptxas assembles them too.
"""

import pytest

import baton
from support import gpu

SAMPLE = {"test_examples", "test_a_zero_divisor_names_its_node"}


def pytest_generate_tests(metafunc):
    marks = () if metafunc.function.__name__ in SAMPLE else pytest.mark.full
    metafunc.parametrize("device", ["cpu", pytest.param("emulator", marks=marks)], indirect=True)


@pytest.fixture(autouse=True)
def device(request, monkeypatch):
    if request.param == "emulator":
        is_full = request.config.getoption("--full")
        monkeypatch.setattr(baton, "compile", gpu.assemble_and_emulate if is_full else gpu.emulate)
