"""What this machine can run, and on how many threads."""

import functools
import math
import operator
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

from baton.errors import ArtifactError, OptionError
from baton.runtime.features import host_features

MOST_THREADS = 1024

# Every encoding of EXTRQ, INSERTQ, MOVNTSD and MOVNTSS, which are all of SSE4a. Other bytes may
# match by chance, so only the lack of a match proves anything.
_SSE4A = re.compile(rb"[\x66\xf2][\x40-\x4f]?\x0f[\x78\x79]|[\xf2\xf3][\x40-\x4f]?\x0f\x2b")


def check_machine(architecture: str, features: Iterable[str], code: bytes | None = None) -> None:
    """Refuse code that would stop the process with an illegal instruction.

    Stored artifacts for AMD's processors may demand SSE4a, which Intel's lack. If `code` is given
    and has none of its instructions, that demand is waived.
    """
    if architecture != platform.machine():
        raise ArtifactError(
            f"the model is compiled for {architecture}, but this machine is {platform.machine()}"
        )
    missing = [name for name in features if name not in host_features()]
    if "sse4a" in missing and code is not None and not _SSE4A.search(code):
        missing.remove("sse4a")
    if missing:
        raise ArtifactError(describe_lack(missing))


def describe_lack(features: Iterable[str]) -> str:
    return (
        f"the model is compiled for a CPU with {', '.join(features)}, which this one lacks; "
        "compile it here, or for an older CPU with --target"
    )


@functools.cache
def host_caches() -> dict[int, int]:
    """The bytes of a core's data caches, by level."""
    sizes = {}
    for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            if (folder / "type").read_text().strip() != "Instruction":
                kibibytes = int((folder / "size").read_text().strip().removesuffix("K"))
                sizes[int((folder / "level").read_text())] = kibibytes << 10
        except (OSError, ValueError):
            continue
    return sizes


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
