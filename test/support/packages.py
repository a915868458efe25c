"""Installs the packages of packages.txt, and runs the jobs of package_jobs.py with them."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from suite import CACHE, run_with_peers

_HERE = Path(__file__).parent
_REQUIREMENTS = _HERE / "packages.txt"
_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"
_QUIET = dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE", "ORT_DISABLE_TELEMETRY"), "1")


def install():
    """The folder that has the packages, and that of the benchmarks', which has PyTorch."""
    peers = run_with_peers("python", "-c", _SITE).strip()
    digest = hashlib.sha256(_REQUIREMENTS.read_bytes() + os.fsencode(peers)).hexdigest()
    prefix = CACHE.parent / f"packages-{digest[:12]}"
    python, complete = prefix / "bin/python", prefix / ".complete"
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            flags = "--clear", "--system-site-packages", "--without-pip"
            run_with_peers("python", "-m", "venv", *flags, prefix)
            run_with_peers(python, "-m", "pip", "install", "--quiet", "-r", _REQUIREMENTS)
            complete.touch()
    return run_with_peers(python, "-c", _SITE).strip(), peers


def run_job(sites, folder, engine, job, *arguments):
    """The job's results, by name. It runs in a process of its own, in the new `folder`."""
    folder.mkdir()
    command = [sys.executable, "-P", _HERE / "package_jobs.py", *sites, engine, job, *arguments]
    # PyTorch's libraries are in its environment's `lib`, where only that one's Python looks.
    env = os.environ | _QUIET | {"LD_LIBRARY_PATH": str(Path(sites[1]).parents[1])}
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    with np.load(folder / "results.npz") as results:
        return dict(results)
