"""Tries many random graphs, and prints each that goes wrong."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from baton.ir.module import write_module
from support.random_graphs import from_seeds
from support.random_graphs.trials import TRIALS

_PER_MODULE = 10


def failure(trial, sample):
    try:
        difference = TRIALS[trial](sample)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return f"{difference.output} is off by {difference.error:.1e}" if difference.is_wrong else None


def keep(seeds, folder):
    folder.mkdir(parents=True, exist_ok=True)
    sample = from_seeds(seeds)
    write_module(sample.module, folder / f"{seeds[0]}.mlir")
    np.savez(folder / f"{seeds[0]}.npz", **sample.inputs)


def main():
    parser = argparse.ArgumentParser("python -m support.random_graphs", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write what fails here")
    arguments = parser.parse_args()

    modules, failures = {}, Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        modules.setdefault(seed // _PER_MODULE, []).append(seed)
    for seeds in modules.values():
        sample = from_seeds(seeds)
        for trial in arguments.trials:
            if not (together := failure(trial, sample)):
                continue
            alone = [([seed], failure(trial, from_seeds([seed]))) for seed in seeds]
            for guilty, reason in [pair for pair in alone if pair[1]] or [(seeds, together)]:
                failures[trial] += 1
                print(f"{trial} {guilty}: {reason}", flush=True)
                if arguments.keep:
                    keep(guilty, arguments.keep)
    for trial in arguments.trials:
        print(f"{trial}: {arguments.count} graphs, {failures[trial]} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
