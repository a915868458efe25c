"""The inner loops of products, for processors that this machine may not have."""

import re

import pytest

from baton.driver.objects import generate_code, translate
from baton.driver.options import Options
from baton.ir.target import Target
from baton.passes import pipelines, run_pipeline
from support.kernels import NEOVERSE, Program, combine
from support.templates import BLOCKS, SAME, convolving, dense

X86 = "llvm -mtriple=x86_64-linux-gnu -mcpu="
# A multiply-add on whole vectors, and the fewest that hide its latency.
FMAS = {
    X86 + "haswell": r"vfmadd\d+ps.*%ymm",
    X86 + "skylake-avx512": r"vfmadd\d+ps.*%zmm",
    X86 + "znver4": r"vfmadd\d+ps.*%zmm",
    NEOVERSE: r"fmla\s+v\d+\.4s",
}
FEWEST_FMAS = 8
PROGRAMS = {
    "matmul": Program("", lambda x: dense(x, 384), (120, 384)),
    "convolution": convolving("", (1, 24, 24, 64), 128, strides=(2, 2), padding=SAME),
    "winograd": convolving("", (1, 28, 28, 128), 128, padding=SAME),
}
_VECTOR_STORE = r"vmov\w+\s+%[xyz]mm\d+, -?\d*\((?!%rsp)|\bst[rp]\s+q.*\[(?!sp)"
_VECTOR_ON_STACK = r"%[xyz]mm.*\(%rsp\)|\(%rsp\).*%[xyz]mm|\b[qsd]\d+.*\[sp"


def innermost_loops(assembly):
    """The blocks that jump back to their own start."""
    blocks = re.split(r"^(\.LBB\w+):", assembly, flags=re.M)[1:]
    for label, text in zip(blocks[::2], blocks[1::2], strict=True):
        if jump := re.search(rf"{re.escape(label)}$", text, re.M):
            yield text[: jump.end()]


@pytest.mark.parametrize("name", FMAS)
def test_inner_loops_are_multiply_adds_without_spills(name):
    target, (module, _) = Target.parse(name), combine(PROGRAMS)
    run_pipeline(module, ",".join(pipelines.passes(Options(target))))
    kernels = [text for unit, text in translate(module).items() if unit.startswith("kernel")]
    assert len(kernels) == len(PROGRAMS)
    for text in kernels:
        assembly = generate_code(target, text, as_assembly=True).decode()
        # Winograd's transforms also store their results, which a product's loop never does.
        loops = [
            loop
            for loop in innermost_loops(assembly)
            if len(re.findall(FMAS[name], loop)) >= FEWEST_FMAS
            and not re.search(_VECTOR_STORE, loop)
        ]
        assert loops
        for loop in loops:
            assert not re.search(_VECTOR_ON_STACK, loop), loop
            assert not re.search(r"vmulps|fmul|call|\bbl\b", loop), loop


@pytest.mark.parametrize(
    ("name", "instruction"),
    [
        (X86 + "skylake-avx512", "vpmaddubsw.*%zmm"),
        (X86 + "znver4", "vpdpbusd"),
        (NEOVERSE, "sdot"),
    ],
)
def test_blocks_with_rounded_data_are_multiplied_as_integers(name, instruction):
    target, (module, _) = Target.parse(name), combine({"blocks": BLOCKS["rounded data"]})
    run_pipeline(module, ",".join(pipelines.passes(Options(target))))
    (text,) = (text for unit, text in translate(module).items() if unit.startswith("kernel"))
    assert re.search(instruction, generate_code(target, text, as_assembly=True).decode())
