"""Prints a hash of the machine code of each kernel and plan, for given programs and targets.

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
from support.kernels import Program, combine
from support.open_kernels import combine_open
from support.programs import random, trace

_CPUS = {
    "avx2": "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell",
    "avx512": "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake",
    "neon": "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1",
}
_TARGETS = _CPUS | {
    "zen4": "llvm -mtriple=x86_64-linux-gnu -mcpu=znver4",
    "cuda": "cuda -arch=sm_80",
}


def _integer_layers(image, rows):
    filters = ops.constant(random(3, 3, 18, 22, dtype="int8"))
    return (
        ops.nn.conv2d(image, filters, out_dtype="int32", padding=templates.SAME, **templates.NHWC),
        ops.nn.dense(rows, ops.constant(random(19, 37, dtype="int8")), out_dtype="int32"),
    )


def programs():
    """Yields each program's target label, name, function that traces it, and options."""
    for name, group in templates.GROUPS.items():
        yield "avx2", name, partial(combine, group), {}
    firsts = {name: next(iter(group.values())) for name, group in templates.GROUPS.items()}
    arrays = random(1, 7, 9, 18, dtype="uint8"), random(7, 37, dtype="uint8")
    for label in _CPUS:
        yield label, "one of each", partial(combine, firsts), {}
        yield label, "integers", partial(trace, _integer_layers, *arrays), {}
    yield "avx2", "open axes", partial(combine_open, firsts), {}
    # These are large enough for Winograd's inner product.
    layers = {
        "few rows": Program("", partial(templates.dense, columns=635), (255, 215)),
        "many rows": Program("", partial(templates.dense, columns=640), (1013, 192)),
    }
    yield "zen4", "layers", partial(combine, layers), {}
    for family in sorted({SCHEMAS[name].family for name in operators.OPERATORS}):
        names = [name for name in operators.OPERATORS if SCHEMAS[name].family == family]
        build = partial(operators.program, list(map(operators.example_case, names)))
        yield from ((label, family, build, {}) for label in ("avx2", "cuda"))
    for program in gpu_programs.PROGRAMS.values():
        yield "cuda", program.name, program.trace, program.options
        if not program.options:
            yield "avx2", program.name, program.trace, {}


class _Assembly:
    """A watcher that keeps each file's assembly, without the hashes in kernels' names."""

    def __init__(self):
        self.texts = []

    def start(self, module):
        pass

    def after_pass(self, name, module):
        pass

    def assembled(self, file_name, text):
        self.texts.append(re.sub(rb"kernel_[0-9a-f]{16}", b"kernel", text))


def _hash(data):
    return hashlib.sha256(data).hexdigest()[:16]


def hashes(target, module, options):
    """The sorted hashes of the kernels and the plan, and then one of all the packed weights."""
    assembly = _Assembly()
    options = Options(Target.parse(target), watcher=assembly, **options)
    plan = build_plan(module, {}, options, WeightStore())
    weights = sorted(_hash(np.asarray(weight.data).tobytes()) for weight in plan.weights)
    return [*sorted(map(_hash, assembly.texts)), f"weights {_hash(''.join(weights).encode())}"]


def main(words):
    for label, name, build, options in programs():
        title = f"{label} {name}"
        if not words or any(word in title for word in words):
            for line in hashes(_TARGETS[label], build()[0], options):
                print(f"{title}: {line}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
