"""Targets: the machine to compile for, and what kernels need to know of it."""

from __future__ import annotations

import functools
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from baton.errors import OptionError
from baton.ir.native import native

_OPTIONS = {"llvm": ("mcpu", "mtriple", "mattr"), "cuda": ("arch",)}
_BASELINES = {"x86_64": "x86-64", "aarch64": "generic"}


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
        """The instruction set extensions that generated code may use, by LLVM's names."""
        if self.kind != "llvm":
            return frozenset()
        return frozenset(native.target_features(self.triple, self.cpu, ",".join(self.attributes)))

    @property
    def vector_bytes(self) -> int:
        return 64 if "avx512f" in self.features else 32 if "avx" in self.features else 16

    @property
    def vector_registers(self) -> int:
        return 32 if self.architecture == "aarch64" or "avx512f" in self.features else 16

    @property
    def has_fma(self) -> bool:
        return self.architecture == "aarch64" or "fma" in self.features

    def cache_bytes(self, level: int) -> int:
        """The size of a core's first or second data cache; typical, unless for this machine."""
        typical = {1: 32 << 10, 2: (1024 if self.vector_registers == 32 else 512) << 10}
        return (_host_caches() if self.is_host else {}).get(level, typical[level])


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
        # A virtual machine may hide features that its processor's name implies.
        found = native.host_features()
        cpu = native.host_cpu()
        attributes = (*("-+"[on] + name for name, on in found.items()), *attributes)
    if problem := native.check_target(triple, cpu, attributes):
        raise OptionError(f"in the target {text!r}, {problem}")
    return Target(text, "llvm", triple, cpu, attributes, is_host)


@functools.cache
def _host_caches() -> dict[int, int]:
    sizes = {}
    for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            if (folder / "type").read_text().strip() != "Instruction":
                kibibytes = int((folder / "size").read_text().strip().removesuffix("K"))
                sizes[int((folder / "level").read_text())] = kibibytes << 10
        except (OSError, ValueError):
            continue
    return sizes


HOST = Target.parse("llvm")
