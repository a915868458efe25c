"""Tries many random graphs, and prints each that goes wrong."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from baton.ir.module import write_module
from support.random_graphs import from_seeds
from support.random_graphs.trials import OPEN_TRIALS, TRIALS, named_seeds

_PER_MODULE = 10


def failure(trial, seeds, tally):
    try:
        if trial in OPEN_TRIALS:
            difference = OPEN_TRIALS[trial](seeds, tally)
        else:
            difference = TRIALS[trial](from_seeds(seeds))
    except Exception as error:
        return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return f"{difference.output} is off by {difference.error:.1e}" if difference.is_wrong else None


def failures_among(trial, seeds, tally):
    """The fewest seeds that show each fault, and what it is."""
    counts = Counter()
    if not (together := failure(trial, seeds, counts)):
        tally.update(counts)
        return []
    if len(seeds) == 1:
        return [(seeds, together)]
    suspects = sorted(named_seeds(together))[:1] or seeds[: len(seeds) // 2]
    parts = suspects, [seed for seed in seeds if seed not in suspects]
    found = [each for part in parts for each in failures_among(trial, part, tally)]
    return found or [(seeds, together)]


def keep(trial, seeds, folder):
    folder.mkdir(parents=True, exist_ok=True)
    sample = from_seeds(seeds, trial in OPEN_TRIALS)
    write_module(sample.module, folder / f"{seeds[0]}.mlir")
    np.savez(folder / f"{seeds[0]}.npz", **sample.inputs)


def main():
    parser = argparse.ArgumentParser("python -m support.random_graphs", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    trials = [*TRIALS, *OPEN_TRIALS]
    parser.add_argument("--trials", nargs="+", choices=trials, default=trials)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write what fails here")
    arguments = parser.parse_args()

    modules, failures, tallies = {}, Counter(), {trial: Counter() for trial in trials}
    for seed in range(arguments.first, arguments.first + arguments.count):
        modules.setdefault(seed // _PER_MODULE, []).append(seed)
    for seeds in modules.values():
        for trial in arguments.trials:
            for guilty, reason in failures_among(trial, seeds, tallies[trial]):
                failures[trial] += 1
                print(f"{trial} {guilty}: {reason}", flush=True)
                if arguments.keep:
                    keep(trial, guilty, arguments.keep)
    for trial in arguments.trials:
        counts = "".join(f", {count} {what}" for what, count in sorted(tallies[trial].items()))
        print(f"{trial}: {arguments.count} graphs, {failures[trial]} failed{counts}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
