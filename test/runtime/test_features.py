"""Code uses the CPU features that its artifact demands, and machines are asked for those."""

import platform
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import baton
from baton.driver.objects import generate_code
from baton.errors import ArtifactError
from baton.ir.native import native
from baton.ir.target import EXTENSIONS, HOST, Target
from baton.runtime import features, load, machine
from baton.runtime.artifact import read_artifact, write_artifact
from support.onnx_models import parse

X86 = "llvm -mtriple=x86_64-linux-gnu -mcpu="
ARM = "llvm -mtriple=aarch64-linux-gnu -mcpu="
AVX2 = {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "lzcnt", "bmi", "bmi2", "prfchw"}
AVX2 |= {"avx", "avx2", "fma", "f16c"}
AVX512 = AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"}

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs CPUID")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (X86 + "x86-64", set()),
        (X86 + "znver2", AVX2),
        (X86 + "broadwell", AVX2),
        (X86 + "alderlake", AVX2 | {"avxvnni"}),
        (X86 + "znver4", AVX512),
        (X86 + "sapphirerapids", AVX512),
        (X86 + "x86-64 -mattr=+sse4a", {"sse3"}),
        (ARM + "cortex-a53", set()),
        (ARM + "apple-m1", {"dotprod", "fullfp16", "lse"}),
        (ARM + "generic -mattr=+v8.2a,+dotprod", {"dotprod", "lse"}),
    ],
)
def test_what_a_target_demands(text, expected):
    assert Target.parse(text).features == expected


@pytest.mark.parametrize("architecture", EXTENSIONS)
def test_a_listed_extension_implies_only_listed_ones(architecture):
    triple, cpu, *_ = Target.parse(f"llvm -mtriple={architecture}-linux-gnu").llvm_machine
    listed = set(EXTENSIONS[architecture])
    enabled = native.target_features(triple, cpu, ",".join(f"+{name}" for name in listed))
    assert set(enabled) - set(native.target_features(triple, cpu, "")) - {"evex512"} == listed
    assert listed <= features.FEATURES[architecture].keys()


# With all of their features, Apple's cores get `stlur` and `eor3` here, and AMD's `extrq`.
TEMPTING = """
define <16 x i8> @f(ptr %p, <16 x i8> %a, <16 x i8> %b, <16 x i8> %c) {
  %q = getelementptr i64, ptr %p, i64 1
  store atomic i64 1, ptr %q release, align 8
  %x = xor <16 x i8> %a, %b
  %y = xor <16 x i8> %x, %c
  ret <16 x i8> %y
}
define <8 x i16> @g(<8 x i16> %a) {
  %y = shufflevector <8 x i16> %a, <8 x i16> zeroinitializer,
    <8 x i32> <i32 1, i32 2, i32 8, i32 8, i32 undef, i32 undef, i32 undef, i32 undef>
  ret <8 x i16> %y
}
"""


@pytest.mark.parametrize(
    ("text", "instructions"), [(ARM + "apple-m1", ["stlur", "eor3"]), (X86 + "znver2", ["extrq"])]
)
def test_a_processors_name_enables_nothing_else(text, instructions):
    target = Target.parse(text)
    with_all = native.generate_code(TEMPTING, target.triple, target.cpu, "", "", True).decode()
    assembly = generate_code(target, TEMPTING, as_assembly=True).decode()
    assert all(name in with_all and name not in assembly for name in instructions)


def test_a_processors_name_still_tunes():
    text = "define i64 @f(i64 %a, i64 %b) { %q = udiv i64 %a, %b ret i64 %q }"
    # Broadwell divides slowly in 64 bits, so LLVM first tries 32.
    targets = (Target.parse(X86 + cpu) for cpu in ("broadwell", "k8"))
    assert [b"divl" in generate_code(x, text, as_assembly=True) for x in targets] == [True, False]


@on_x86
def test_gcc_finds_the_same_features(tmp_path):
    names = features.FEATURES["x86_64"]
    checks = "".join(f'if (__builtin_cpu_supports("{x}")) puts("{x}");' for x in names)
    source = f"#include <stdio.h>\nint main(void) {{ {checks} }}"
    subprocess.run(["gcc", "-xc", "-", "-o", tmp_path / "ask"], input=source.encode(), check=True)
    found = subprocess.check_output(tmp_path / "ask", text=True).split()
    assert features.host_features() == set(found) >= HOST.features


@on_x86
@pytest.mark.parametrize(
    ("saved", "expected"), [(0x3, set()), (0x7, {"avx2"}), (0xE7, {"avx2", "avx512f"})]
)
def test_registers_that_the_kernel_does_not_save_are_not_usable(monkeypatch, saved, expected):
    monkeypatch.setattr(features, "_read", lambda x: saved if x == features.SavedState() else -1)
    assert features.host_features.__wrapped__() & {"bmi", "avx2", "avx512f"} == {"bmi", *expected}


def test_the_auxiliary_vector_is_read():
    page_size = features.Hwcap(6)
    assert features._read(page_size) == int(subprocess.check_output(["getconf", "PAGESIZE"]))


@on_x86
def test_a_stored_artifact_is_not_refused_for_sse4a_that_it_does_not_use(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "host_features", frozenset)
    graph = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    baton.compile(graph, target="llvm -mcpu=x86-64").save(path := tmp_path / "model.baton")
    (plan,) = read_artifact(path)
    plan.manifest = replace(plan.manifest, features=("sse4a",))
    write_artifact([plan], path)
    assert load(path).run({"x": np.float32([1, -2])})["y"].tolist() == [-1, 2]


@on_x86
@pytest.mark.parametrize(
    "instruction",
    [
        *("extrq $1, $2, %xmm0", "extrq %xmm9, %xmm1"),
        *("insertq $1, $2, %xmm8, %xmm9", "insertq %xmm0, %xmm1"),
        *("movntsd %xmm0, (%r8)", "movntss %xmm0, (%rax)"),
    ],
)
def test_code_that_uses_sse4a_is_refused_without_it(instruction, monkeypatch):
    monkeypatch.setattr(machine, "host_features", frozenset)
    command = "llvm-mc", "--triple=x86_64", "--filetype=obj"
    code = subprocess.check_output(command, input=instruction.encode())
    with pytest.raises(ArtifactError, match="with sse4a, which"):
        machine.check_machine("x86_64", ["sse4a"], code)
