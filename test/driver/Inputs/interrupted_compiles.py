"""FAULT FOLDER ARGUMENT...: runs `baton` many times, with the fault coming later each time.

Attempt N runs in FOLDER/N, which has its output, its cache and its temporary files, and starts
as a copy of FOLDER/start. Each prints its status, and the last one succeeds.
"""

import itertools
import os
import resource
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import baton.frontend.onnx  # noqa: F401
from baton.cli import main
from baton.driver import cache, plans


def kill(attempt):
    """When a file has been written but has no name, or when a tool has been started."""
    events = itertools.count()

    def watch(event, _):
        if event in ("os.link", "subprocess.Popen") and next(events) == attempt:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def full_disk(attempt):
    size = 200 * 10**attempt
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


# Python would leave half a .pyc file on a full disk.
sys.dont_write_bytecode = True
plans._WORTH_KEEPING_SECONDS = 0
fault, root, *arguments = sys.argv[1:]
for attempt in range(100):
    folder = shutil.copytree(Path(root, "start"), Path(root, str(attempt)))
    if not os.fork():
        os.chdir(folder)
        os.environ[cache.VARIABLE], tempfile.tempdir = "cache", str(folder)
        {"kill": kill, "full-disk": full_disk}[fault](attempt)
        os._exit(main(arguments))
    print(status := os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    if not status:
        break
