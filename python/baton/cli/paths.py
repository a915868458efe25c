"""Checks the files that a command names, before it does any slow work or replaces one."""

import argparse
import contextlib
import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from baton.errors import InputError, ModelError, OutputError
from baton.runtime.artifact import is_artifact, read_artifact
from baton.support.files import refuse_overwriting


def refuse_artifact(path: Path) -> None:
    if path.exists() and is_artifact(path):
        read_artifact(path)  # If it only has the suffix, this says what it is.
        raise ModelError(f"{path} is already compiled; this command needs the model itself")


def check_paths(arguments: argparse.Namespace) -> None:
    """Refuses a missing input or an unwritable output now, and not after a long compile."""
    if inputs := getattr(arguments, "inputs", None):
        try:
            inputs.stat()
        except OSError as error:
            raise InputError(f"cannot read {inputs}: {error.strerror}") from None
    if (output := getattr(arguments, "output", None)) and output != Path("-"):
        check_writable(output)


def check_writable(path: Path) -> None:
    try:
        _try_writing(path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


def _try_writing(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(mode := path.stat().st_mode):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if not stat.S_ISREG(mode):
            return
    tempfile.TemporaryFile(dir=path.resolve().parent).close()


def guard_inputs(arguments: argparse.Namespace, output: Path | None) -> None:
    """Refuse an output that is one of the files that the command reads."""
    if output:
        refuse_overwriting(output, files_read(arguments))


def files_named(arguments: argparse.Namespace) -> Iterator[Path]:
    for name in ("model", "inputs", "calibration", "tuning_log"):
        if path := getattr(arguments, name, None):
            yield path


def files_read(arguments: argparse.Namespace) -> Iterator[Path]:
    """The named files, and the model's external data. Finding that data loads the compiler."""
    yield from files_named(arguments)
    if os.path.isfile(arguments.model) and not is_artifact(arguments.model):
        from baton.driver.sources import files_of

        # The command says what is wrong, once it has checked its other arguments.
        with contextlib.suppress(ModelError):
            yield from files_of(arguments.model)
