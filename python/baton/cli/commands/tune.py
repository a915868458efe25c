"""Search for faster kernel configs by measuring them, and append what is found to a log.

It resumes from the log, and may be stopped at any time. Pass the log to other commands as
--tuning-log.
"""

import argparse
import contextlib
import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import inputs_for, options_from
from baton.cli.paths import guard_inputs, refuse_artifact
from baton.errors import OptionError
from baton.support.progress import rewrite_line

_TUNERS = ("descent", "grid", "random", "genetic", "xgboost")
_SECONDS_BETWEEN_LINES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument("--log", type=Path, required=True, help="the file to append to")
    parser.add_argument(
        "--budget", type=_seconds, default=300, metavar="SECONDS", help="default: 300"
    )
    parser.add_argument("--tuner", choices=_TUNERS, default=_TUNERS[0], help="default: descent")
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=60,
        metavar="SECONDS",
        help="for building one candidate, and for timing it (default: 60)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="measure on this Dask cluster")
    flags.add_inputs(parser, are_required=False)
    flags.add_compiling(parser)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def _status_line() -> Callable[[str], None]:
    """One line that is rewritten on a terminal. Elsewhere, a new one now and then."""
    shown = -math.inf

    def show(text: str) -> None:
        nonlocal shown
        if sys.stderr.isatty():
            rewrite_line(text)
        elif text and time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            print(text, file=sys.stderr, flush=True)

    return show


def run(arguments: argparse.Namespace) -> int:
    from baton.tools.tune.cluster import ClusterRunner
    from baton.tools.tune.local import LocalBuilder, LocalRunner
    from baton.tools.tune.model import TIMING, Job, tune

    refuse_artifact(arguments.model)
    guard_inputs(arguments, arguments.log)
    if arguments.emulate:
        raise OptionError("the emulator's times say nothing of a GPU's, so it cannot tune")
    if arguments.tuning_log:
        raise OptionError("this command reads and writes its log as --log, not --tuning-log")
    options, show = replace(options_from(arguments), report=None), _status_line()
    timing = {"timeout": arguments.timeout, "threads": arguments.threads} | TIMING
    with contextlib.ExitStack() as stack:
        runner = LocalRunner(**timing)
        if address := arguments.scheduler:
            cluster = ClusterRunner(address, build_timeout=arguments.timeout, **timing)
            runner = stack.enter_context(cluster)
        job = Job(
            arguments.model,
            options,
            arguments.log,
            arguments.budget,
            lambda model: inputs_for(model, arguments),
            {"builder": LocalBuilder(arguments.timeout), "runner": runner},
            shapes=flags.single_shapes(arguments),
            threads=arguments.threads,
            tuner=arguments.tuner,
            runs_elsewhere=bool(address),
            show=show,
        )
        stack.callback(show, "")
        try:
            outcome = tune(job)
        except KeyboardInterrupt:
            show("")
            print(f"stopped; the same command resumes from {arguments.log}", file=sys.stderr)
            raise
    print(outcome)
    return int(0 < outcome.campaign.trials == outcome.campaign.failures)
