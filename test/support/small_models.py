"""A tiny layer with known results, for tests of the driver, the runtime and the commands."""

import os
import subprocess
import sys

import numpy as np
import onnx
from onnx import numpy_helper

from support.onnx_models import parse
from support.programs import random

WEIGHT = random(64, 160)


def layer(rows="3", op="Relu", weight=WEIGHT):
    """`y = op(x @ weight)`. `rows` may be the name of an open axis."""
    model = parse(
        f"""layer (float[{rows}, 64] x) => (float[{rows}, 160] y) {{
            [product] p = MatMul(x, w)
            [activation] y = {op}(p)
        }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    return model


def without_input_shapes(model):
    """With their ranks unknown, the model is compiled for each shape when it first meets it."""
    for info in model.graph.input:
        info.type.tensor_type.ClearField("shape")
    return model


def save_layer(path, *arguments, **options):
    onnx.save(layer(*arguments, **options), path)
    return path


def layer_result(x, weight=WEIGHT):
    return np.maximum(x @ weight, 0)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def start_python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)


def output_of(process):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0
    return output
