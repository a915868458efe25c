"""What this machine can run, and on how many threads."""

import functools
import math
import operator
import os
import platform
from collections.abc import Iterable
from pathlib import Path

from baton.errors import ArtifactError, OptionError

MOST_THREADS = 1024

# The extensions that generated code may use, by LLVM's name and then by the Linux kernel's.
_SAME_NAME = (
    *("ssse3", "sse4a", "popcnt", "movbe", "bmi2", "gfni", "avx", "avx2", "fma", "fma4", "f16c"),
    *("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vbmi", "avx512ifma"),
    *("sve", "sve2", "i8mm", "bf16"),
)
FEATURE_FLAGS = {name: name for name in _SAME_NAME} | {
    "sse3": "pni",
    "sse4.1": "sse4_1",
    "sse4.2": "sse4_2",
    "bmi": "bmi1",
    "lzcnt": "abm",
    "avxvnni": "avx_vnni",
    "avx512vnni": "avx512_vnni",
    "avx512vbmi2": "avx512_vbmi2",
    "avx512bf16": "avx512_bf16",
    "avx512fp16": "avx512_fp16",
    "dotprod": "asimddp",
    "fullfp16": "asimdhp",
    "lse": "atomics",
    "rcpc": "lrcpc",
}


@functools.cache
def cpu_flags() -> frozenset[str]:
    for line in _read(Path("/proc/cpuinfo")).splitlines():
        key, _, value = line.partition(":")
        if key.strip() in ("flags", "Features"):
            return frozenset(value.split())
    return frozenset()


def check_machine(architecture: str, features: Iterable[str]) -> None:
    """Refuse code that would stop the process with an illegal instruction."""
    if architecture != platform.machine():
        raise ArtifactError(
            f"the model is compiled for {architecture}, but this machine is {platform.machine()}"
        )
    missing = [name for name in features if FEATURE_FLAGS.get(name, name) not in cpu_flags()]
    if missing and cpu_flags():
        raise ArtifactError(describe_lack(missing))


def describe_lack(features: Iterable[str]) -> str:
    return (
        f"the model is compiled for a CPU with {', '.join(features)}, which this one lacks; "
        "compile it here, or for an older CPU with --target"
    )


def thread_count(threads: int | None) -> int:
    """By default, the CPUs that this process may use, within its container's quota."""
    if threads is None:
        return max(1, min(len(os.sched_getaffinity(0)), *_quotas(), MOST_THREADS))
    try:
        if 1 <= operator.index(threads) <= MOST_THREADS:
            return int(threads)
    except TypeError:
        pass
    raise OptionError(f"the number of threads must be from 1 to {MOST_THREADS}, not {threads!r}")


def _quotas(root: Path = Path("/")) -> list[int]:
    """The limit, in CPUs, of each control group that holds this process."""
    mount, limits = root / "sys/fs/cgroup", []
    for line in _read(root / "proc/self/cgroup").splitlines() or ["0::/", "1:cpu:/"]:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                limits.append(_read(mount / group / "cpu.max").split())
            elif "cpu" in controllers.split(","):
                files = (mount / "cpu" / group / f"cpu.cfs_{n}_us" for n in ("quota", "period"))
                limits.append([_read(file).strip() for file in files])
    return [
        math.ceil(int(limit[0]) / int(limit[1]))
        for limit in limits
        if len(limit) == 2 and all(map(str.isdigit, limit))
    ]


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
