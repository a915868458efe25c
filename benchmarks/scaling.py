"""How `baton compile` grows with ten times the nodes, and with ten times the weights.

Exits with 1 if time or memory grows more than twelvefold.
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

from footprint import measure

HIGHEST_RATIO = 12
NODES_IN_A_BLOCK = 10

# Each is (blocks, width), and then the same at ten times the size.
CASES = {"nodes": ((200, 32), (2000, 32)), "weights": ((8, 888), (8, 2808))}


def write_model(path: Path, blocks: int, width: int) -> None:
    """Gated residual blocks, each with weights of its own."""
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper

    generator = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def weight(*shape: int) -> str:
        array = generator.standard_normal(shape, np.float32) / width
        weights.append(numpy_helper.from_array(array, f"w{len(weights)}"))
        return weights[-1].name

    def node(op: str, *inputs: str) -> str:
        nodes.append(helper.make_node(op, inputs, [f"t{len(nodes)}"]))
        return nodes[-1].output[0]

    def dense(x: str) -> str:
        return node("Add", node("MatMul", x, weight(width, width)), weight(width))

    last = "x"
    for _ in range(blocks):
        normal = node("LayerNormalization", last, weight(width), weight(width))
        gated = node("Mul", node("Relu", dense(normal)), node("Sigmoid", dense(normal)))
        last = node("Add", last, node("MatMul", gated, weight(width, width)))
    assert len(nodes) == blocks * NODES_IN_A_BLOCK

    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (16, width))
        for name in ("x", last)
    )
    graph = helper.make_graph(nodes, "blocks", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def compile_model(blocks: int, width: int) -> tuple[float, float]:
    """Prints a row, and gives the seconds and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        # This process must stay small, for the sake of `measure`.
        writer = multiprocessing.Process(target=write_model, args=(model, blocks, width))
        writer.start()
        writer.join()
        command = ("baton", "compile", model, "-o", model.with_suffix(".baton"))
        seconds, megabytes, _ = measure(folder, *command)
        size = f"{blocks * NODES_IN_A_BLOCK:,} | {model.stat().st_size / 1e6:.0f}"
    print(f"| {size} | {seconds:.1f} | {megabytes:.0f} |", flush=True)
    return seconds, megabytes


def main() -> int:
    print("| Nodes | Weights MB | Compile s | Compile MB |\n|---:|---:|---:|---:|")
    ratios = []
    for name, (small, large) in CASES.items():
        before, after = compile_model(*small), compile_model(*large)
        seconds, megabytes = (new / old for old, new in zip(before, after, strict=True))
        print(f"| Ten times the {name} | | {seconds:.1f} times | {megabytes:.1f} times |")
        ratios += [seconds, megabytes]
    return int(max(ratios) > HIGHEST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
