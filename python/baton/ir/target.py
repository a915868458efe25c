"""Targets: the machine to compile for, and what kernels need to know of it."""

from __future__ import annotations

import functools
import platform
import re
from dataclasses import dataclass

from baton.errors import OptionError
from baton.ir.native import native
from baton.runtime.features import host_features
from baton.runtime.machine import host_caches

_OPTIONS = {"llvm": ("mcpu", "mtriple", "mattr"), "cuda": ("arch",)}
_BASELINES = {"x86_64": "x86-64", "aarch64": "generic"}

# The extensions that generated code may use, by LLVM's names. An artifact demands each one that its
# target has, so only those that speed up kernels are here. With each is all that it implies.
EXTENSIONS = {
    "x86_64": (
        *("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "lzcnt", "bmi", "bmi2", "prfchw"),
        *("avx", "avx2", "fma", "f16c", "avxvnni"),
        *("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"),
    ),
    "aarch64": ("dotprod", "fullfp16", "lse", "sve"),
}


@dataclass(frozen=True)
class Target:
    """`kind` is "llvm" or "cuda". For a GPU, `cpu` holds the architecture, such as "sm_80"."""

    text: str
    kind: str
    triple: str
    cpu: str
    attributes: tuple[str, ...] = ()  # as LLVM's -mattr takes them: "+avx2", "-fma"
    is_host: bool = False

    @staticmethod
    @functools.cache
    def parse(text: str) -> Target:
        kind, *words = text.split() or [""]
        if kind not in _OPTIONS:
            raise OptionError(f"unknown target {text!r}: it must start with llvm or cuda")
        options = {}
        for word in words:
            match = re.fullmatch(r"--?([\w-]+)=([\w.,+-]+)", word)
            if not match or match[1] not in _OPTIONS[kind]:
                known = ", ".join(f"-{name}=" for name in _OPTIONS[kind])
                raise OptionError(f"the target {kind} takes {known}, but not {word!r}")
            options[match[1]] = match[2]
        text = " ".join([kind, *words])
        return _cuda_target(text, options) if kind == "cuda" else _cpu_target(text, options)

    def __str__(self) -> str:
        return self.text

    @property
    def architecture(self) -> str:
        return self.triple.split("-")[0]

    @functools.cached_property
    def features(self) -> frozenset[str]:
        """Those of `EXTENSIONS` that generated code may use, and so needs of a machine."""
        if self.kind != "llvm":
            return frozenset()
        found = native.target_features(self.triple, self.cpu, ",".join(self.attributes))
        # Kernels for AVX-512 use its own VNNI, and many processors that have that lack the other.
        unused = {"avxvnni"} if "avx512f" in found else set()
        return frozenset(found).intersection(EXTENSIONS[self.architecture]) - unused

    @property
    def llvm_machine(self) -> tuple[str, str, str, str]:
        """LLVM's triple, processor, features, and the processor to tune for.

        A processor's name would let LLVM use all of its extensions. So code is generated for the
        baseline with `features`, and `cpu` gives only the costs and the scheduling model.
        """
        if self.kind != "llvm":
            return self.triple, self.cpu, "", ""
        # LLVM counts AVX-512's 64-byte registers as a feature of their own.
        names = sorted(self.features) + ["evex512"] * ("avx512f" in self.features)
        enabled = ",".join(f"+{name}" for name in names)
        return self.triple, _BASELINES[self.architecture], enabled, self.cpu

    @property
    def vector_bytes(self) -> int:
        return 64 if "avx512f" in self.features else 32 if "avx" in self.features else 16

    @property
    def vector_registers(self) -> int:
        return 32 if self.architecture == "aarch64" or "avx512f" in self.features else 16

    @property
    def has_fma(self) -> bool:
        return self.architecture == "aarch64" or "fma" in self.features

    @property
    def has_separate_adders(self) -> bool:
        """Whether additions have units of their own, and registers enough to keep them busy."""
        return self._is_amd and "avx512f" in self.features

    @property
    def is_slowed_by_subnormals(self) -> bool:
        return self.architecture == "x86_64" and not self._is_amd

    @functools.cached_property
    def _is_amd(self) -> bool:
        """Whether the processor is AMD's. LLVM names no vendor, but only those cores have SSE4a."""
        return self.kind == "llvm" and "sse4a" in native.target_features(self.triple, self.cpu, "")

    def cache_bytes(self, level: int) -> int:
        """The size of a core's first or second data cache; typical, unless for this machine."""
        typical = {1: 32 << 10, 2: (1024 if self.vector_registers == 32 else 512) << 10}
        return (host_caches() if self.is_host else {}).get(level, typical[level])


def _cuda_target(text: str, options: dict[str, str]) -> Target:
    arch = options.get("arch", "sm_80")
    if not re.fullmatch(r"sm_\d{2,3}a?", arch):
        raise OptionError(f"-arch must look like sm_80, but is {arch!r}")
    return Target(text, "cuda", "nvptx64-nvidia-cuda", arch)


def _cpu_target(text: str, options: dict[str, str]) -> Target:
    triple = options.get("mtriple", f"{platform.machine()}-unknown-linux-gnu")
    architecture = triple.split("-")[0]
    if architecture not in _BASELINES or "linux" not in triple:
        raise OptionError(f"only Linux on x86_64 or aarch64 is supported, not {triple!r}")
    attributes = tuple(filter(None, options.get("mattr", "").split(",")))

    cpu = options.get("mcpu", _BASELINES[architecture] if "mtriple" in options else "native")
    is_host = cpu == "native" and architecture == platform.machine()
    if is_host:
        # A virtual machine may hide features that its processor's name implies. Those come last,
        # so that no other turns them on again.
        listed, found = EXTENSIONS[architecture], host_features()
        present = [f"+{name}" for name in listed if name in found]
        absent = [f"-{name}" for name in listed if name not in found]
        cpu, attributes = native.host_cpu(), (*present, *absent, *attributes)
    if problem := native.check_target(triple, cpu, attributes):
        raise OptionError(f"in the target {text!r}, {problem}")
    return Target(text, "llvm", triple, cpu, attributes, is_host)


HOST = Target.parse("llvm")
