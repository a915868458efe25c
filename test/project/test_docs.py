"""Every example in the manual runs, and every link in it leads somewhere."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import suite

import baton
from baton import relay
from baton.support.toolchain import find_tool
from support.doc_examples import CHANGES, ELSEWHERE, PAGES, ROOT, blocks, runnable, write_files

SLOW = {
    "python": ("performance", "tuning"),
    "sh": (
        "performance",
        "tuning",
        "architecture",
        "debugging",
        "generation",
        "gpu",
        "quantization",
        "writing-a-pass",
    ),
}


def pages_with(language):
    found = (page for page in PAGES if runnable(page, language))
    return [
        pytest.param(page, marks=[pytest.mark.full] * (page in SLOW[language])) for page in found
    ]


def run(folder, *command):
    env = os.environ | {"PYTHONPATH": str(ROOT / "test"), "CLONE": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, tmp_path):
    write_files(page, tmp_path)
    run(tmp_path, sys.executable, "-m", "support.doc_examples", page)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(page, tmp_path):
    write_files(page, tmp_path)
    run(tmp_path, "bash", "-exc", "".join(runnable(page, "sh")))


@pytest.mark.full
def test_the_two_first_steps(tmp_path):
    first, second = (each for each in blocks("README", "sh") if "minilm.onnx" in each)
    download, _, commands = first.partition("\n")
    repository, file = re.fullmatch(r".*\.co/(.*)/resolve/main/(.*)", download).groups()
    (tmp_path / "minilm.onnx").symlink_to(suite.downloaded(repository, file) / file)
    assert " ms" in run(tmp_path, "bash", "-exc", commands)
    run(tmp_path, "bash", "-exc", second)
    optimized = (tmp_path / "optimized.mlir").read_text()
    assert (optimized.count("relay.tanh"), optimized.count("relay.erf")) == (6, 0)


def test_the_c_program(tmp_path):
    write_files("deploy", tmp_path)
    (tmp_path / "main.c").write_text(*blocks("deploy", "c"))
    baton.compile_library(tmp_path / "model.onnx", tmp_path / "libnet.so", shapes={"x": (1, 64)})
    run(tmp_path, find_tool("gcc"), "main.c", "-L.", "-lnet", "-Wl,-rpath,$ORIGIN")
    assert run(tmp_path, "./a.out") == "0\n"


def test_the_mlir_is_that_of_the_lit_test_and_of_its_result():
    before, after = blocks("architecture", "mlir")
    example = ROOT / "test/passes/example.mlir"
    pipeline = "--pass-pipeline=builtin.module(relay-fold-constant,relay-cse)"
    found = run(ROOT, "baton-opt", example, pipeline)
    assert all(line in found for line in after.splitlines())
    assert all(line in example.read_text() for line in before.splitlines())


def test_the_parts_of_an_op_are_those_of_the_linked_files():
    page = PAGES["adding-an-op"]
    *parts, _ = re.split(r"^```\w+\n(.*?)^```$", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    assert parts
    for prose, code in zip(parts[::2], parts[1::2], strict=True):
        *_, link = re.findall(r"\]\((\.\./[^)]*)\)", prose)
        assert code in (page.parent / link).read_text(), link


def test_the_relay_text():
    (text,) = blocks("language", "relay")
    (total,) = baton.compile(relay.parse(text)).run({"x": np.zeros((2, 3), "f")}).values()
    assert total == 6 * 0.5**2 / 4


@pytest.mark.full
def test_the_transcripts_start_with_commands_that_run(tmp_path):
    write_files("offload", tmp_path)
    transcripts = [text for page in PAGES for text in blocks(page, "console")]
    assert transcripts
    for text in transcripts:
        run(tmp_path, "bash", "-c", text.replace("\\\n", "").partition("\n")[0].removeprefix("$ "))


def test_the_entry_point_names_a_back_end():
    (name,) = re.findall(r'"numpy_backend:(\w+)"', *blocks("offload", "toml"))
    assert re.search(rf"class {name}\(.*Backend", (ROOT / "examples/numpy_backend.py").read_text())


def test_what_is_changed_or_left_to_other_tests_is_still_there():
    manual = "".join(path.read_text() for path in PAGES.values())
    assert [text for text in (*CHANGES, *ELSEWHERE) if text not in manual] == []
    for file, _, name in (test.partition("::") for test in ELSEWHERE.values()):
        assert f"def {name}(" in (ROOT / "test" / file).read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", PAGES[page].read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES["README"].read_text()
    assert [page for page in PAGES if f"docs/{page}.md" not in readme] == ["README"]
