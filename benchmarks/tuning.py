"""What tuning gains on each model, and how soon it recovers from deliberately poor configs."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from engines import relative_error, speed_up, time_in_turns
from suite import CHOICES, expand, exported

import baton
from baton import autotvm
from baton.driver.options import Options
from baton.ir.target import HOST
from baton.tools.tune.model import TIMING, TUNERS, Job, tune
from baton.tuning.space import ConfigSpace


def poor_config(space: ConfigSpace) -> int:
    """The last choice of every knob, which has the tile that the cost model likes least."""
    return space.range_length - 1


def measure(name: str, log: Path, arguments: argparse.Namespace) -> str:
    path, threads = exported(name), arguments.threads
    inputs = dict(np.load(path.with_suffix(".npz")))
    shapes = {key: array.shape for key, array in inputs.items()}
    runner = autotvm.LocalRunner(timeout=60, threads=threads, **TIMING)
    job = Job(
        path,
        Options(HOST),
        log,
        arguments.budget or (120 if arguments.poor else 600),
        lambda _: inputs,
        autotvm.measure_option(autotvm.LocalBuilder(timeout=60), runner),
        shapes=shapes,
        threads=threads,
        tuner=arguments.tuner,
        start=poor_config if arguments.poor else lambda _: 0,
    )
    outcome = tune(job)

    build = partial(baton.compile, path, shapes=shapes, threads=threads)
    models = {"default": build()}
    with autotvm.apply_history_best(log) as context:
        # A task that the search never reached must stay where it started, even if that is poor.
        for task in (each.task for each in outcome.campaign.contests if each.chosen is None):
            context.update(task.target, task.workload, task.config_space.get(task.default_index))
        models["tuned"] = build()
    wanted, found = (list(model.run(inputs).values()) for model in models.values())
    runs = {key: partial(model.run, inputs) for key, model in models.items()}
    times = time_in_turns(runs, arguments.seconds)
    cells = [
        name,
        str(outcome.campaign.trials),
        f"{1e3 * (outcome.before or 0):.2f}",
        *(f"{1e3 * statistics.median(each):.2f}" for each in times.values()),
        f"{speed_up(times['tuned'], times['default']):.3f}",
        f"{relative_error(found, wanted):.0e}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(CHOICES)}")
    parser.add_argument("--poor", action="store_true", help="start from poor configs")
    parser.add_argument("--budget", type=float, help="seconds; default: 600, or 120 with --poor")
    parser.add_argument("--seconds", type=float, default=20, help="for timing each model")
    parser.add_argument("--tuner", choices=TUNERS, default="descent")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep the logs, and resume them")
    arguments = parser.parse_args()

    print("| Model | Trials | Start, ms | Default, ms | Tuned, ms | Speed-up | Difference |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.logs or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in expand(arguments.models or ["resnet18"] * arguments.poor):
            log = folder / f"{name}{'-poor' * arguments.poor}.log"
            print(measure(name, log, arguments), flush=True)


if __name__ == "__main__":
    main()
