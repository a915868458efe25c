"""The examples of Relay's API, and of a pass of one's own."""

import runpy
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_relay_program(capsys):
    runpy.run_path(str(EXAMPLES / "relay_program.py"))
    printed = capsys.readouterr().out
    assert "agrees" in printed and "nn.conv2d" in printed and "batch_norm" not in printed


def test_custom_pass():
    result = subprocess.run(["lit", "-v", EXAMPLES / "custom_pass"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_relax_cudnn(capsys):
    runpy.run_path(str(EXAMPLES / "relax_cudnn.py"))
    printed = capsys.readouterr().out
    assert "fused_relax_nn_conv2d_relax_add_relax_nn_relu_cudnn" in printed and "agrees" in printed
