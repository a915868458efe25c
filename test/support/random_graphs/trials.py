"""The ways in which a sample is compared with its NumPy meaning. Each gives a `Difference`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product, zip_longest
from random import Random

from baton.driver.build import build_plan
from baton.driver.options import Options
from baton.errors import InputError, UnsupportedError
from baton.ir.comparison import Difference, compare
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module
from baton.ir.native import native
from baton.ir.target import HOST, Target
from baton.passes import Rewriter, pipelines, run_pipeline
from baton.runtime.measuring import GuardError
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore
from baton.tools.check.guards import run_guarded
from support.random_graphs import OpenSample, from_seeds
from support.random_graphs.open_graph import Case, joined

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
    "relay-project-before-resize",
    "relay-recognize-attention",
    "relay-recognize-functions",
    "relay-simplify-expr",
    "relay-simplify-inference",
]

_UPSTREAM_PASSES = [
    "canonicalize",
    "cse",
    "sccp",
    "linalg-fuse-elementwise-ops",
    "linalg-fold-unit-extent-dims",
    "linalg-fold-unit-extent-dims{use-rank-reducing-slices=true}",
    "linalg-generalize-named-ops",
    "fold-tensor-subset-ops",
    "loop-invariant-code-motion",
    "resolve-ranked-shaped-type-result-dims",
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


def _dissolve_kernels(module):
    """Leaves the stages loose, as another front end would give them."""
    with module.context, module.operation.location, Rewriter(module.operation) as rewriter:
        for kernel in native.find_ops(module.operation, "baton.kernel", []):
            *stages, terminator = native.ops_of(kernel.regions[0].blocks[0])
            for stage in stages:
                stage.move_before(kernel)
            rewriter.replace(kernel, *terminator.operands)


def through_upstream(sample):
    """The module as linalg, with its kernels or without, after some of upstream's passes."""
    choices, module = Random(min(sample.inputs)), clone_module(sample.module)
    own = pipelines.passes(Options(HOST, choices.choice([0, 3])), last="fuse")
    run_pipeline(module, ",".join([*own, "relay-to-linalg"]))
    if choices.randrange(2):
        _dissolve_kernels(module)
    run_pipeline(module, ",".join(choices.choices(_UPSTREAM_PASSES, k=choices.randint(1, 6))))
    return module


def _copy(sample):
    return clone_module(sample.module)


def compiled(sample, target="llvm", opt_level=3, prepare=_copy):
    """On one thread and on three, or on the emulator, in poisoned and guarded memory."""
    is_emulated = target == "cuda"
    options = Options(Target.parse(target), opt_level, emulate=is_emulated)
    plan = build_plan(prepare(sample), {}, options, WeightStore())
    runs = [run_guarded(plan, sample.inputs, threads) for threads in (1, 3)[: 2 - is_emulated]]
    differences = [compare(outputs, sample.expected) for outputs in runs]
    return max(differences, key=lambda each: (each.is_wrong, each.error))


def named_seeds(text: str) -> set[int]:
    return set(map(int, re.findall(r"\bg(\d+)[/_]", text)))


def compiled_open(
    seeds: Sequence[int],
    tally: Counter[str],
    target: str = "llvm",
    opt_level: int = 3,
    is_general: bool = False,
    prepare=_copy,
) -> Difference:
    """One plan at each of the graphs' sizes. `tally` counts what was tried, and what was not."""
    sample, options = from_seeds(seeds, True, is_general), Options(Target.parse(target), opt_level)
    again = partial(compiled_open, tally=tally, target=target, opt_level=opt_level, prepare=prepare)
    try:
        plan = build_plan(prepare(sample), {}, options, WeightStore())
    except UnsupportedError as error:
        if not (named := named_seeds(str(error))):
            raise
        tally["unsupported graphs"] += len(named)
        rest = [seed for seed in seeds if seed not in named]
        return again(rest, is_general=is_general) if rest else compare({}, {})
    assert plan.is_open
    try:
        differences = _at_each_size(plan, sample, tally)
    except GuardError:
        if is_general:
            raise
        # The size that a graph was drawn at broadcasts a 1, for which a model turns to this plan.
        return again(seeds, is_general=True)
    return max(differences, key=lambda each: (each.is_wrong, each.error))


def _at_each_size(plan: Plan, sample: OpenSample, tally: Counter[str]) -> list[Difference]:
    drawn = {index: each[0] for index, each in enumerate(sample.cases)}
    differences, resized = list[Difference](), set[int]()

    def run(changes: Mapping[int, Case], threads: Sequence[int] = (1, 3)) -> None:
        """The graphs that have no case in `changes` stay as they were drawn."""
        cases = (drawn | changes).values()
        try:
            runs = [run_guarded(plan, joined(cases)[0], count) for count in threads]
        except Exception as error:
            error.add_note(f"with {[case.shapes for case in changes.values()]}")
            raise
        for outputs, case in product(runs, cases):
            found = compare(outputs, case.expected or {})
            differences.append(replace(found, output=f"{found.output} for {case.shapes}"))

    def run_legal(changes: Mapping[int, Case]) -> None:
        try:
            run(changes)
        except GuardError as error:
            # A size's name starts with its graph's.
            guilty = named_seeds(str(error).partition(", but ")[0])
            rest = {i: x for i, x in changes.items() if not guilty & named_seeds(min(x.inputs))}
            if len(rest) == len(changes):
                raise
            tally["refused sizes"] += len(changes) - len(rest)
            run_legal(rest)
        else:
            tally["sizes"] += len(changes)
            tally["empty sizes"] += sum(case.is_empty for case in changes.values())
            resized.update(changes)

    run({})
    for row in zip_longest(*([x for x in each[1:] if x.expected] for each in sample.cases)):
        run_legal({index: case for index, case in enumerate(row) if case})
    for index, each in enumerate(sample.cases):
        for case in (case for case in each if not case.expected):
            tally["illegal sizes"] += 1
            # The op that objects may have been optimised away, so only harm is a fault.
            with suppress(InputError):
                run({index: case}, threads=[3])
    tally["resized graphs"] += len(resized)
    return differences


OPEN_TRIALS = {
    "open": compiled_open,
    "open-general": partial(compiled_open, is_general=True),
    "open-O0": partial(compiled_open, opt_level=0),
    "open-sse": partial(compiled_open, target="llvm -mcpu=nehalem"),
    "open-upstream": partial(compiled_open, prepare=through_upstream),
}
"""These take seeds and a tally."""

TRIALS = {
    "optimized": partial(after_passes, pipeline="relay-optimize"),
    "any-order": in_random_order,
    "O0": partial(compiled, opt_level=0),
    "O3": compiled,
    # Vectors of four lanes, and no masks or fused multiply-adds.
    "sse": partial(compiled, target="llvm -mcpu=nehalem"),
    "emulator": partial(compiled, target="cuda"),
    "upstream": partial(compiled, prepare=through_upstream),
    "upstream-emulator": partial(compiled, target="cuda", prepare=through_upstream),
}
if HOST.architecture != "x86_64":
    del TRIALS["sse"], OPEN_TRIALS["open-sse"]
