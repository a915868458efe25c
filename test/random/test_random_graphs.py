"""A seeded minute of random graphs. `python -m support.random_graphs` runs any number more."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings, strategies

from baton.driver.options import Options
from baton.ir.target import HOST
from baton.passes.host.registry import pass_name
from baton.tools.stages import graph_passes, try_pass
from support import faults
from support.random_graphs import from_seeds, samples
from support.random_graphs.trials import OPEN_TRIALS, TRIALS, after_passes, random_order


def modules(count, size=10):
    """Ranges of seeds. Every third has special values."""
    return [range(100 * number, 100 * number + size) for number in range(count)]


# By trial: the modules that always run, and how many there are with --full.
PLAN = {
    "optimized": (range(12), 60),
    "any-order": (range(4), 60),
    "O3": (range(3), 20),
    "O0": ([2], 9),
    "emulator": ([0], 9),
    "sse": ([0], 6),
    "upstream": ([2], 100),
    "upstream-emulator": ([], 6),
}


@pytest.mark.parametrize(
    ("trial", "seeds"),
    [
        pytest.param(
            trial, seeds, id=f"{trial}-{seeds[0]}", marks=[pytest.mark.full] * (n not in usual)
        )
        for trial, (usual, count) in PLAN.items()
        for n, seeds in enumerate(modules(count))
        if trial in TRIALS
    ],
)
def test_results_are_kept(trial, seeds):
    difference = TRIALS[trial](from_seeds(seeds))
    assert not difference.is_wrong, str(difference)


@pytest.mark.parametrize(
    ("trial", "seeds"),
    [
        pytest.param(trial, seeds, marks=[pytest.mark.full] * (trial != "open" or seeds[0] > 0))
        for trial in OPEN_TRIALS
        for seeds in modules(6)
    ],
)
def test_one_plan_keeps_the_results_at_each_size(trial, seeds):
    difference = OPEN_TRIALS[trial](seeds, tally := Counter())
    assert not difference.is_wrong, str(difference)
    assert tally["resized graphs"] > len(seeds) / 2


@settings(
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(samples(), strategies.randoms(use_true_random=False))
def test_any_graph_through_any_passes(sample, choices):
    difference = after_passes(sample, f"{random_order(choices, sample)},relay-optimize")
    assert not difference.is_wrong, str(difference)


@pytest.mark.full
@pytest.mark.parametrize(
    ("plant", "trial"),
    [
        (faults.let_any_scale_cross_a_relu, "optimized"),
        (faults.drop_the_last_term_of_winograd, "O3"),
    ],
)
def test_a_planted_fault_is_found_by_the_default_seeds(monkeypatch, plant, trial):
    plant(monkeypatch)
    tried = modules(len(PLAN[trial][0]))
    assert any(TRIALS[trial](from_seeds(seeds)).is_wrong for seeds in tried)


@pytest.mark.full
def test_the_graphs_give_every_rewrite_something_to_do():
    changes = Counter()
    for seeds in modules(6, size=50):
        module = from_seeds(seeds).module
        changes.update(pass_name(x) for x in graph_passes(Options(HOST)) if try_pass(module, x))
    rewrites = """alter-layout backward-fold-scale-axis combine-parallel-matmul cse fold-constant
        forward-fold-scale-axis fuse merge-groups narrow-to-slices recognize-attention
        recognize-functions simplify-expr simplify-inference"""
    assert [name for name in rewrites.split() if changes[f"relay-{name}"] < 2] == []
