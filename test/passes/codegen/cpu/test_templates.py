"""Each kernel template gives what the NumPy meaning gives."""

import pytest

import baton
from support.kernels import (
    BASELINE,
    HASWELL,
    assert_programs_compile_right,
    combine,
    schedules,
)
from support.programs import random, trace
from support.templates import GROUPS, SAME, conv


@pytest.mark.parametrize("group", GROUPS)
def test_templates(group):
    assert_programs_compile_right(GROUPS[group])


@pytest.mark.parametrize("target", [BASELINE, "llvm"])
def test_one_of_each_on_other_targets(target):
    firsts = {name: next(iter(programs.values())) for name, programs in GROUPS.items()}
    assert_programs_compile_right(firsts, target)


@pytest.mark.full
@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize(
    ("target", "opt_level"), [(BASELINE, 3), ("llvm -mcpu=skylake-avx512", 3), ("llvm", 0)]
)
def test_all_on_other_targets(group, target, opt_level):
    assert_programs_compile_right(GROUPS[group], target, opt_level=opt_level)


def test_strips_of_two_sizes_keep_only_the_packed_weights():
    module, _ = combine({"layers": GROUPS["strips"]["two products"]})
    (plan,) = baton.compile(module, target=HASWELL)._plans
    # Panels are padded, so these are the sizes of the weights as they came.
    assert {weight.size for weight in plan.weights}.isdisjoint({171 * 11 * 4, 171 * 10 * 4})


@pytest.mark.parametrize(("side", "wanted"), [(7, "F(2,3)"), (14, "F(4,3)")])
def test_more_pixels_make_larger_weights_worth_reading(side, wanted):
    module, _ = trace(lambda x: conv(x, 256, padding=SAME), random(1, side, side, 256))
    target = "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512"
    assert wanted in schedules(baton.compile(module, target=target))
