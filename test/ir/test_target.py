import platform

import pytest

from baton.errors import OptionError
from baton.ir.target import Target

X86 = "llvm -mtriple=x86_64-linux-gnu"


def test_plain_llvm_is_this_machine():
    target = Target.parse("llvm")
    assert (target.is_host, target.architecture) == (True, platform.machine())
    assert 0 < target.cache_bytes(1) < target.cache_bytes(2)


@pytest.mark.parametrize(
    ("text", "vector_bytes", "registers", "has_fma"),
    [
        (X86, 16, 16, False),
        (f"{X86} -mcpu=haswell", 32, 16, True),
        (f"{X86} -mcpu=skylake-avx512", 64, 32, True),
        (f"{X86} -mcpu=skylake-avx512 -mattr=-avx512f", 32, 16, True),
        ("llvm -mtriple=aarch64-linux-gnu", 16, 32, True),
    ],
)
def test_vectors_follow_the_processor(text, vector_bytes, registers, has_fma):
    target = Target.parse(text)
    assert not target.is_host
    assert (target.vector_bytes, target.vector_registers) == (vector_bytes, registers)
    assert target.has_fma == has_fma


def test_text_survives_parsing():
    target = Target.parse("  cuda   -arch=sm_90a ")
    assert (str(target), target.cpu) == ("cuda -arch=sm_90a", "sm_90a")


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("", "unknown target"),
        ("opencl", "opencl"),
        ("llvm -arch=sm_80", "-arch=sm_80"),
        ("llvm -mcpu", "-mcpu"),
        ("llvm -mcpu=abacus", "abacus"),
        ("llvm -mattr=+telepathy", "telepathy"),
        ("llvm -mtriple=x86_64-apple-darwin", "darwin"),
        ("cuda -arch=ampere", "ampere"),
    ],
)
def test_a_wrong_target_names_the_culprit(text, culprit):
    with pytest.raises(OptionError, match=culprit):
        Target.parse(text)
