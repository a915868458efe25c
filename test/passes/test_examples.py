"""The examples of the pass reference. Under `--full`, lit runs each of them too."""

import subprocess

import pytest

from baton.ir.module import parse_module
from baton.passes import PASSES
from baton.passes.host.registry import pass_name
from baton.tools.pass_examples import FOLDER, Example
from support.pass_examples import result_of

ADVICE = "If the change is meant, run `python -m support.pass_examples` in test/."
NAMES = sorted(x for x, each in PASSES.items() if each.function.__module__.startswith("baton."))


def test_each_pass_has_an_example_and_each_example_a_pass():
    assert sorted(path.stem for path in FOLDER.glob("*.mlir")) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_example(name):
    example = Example.of(name)
    assert pass_name(example.pipeline) == name
    results = [str(parse_module(example.source))]
    for run in example.runs:
        results.append(result_of(example, run))
        command = ["FileCheck", "--match-full-lines", f"--check-prefix={run.prefix}", example.path]
        done = subprocess.run(command, input=results[-1], capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stderr}\n{ADVICE}"
    assert results[-1] != results[-2], "the pass does nothing to its example"
    assert example.after != example.before


def test_an_excerpt_shows_its_gaps():
    text = """\
// RUN: %opt --pass-pipeline='builtin.module(a,b)' %s | %match --check-prefix=BEFORE
// RUN: %opt --pass-pipeline='builtin.module(a,b,c{d=1})' %s | %match
func.func private @unseen()
// BEFORE:      module {
// BEFORE-NEXT:   first
// BEFORE-NEXT: }
// CHECK:      second {{.*}} {
// CHECK-NEXT{LITERAL}:   [[third]]
// CHECK:        fourth
"""
    example = Example(FOLDER, text)
    assert (example.pipeline, example.before) == ("c{d=1}", "first")
    assert example.after == "...\nsecond ... {\n  [[third]]\n  ...\n  fourth\n..."
