"""Time Baton against ONNX Runtime and OpenVINO. Run it on a machine that is otherwise idle."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import chart
import numpy as np
import suite
from engines import PEERS, Run, print_row, relative_error, speed_up, time_in_turns

import baton
from baton.runtime.machine import thread_count
from baton.support.files import write_atomically

TOLERANCE = 1e-4


def compare(name: str, threads: int, arguments: argparse.Namespace) -> tuple[float, float]:
    """Prints a row of the table, and gives the speed-up over the faster peer and the error."""
    path = suite.exported(name)
    inputs = dict(np.load(path.with_suffix(".npz")))
    options = {"offload": arguments.offload} if arguments.offload else {}
    model = baton.compile(path, threads=threads, **options)
    runs: dict[str, Run] = {"Baton": lambda: list(model.run(inputs).values())}
    runs |= {peer: partial(start(path, threads), inputs) for peer, start in PEERS.items()}

    error = relative_error(runs["Baton"](), runs["ONNX Runtime"]())
    rounds = time_in_turns(runs, arguments.seconds)
    ratio = min(speed_up(rounds["Baton"], rounds[peer]) for peer in PEERS)
    times = [f"{1000 * statistics.median(each):.1f}" for each in rounds.values()]
    print_row(name, str(threads), *times, f"{ratio:.2f}", f"{error:.0e}")
    return ratio, error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        choices=suite.CHOICES,
        metavar="MODEL",
        help=f"models, or the sets {', '.join(suite.SETS)} (default: main)",
    )
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=15, help="for each row (default: 15)")
    parser.add_argument("--offload", metavar="NAME", help="passed on to Baton")
    parser.add_argument("--chart", type=Path, metavar="OUT.svg")
    arguments = parser.parse_args()
    counts = arguments.threads or sorted({1, thread_count(None)})
    names = suite.expand(arguments.models)
    for name in names:
        suite.exported(name)

    heads = ["model", "threads", "Baton ms", *(f"{peer} ms" for peer in PEERS), "speed-up", "error"]
    print_row(*heads)
    print_row("---", *["---:"] * (len(heads) - 1))
    results = {name: [compare(name, count, arguments) for count in counts] for name in names}
    ratios = {name: [ratio for ratio, _ in rows] for name, rows in results.items()}
    for count, column in zip(counts, zip(*ratios.values(), strict=True), strict=True):
        print_row(
            "geometric mean", str(count), "", "", "", f"{statistics.geometric_mean(column):.2f}", ""
        )

    if arguments.chart:
        title = "Baton's speed, over the faster of ONNX Runtime and OpenVINO"
        with write_atomically(arguments.chart) as file:
            file.write(
                chart.draw(title, [f"{count} thread(s)" for count in counts], ratios).encode()
            )
    wrong = [name for name, rows in results.items() if not all(e <= TOLERANCE for _, e in rows)]
    if wrong:
        print(f"not within {TOLERANCE} of ONNX Runtime: {', '.join(wrong)}", file=sys.stderr)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
