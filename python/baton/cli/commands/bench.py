"""Time a model's runs."""

import argparse
import json
import statistics

from baton.cli import flags
from baton.cli.loading import inputs_for, naming, open_model
from baton.tools.stepping import repeatable_run
from baton.tools.timing import time_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=True)
    flags.add_inputs(parser, are_required=False)
    flags.add_runs(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    flags.add_compiling(parser)
    flags.add_decoding(parser)


def run(arguments: argparse.Namespace) -> None:
    model = open_model(arguments)
    inputs = inputs_for(model, arguments)
    with naming(arguments.inputs):
        run_once = repeatable_run(model, inputs)
        times = [1000 * seconds for seconds in time_runs(run_once, arguments.runs)]
    figures = {"median_ms": statistics.median(times), "min_ms": min(times), "max_ms": max(times)}
    if arguments.json:
        print(json.dumps(figures | {"runs": len(times), "threads": model.threads}))
        return
    summary = "median {median_ms:.3f} ms, fastest {min_ms:.3f} ms, slowest {max_ms:.3f} ms"
    print(f"{summary.format_map(figures)} ({len(times)} runs, {model.threads} threads)")
