"""Runs the toolchain's programs on files that have no names, so that a kill leaves none behind."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Buffer, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from baton.errors import CompileError, OutputError
from baton.support.toolchain import find_tool


class ScratchFiles(ExitStack):
    """Unnamed files, whose paths are valid here and in the tools that it runs, until it closes."""

    def __init__(self) -> None:
        super().__init__()
        self._descriptors: list[int] = []

    def write(self, parts: Iterable[Buffer]) -> Path:
        with self._new_file() as (file, path):
            file.writelines(parts)
        return path

    def run(self, tool: str, *arguments: str | Path) -> Path:
        """Runs a tool, and gives the file that holds its standard output."""
        command = [find_tool(tool), *arguments]
        with (
            self._new_file() as (output, path),
            self._new_file() as (messages, messages_path),
            # Through a pipe, since LLVM's tools answer a full disk with a crash report.
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=messages, pass_fds=self._descriptors
            ) as process,
        ):
            assert process.stdout
            shutil.copyfileobj(process.stdout, output)
        if process.returncode:
            reason = messages_path.read_text(errors="replace").strip()
            raise CompileError(f"{tool} failed: {reason or f'its status is {process.returncode}'}")
        return path

    @contextmanager
    def _new_file(self) -> Iterator[tuple[IO[bytes], Path]]:
        try:
            with tempfile.TemporaryFile() as created:
                descriptor = os.dup(created.fileno())
            self.callback(os.close, descriptor)
            self._descriptors.append(descriptor)
            with open(descriptor, "wb", closefd=False) as file:
                yield file, Path(f"/proc/self/fd/{descriptor}")
        except OSError as error:
            folder = tempfile.tempdir or "any folder for them"
            raise OutputError(f"cannot use temporary files in {folder}: {error.strerror}") from None
