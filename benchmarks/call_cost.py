"""Time calls that do next to no work, against ONNX Runtime's. Run it on an idle machine."""

import argparse
import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from engines import print_row, speed_up, time_in_turns

import baton
from baton.runtime import InferenceSession

type Feeds = Sequence[dict[str, np.ndarray]]

_CALLS_AT_A_TIME = 32


def save_model(path: Path, arguments: Sequence[str], results: Sequence[str], body: str) -> None:
    header = '<ir_version: 10, opset_import: ["": 21]>'
    text = f"{header} g ({', '.join(arguments)}) => ({', '.join(results)}) {{ {body} }}"
    onnx.save(onnx.parser.parse_model(text), path)


def cases(path: Path) -> Iterator[tuple[str, Feeds]]:
    """Writes each model to `path`, and gives its name and the inputs that take turns."""
    for count, is_open in itertools.product((1, 60), (False, True)):
        numbers, rows = range(count), "n" if is_open else "1"
        save_model(
            path,
            [f"float[{rows}, 8] x{i}" for i in numbers],
            [f"y{i}" for i in numbers],
            " ".join(f"y{i} = Relu(x{i})" for i in numbers),
        )
        lengths = (1, 2) if is_open else (1,)
        feeds = [{f"x{i}": np.ones((n, 8), np.float32) for i in numbers} for n in lengths]
        yield f"{count} in, {count} out, {'shapes that change' if is_open else 'fixed'}", feeds
    names = [f"x{i}" for i in range(60)]
    save_model(path, [f"float[1, 8] {x}" for x in names], ["y"], f"y = Sum({', '.join(names)})")
    yield "60 in, 1 out, fixed", [{name: np.ones((1, 8), np.float32) for name in names}]


def calling(run: Callable[..., object], feeds: Feeds, *leading: None) -> Callable[[], None]:
    calls = [(*leading, feed) for feed in feeds] * (_CALLS_AT_A_TIME // len(feeds))

    def call_all() -> None:
        for arguments in calls:
            run(*arguments)

    return call_all


def compare(name: str, path: Path, feeds: Feeds, seconds: float) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runs = {
        "peer": calling(onnxruntime.InferenceSession(path, options).run, feeds, None),
        "model": calling(baton.compile(path, threads=1).run, feeds),
        "session": calling(InferenceSession(path, options).run, feeds, None),
    }
    times = time_in_turns(runs, seconds)
    cells = {
        key: f"{1e6 * statistics.median(x) / _CALLS_AT_A_TIME:.1f}" for key, x in times.items()
    }
    for key in ("model", "session"):
        cells[key] += f" ({speed_up(times['peer'], times[key]):.2f})"
    print_row(name, *cells.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each model")
    arguments = parser.parse_args()
    print("Microseconds a call, and as a fraction of ONNX Runtime's time.\n")
    print_row("Tensors", "ONNX Runtime", "`Model.run`", "`InferenceSession.run`")
    print("|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, feeds in cases(path := Path(folder) / "model.onnx"):
            compare(name, path, feeds, arguments.seconds)


if __name__ == "__main__":
    main()
