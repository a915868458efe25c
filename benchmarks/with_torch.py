"""Run Baton's Python with PyTorch from the peers' environment: with_torch.py ARGUMENTS..."""

import os
import sys

from suite import run_with_peers

_WHERE = "import sysconfig as s; print(s.get_path('platlib')); print(s.get_config_var('LIBDIR'))"


def variables_with_torch() -> dict[str, str]:
    """PyTorch needs its environment's libraries too, so only a new process can borrow it."""
    packages, libraries = run_with_peers("python", "-c", _WHERE).splitlines()
    variables = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    for name, folder in ("PYTHONPATH", packages), ("LD_LIBRARY_PATH", libraries):
        variables[name] = os.pathsep.join(filter(None, [variables.get(name), folder]))
    return variables


if __name__ == "__main__":
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], variables_with_torch())
