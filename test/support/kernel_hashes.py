"""Prints a hash of each kernel's machine code, for fixed programs and fixed targets.

A refactoring must leave the output as it is: run `./dev hashes` before and after, and compare.
Words on the command line keep only the programs whose lines have one of them.
"""

import hashlib
import re
import sys
from functools import partial

import numpy as np

from baton.driver.build import build_plan
from baton.driver.options import Options
from baton.ir.dialect import SCHEMAS, ops
from baton.ir.target import Target
from baton.runtime.weights import WeightStore
from support import gpu_programs, operators, templates
from support.kernels import combine
from support.programs import random, trace

_CPUS = {
    "avx2": "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell",
    "avx512": "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake",
    "neon": "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1",
}
_TARGETS = _CPUS | {"cuda": "cuda -arch=sm_80"}


def _integer_layers(image, rows):
    filters = ops.constant(random(3, 3, 18, 22, dtype="int8"))
    return (
        ops.nn.conv2d(image, filters, out_dtype="int32", padding=templates.SAME, **templates.NHWC),
        ops.nn.dense(rows, ops.constant(random(19, 37, dtype="int8")), out_dtype="int32"),
    )


def programs():
    """Each as its target's label, its name, what gives its module, and its options."""
    for name, group in templates.GROUPS.items():
        yield "avx2", name, partial(combine, group), {}
    firsts = {name: next(iter(group.values())) for name, group in templates.GROUPS.items()}
    arrays = random(1, 7, 9, 18, dtype="uint8"), random(7, 37, dtype="uint8")
    for label in _CPUS:
        yield label, "one of each", partial(combine, firsts), {}
        yield label, "integers", partial(trace, _integer_layers, *arrays), {}
    for family in sorted({SCHEMAS[name].family for name in operators.OPERATORS}):
        names = [name for name in operators.OPERATORS if SCHEMAS[name].family == family]
        build = partial(operators.program, list(map(operators.example_case, names)))
        yield from ((label, family, build, {}) for label in ("avx2", "cuda"))
    for program in gpu_programs.PROGRAMS.values():
        yield "cuda", program.name, program.trace, program.options
        if not program.options:
            yield "avx2", program.name, program.trace, {}


class _Kernels:
    """A watcher that keeps the assembly of kernels, without the names that they have by content."""

    def __init__(self):
        self.texts = []

    def start(self, module):
        pass

    def after_pass(self, name, module):
        pass

    def assembled(self, file_name, text):
        if file_name.startswith("kernel"):
            self.texts.append(re.sub(rb"kernel_[0-9a-f]{16}", b"kernel", text))


def _hash(data):
    return hashlib.sha256(data).hexdigest()[:16]


def hashes(target, module, options):
    """Those of the kernels, sorted, and then one of all the weights as they are packed."""
    kernels = _Kernels()
    options = Options(Target.parse(target), watcher=kernels, **options)
    plan = build_plan(module, {}, options, WeightStore())
    weights = sorted(_hash(np.asarray(weight.data).tobytes()) for weight in plan.weights)
    return [*sorted(map(_hash, kernels.texts)), f"weights {_hash(''.join(weights).encode())}"]


def main(words):
    for label, name, build, options in programs():
        title = f"{label} {name}"
        if not words or any(word in title for word in words):
            for line in hashes(_TARGETS[label], build()[0], options):
                print(f"{title}: {line}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
