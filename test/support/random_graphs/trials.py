"""The ways in which a sample is compared with its NumPy meaning. Each gives a `Difference`."""

from functools import partial
from random import Random

from baton.driver.build import build_plan
from baton.driver.options import Options
from baton.ir.comparison import compare
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module
from baton.ir.target import HOST, Target
from baton.passes import run_pipeline
from baton.runtime.weights import WeightStore
from baton.tools.check.guards import run_guarded

_PASSES = [
    "relay-alter-layout",
    "relay-canonicalize-cast",
    "relay-canonicalize-ops",
    "relay-combine-parallel-batch-matmul{min-num-branches=2}",
    "relay-combine-parallel-conv2d{min-num-branches=2}",
    "relay-combine-parallel-dense{min-num-branches=2}",
    "relay-combine-parallel-dense{min-num-branches=2 to-batch=false}",
    "relay-combine-parallel-matmul",
    "relay-convert-layout{desired-layouts=nn.conv2d:NCHW:default}",
    "relay-convert-layout{desired-layouts=nn.conv2d:HWNC:default,nn.avg_pool2d:NHWC}",
    "relay-cse",
    "relay-fold-constant",
    "relay-fold-scale-axis{all-convolutions=true constants-only=true}",
    "relay-fuse,relay-merge-groups,relay-defuse-ops",
    "relay-narrow-to-slices",
    "relay-recognize-attention",
    "relay-recognize-functions",
    "relay-simplify-expr",
    "relay-simplify-inference",
]


def random_order(choices, sample):
    # By Relay's rule a zero may cross a relu, which changes what becomes of an infinity.
    passes = _PASSES + ["relay-fold-scale-axis"] * (not sample.has_special_values)
    return ",".join(choices.sample(passes, 10))


def after_passes(sample, pipeline):
    module = clone_module(sample.module)
    run_pipeline(module, pipeline)
    return compare(interpret(module, sample.inputs), sample.expected)


def in_random_order(sample):
    return after_passes(sample, random_order(Random(next(iter(sample.expected))), sample))


def compiled(sample, target="llvm", opt_level=3):
    """On one thread and on three, or on the emulator, in poisoned and guarded memory."""
    is_emulated = target == "cuda"
    options = Options(Target.parse(target), opt_level, emulate=is_emulated)
    plan = build_plan(clone_module(sample.module), {}, options, WeightStore())
    runs = [run_guarded(plan, sample.inputs, threads) for threads in (1, 3)[: 2 - is_emulated]]
    differences = [compare(outputs, sample.expected) for outputs in runs]
    return max(differences, key=lambda each: (each.is_wrong, each.error))


TRIALS = {
    "optimized": partial(after_passes, pipeline="relay-optimize"),
    "any-order": in_random_order,
    "O0": partial(compiled, opt_level=0),
    "O3": compiled,
    # Vectors of four lanes, and no masks or fused multiply-adds.
    "sse": partial(compiled, target="llvm -mcpu=nehalem"),
    "emulator": partial(compiled, target="cuda"),
}
if HOST.architecture != "x86_64":
    del TRIALS["sse"]
