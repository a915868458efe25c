"""A C compiler for aarch64, and qemu-user. The first use installs them."""

import subprocess
from pathlib import Path

_HERE = Path(__file__).parent
COMPILER = "aarch64-conda-linux-gnu-gcc"


def in_toolchain(*command, **options):
    """What the command prints."""
    prefix = _HERE.parents[1] / "dev", "in", _HERE / "aarch64.yml"
    done = subprocess.run([*prefix, *command], check=True, stdout=subprocess.PIPE, **options)
    return done.stdout.decode().strip()


def emulator():
    return "qemu-execve-aarch64", "-L", in_toolchain(COMPILER, "-print-sysroot")
