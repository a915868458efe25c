"""The instruction set extensions that a manifest may demand, and where a CPU reports each.

The compiler, the runtime and C libraries all go by these tables. They ask the processor or the
kernel directly, since a sandbox's /proc/cpuinfo may leave features out.
"""

import ctypes
import functools
import mmap
import os
import platform
from dataclasses import dataclass

import numpy as np

from baton.errors import ArtifactError
from baton.runtime.library import memory_file

EAX, EBX, ECX, EDX = range(4)


@dataclass(frozen=True)
class Cpuid:
    """One register of the CPUID instruction's answer."""

    leaf: int
    subleaf: int
    register: int

    @property
    def highest_leaf(self) -> "Cpuid":
        """Where the CPU reports the last leaf of this one's range. Later ones hold other data."""
        return Cpuid(self.leaf & 0x8000_0000, 0, EAX)


@dataclass(frozen=True)
class SavedState:
    """XCR0, as XGETBV gives it: the registers that the kernel saves, and so lets a process use."""


@dataclass(frozen=True)
class Hwcap:
    """An entry of the auxiliary vector, as `getauxval` gives it."""

    key: int


Word = Cpuid | SavedState | Hwcap
Bits = dict[Word, int]
"""A CPU has a feature if each of these words has all the bits of its mask."""


def _bits(word: Word, also: Bits, **positions: int) -> dict[str, Bits]:
    return {name.replace("_", "."): {word: 1 << bit} | also for name, bit in positions.items()}


_BASIC, _EXTENDED = Cpuid(1, 0, ECX), Cpuid(0x8000_0001, 0, ECX)
_YMM: Bits = {SavedState(): 0x06}
_ZMM: Bits = {SavedState(): 0xE6}

HAS_XGETBV: Bits = {_BASIC: 1 << 27}

# By LLVM's names. Artifacts of any release may demand these, so none is ever removed.
FEATURES: dict[str, dict[str, Bits]] = {
    "x86_64": {
        **_bits(_BASIC, {}, sse3=0, ssse3=9, sse4_1=19, sse4_2=20, movbe=22, popcnt=23),
        **_bits(_BASIC, _YMM, fma=12, avx=28, f16c=29),
        **_bits(_EXTENDED, {}, lzcnt=5, sse4a=6, prfchw=8),
        **_bits(_EXTENDED, _YMM, fma4=16),
        **_bits(Cpuid(7, 0, EBX), {}, bmi=3, bmi2=8),
        **_bits(Cpuid(7, 0, EBX), _YMM, avx2=5),
        **_bits(Cpuid(7, 0, EBX), _ZMM, avx512f=16, avx512dq=17, avx512ifma=21),
        **_bits(Cpuid(7, 0, EBX), _ZMM, avx512cd=28, avx512bw=30, avx512vl=31),
        **_bits(Cpuid(7, 0, ECX), {}, gfni=8),
        **_bits(Cpuid(7, 0, ECX), _ZMM, avx512vbmi=1, avx512vbmi2=6, avx512vnni=11),
        **_bits(Cpuid(7, 0, EDX), _ZMM, avx512fp16=23),
        **_bits(Cpuid(7, 1, EAX), _YMM, avxvnni=4),
        **_bits(Cpuid(7, 1, EAX), _ZMM, avx512bf16=5),
    },
    "aarch64": {
        **_bits(Hwcap(16), {}, lse=8, fullfp16=10, rcpc=15, dotprod=20, sve=22),
        **_bits(Hwcap(26), {}, sve2=1, i8mm=13, bf16=14),
    },
}

# Python cannot issue these instructions, and the runtime has no compiler, so they come assembled.
# void cpuid(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
_CPUID = bytes.fromhex(
    "53"  # push %rbx
    "89f8"  # mov %edi, %eax
    "89f1"  # mov %esi, %ecx
    "4889d7"  # mov %rdx, %rdi
    "0fa2"  # cpuid
    "8907"  # mov %eax, (%rdi)
    "895f04"  # mov %ebx, 4(%rdi)
    "894f08"  # mov %ecx, 8(%rdi)
    "89570c"  # mov %edx, 12(%rdi)
    "5b"  # pop %rbx
    "c3"  # ret
)
# uint32_t xcr0(void)
_XGETBV = bytes.fromhex(
    "31c9"  # xor %ecx, %ecx
    "0f01d0"  # xgetbv
    "c3"  # ret
)


@functools.cache
def host_features() -> frozenset[str]:
    """Those of `FEATURES` that this process can use."""
    known = FEATURES.get(platform.machine(), {})
    return frozenset(name for name, bits in known.items() if _has(bits))


def _has(bits: Bits) -> bool:
    return all(_read(word) & mask == mask for word, mask in bits.items())


@functools.cache
def _read(word: Word) -> int:
    """The word's value on this CPU, or 0 if the CPU does not have it."""
    if isinstance(word, Hwcap):
        prototype = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)
        return prototype(("getauxval", ctypes.CDLL(None)))(word.key)
    if isinstance(word, SavedState):
        return _execute(_XGETBV) if _has(HAS_XGETBV) else 0
    return _cpuid(word) if word.leaf <= _cpuid(word.highest_leaf) else 0


def _cpuid(word: Cpuid) -> int:
    registers = np.zeros(4, np.uint32)
    _execute(_CPUID, word.leaf, word.subleaf, registers.ctypes.data)
    return int(registers[word.register])


def _execute(code: bytes, *arguments: int) -> int:
    """Calls machine code. It is mapped from a file, as a model's is, so it needs no more rights."""
    descriptor = memory_file(code)
    try:
        memory = mmap.mmap(descriptor, 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
    except OSError as error:
        raise ArtifactError(f"cannot run native code here: {error.strerror}") from None
    finally:
        os.close(descriptor)
    with memory:
        prototype = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * len(arguments))
        return prototype(np.frombuffer(memory, np.uint8).ctypes.data)(*arguments)
