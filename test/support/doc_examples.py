"""Runs the manual's examples, among the files and variables that their pages take for granted.

`python -m support.doc_examples PAGE` runs a page's Python, in order, in the current folder.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import baton
from baton import autotvm, relay, te
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing.tensor import Tensor, apply
from baton.relay.testing import mlp
from support.cached_decoders import decoder
from support.onnx_models import parse
from support.programs import random
from support.small_models import save_layer
from support.tuning import matmul

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}

# What lets an example run in a test's folder, and in a test's time.
CHANGES = {
    "./dev demo": 'python "$CLONE/examples/demo.py"',
    "./dev test\n": "",
    "./dev bench --seconds 9": 'python "$CLONE/benchmarks/run.py" mobilenetv2 --seconds 0.1',
    "benchmarks/streams.py --seconds 4": '"$CLONE/benchmarks/streams.py" mobilenetv2 --seconds 0.1',
    "cd test\n": "",
    "../dev run ": "",
    "./dev run ": "",
    "--budget 600": "--budget 2",
    '"Softsign"': '"MySoftsign"',  # since the real one is registered
    "200, option": "2, option",
    "512, 512, 512": "64, 64, 64",
    "5000 1000": "5000 1",
    "failed/5123.mlir --inputs failed/5123.npz": "model.mlir",
    "baton run model.baton --inputs in.npz -o out.npz": "",  # which needs a GPU
}

# Examples that need a set-up of their own, by a part of their text, and the test that has it.
ELSEWHERE = {
    **dict.fromkeys(
        ("python3.12 -m venv", "pip wheel"),
        "install/test_new_environments.py::test_the_wheel_in_another_plain_venv",
    ),
    "./dev install ~": "install/test_new_environments.py::test_the_one_command",
    **dict.fromkeys(
        ('("repeat"', '@decomposition("sort")'),
        "project/test_docs.py::test_the_parts_of_an_op_are_those_of_the_linked_files",
    ),
    **dict.fromkeys(
        ('backend="baton"', "torch.export"), "pytorch/test_manual.py::test_the_examples"
    ),
    "check-baton": "install/test_cmake.py::test_check_baton",
    "python3 -m venv": "install/test_new_environments.py::test_the_runtime_alone",
    "minilm.onnx": "project/test_docs.py::test_the_two_first_steps",
    "replace_onnxruntime": "runtime/test_replacing_onnxruntime.py::test_the_manuals_example",
    "dask scheduler": "tuning/test_cluster.py::test_the_command_on_a_cluster",
    "gpu-bundle.zip": "gpu/test_runtime.py::test_a_small_bundle",
    "torch.from_dlpack": "gpu/test_runtime.py::test_on_the_stand_in",
    "--full test/frontend": "frontend/test_node_cases.py::test_generated_code",
}

IMAGE, TOKENS = random(1, 3, 16, 16), np.arange(128)[None] % 50


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def runnable(page, language):
    kept = [x for x in blocks(page, language) if not any(part in x for part in ELSEWHERE)]
    for old, new in CHANGES.items():
        kept = [text.replace(old, new) for text in kept]
    return kept


def _with_weights(model, **shapes):
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random(*shape), name))
    return model


def image_model():
    text = """image (float[1, 3, 16, 16] pixel_values) => (float[1, 8, 1, 1] logits) {
        c = Conv(pixel_values, w)
        r = Relu(c)
        logits = GlobalAveragePool(r)
    }"""
    return _with_weights(parse(text), w=(8, 3, 3, 3))


def text_model():
    text = """text (int64[batch, tokens] input_ids) => (float[batch, tokens, 8] logits) {
        e = Gather(table, input_ids)
        logits = MatMul(e, w)
    }"""
    return _with_weights(parse(text), table=(50, 16), w=(16, 8))


def write_files(page, folder):
    is_text = page in ("onnx", "usage")
    onnx.save(text_model() if is_text else image_model(), folder / "model.onnx")
    np.savez(folder / "in.npz", **{"input_ids": TOKENS} if is_text else {"pixel_values": IMAGE})
    for name in ("resnet18", "resnet50"):
        onnx.save(image_model(), folder / f"{name}.onnx")
    np.savez(folder / "images.npz", pixel_values=random(4, 3, 16, 16))
    if page == "deploy":
        save_layer(folder / "model.onnx", "batch")
    if page == "generation":
        onnx.save(decoder(), folder / "decoder.onnx")
    shutil.copy(ROOT / "test/passes/example.mlir", folder / "model.mlir")
    shutil.copy(ROOT / "examples/custom_pass/square.py", folder)
    for name in ("examples", "test"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "docs/images").mkdir(parents=True)


def _convolution():
    x, w = relay.var("data", shape=IMAGE.shape), relay.var("w", shape=(8, 3, 3, 3))
    body = relay.nn.relu(relay.nn.conv2d(relay.negative(relay.negative(x)), w) + relay.const(1.0))
    return baton.IRModule.from_expr(relay.Function([x, w], body)), {"w": random(8, 3, 3, 3)}


def variables(page):
    mod, params = _convolution()
    given = {"baton": baton, "relay": relay, "mod": mod, "params": params}
    match page:
        case "README":
            given["image"] = IMAGE
        case "deploy":
            baton.compile("model.onnx", shapes={"x": (8, 64)}).save("model.baton")
        case "usage" | "onnx":
            given |= {"ids": TOKENS, "proto": text_model()}
            given |= {"converter": converter, "Call": Call, "Tensor": Tensor, "apply": apply}
        case "debugging":
            given |= {"x": IMAGE, "passes": relay.transform.FuseOps()}
            x = relay.var("x", shape=IMAGE.shape)
            given["mod"] = baton.IRModule.from_expr(relay.exp(x) + x)
        case "gradients":
            given |= {"data": random(8, 4), "weights": random(3, 4)}
        case "patterns":
            given["expr"] = relay.build_module.bind_params_by_name(mod["main"], params).body
        case "quantization":
            given["batches"] = [IMAGE, 2 * IMAGE]
        case "tuning":
            mod, params = mlp.get_workload(batch_size=4, image_shape=(1, 4, 4))
            given |= {"autotvm": autotvm, "te": te, "mod": mod, "params": params}
            given |= {"matmul": matmul, **{name: random(64, 64) for name in "abc"}}
        case "upstream":
            subprocess.run(["bash", "-ec", *blocks(page, "sh")], check=True)
    return given


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    namespace = variables(name) | {"__name__": "__main__"}
    for block in runnable(name, "python"):
        exec(compile(block, PAGES[name].name, "exec"), namespace)
