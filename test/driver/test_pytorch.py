"""Runs the tests in test/pytorch, each file in a process that has PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest
from with_torch import variables_with_torch

FILES = sorted((Path(__file__).parents[1] / "pytorch").glob("test_*.py"))


@pytest.mark.full
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_with_pytorch(path):
    command = [sys.executable, "-m", "pytest", "--full", "-q", path]
    result = subprocess.run(command, env=variables_with_torch(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
