"""Keeps each stage of a compile in a folder."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from mlir import ir

from baton.errors import OutputError
from baton.ir.dialect import spec_of
from baton.ir.native import native
from baton.passes.codegen.kernels.records import KERNEL_INFO, get_record
from baton.support.files import make_folder, refuse_overwriting, write_atomically

_INDEX = "index.txt"
_HEADING = "# Written by baton compile --dump, which replaces these files:"
_MOST_WEIGHT_BYTES = 1 << 20


class Dump:
    """A `Watcher`. The files of a second plan start with "plan2-", and so on.

    `inputs` are the files that the compile reads, which it neither replaces nor removes.
    """

    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        self._folder, self._inputs, self._plans = folder, inputs, 0
        self._files: list[str] = []
        make_folder(folder)

    def _remove_earlier(self) -> None:
        """Removes the files of an earlier dump, which could be mistaken for this one's."""
        with contextlib.suppress(FileNotFoundError):
            heading, *names = (self._folder / _INDEX).read_text(errors="replace").split("\n")
            if heading != _HEADING:
                raise OutputError(f"{self._folder} has an {_INDEX} of its own; use another folder")
            earlier = [path for path in self._folder.iterdir() if path.name in names]
            for path in earlier:
                refuse_overwriting(path, self._inputs)
            for path in earlier:
                path.unlink()

    def start(self, module: ir.Module) -> None:
        if not self._plans:
            try:
                self._remove_earlier()
            except OSError as error:
                raise OutputError(f"cannot clear {self._folder}: {error.strerror}") from None
        self._plans, self._stages = self._plans + 1, 0
        specs = [
            spec_of(op.result) for op in native.find_ops(module.operation, "relay.constant", [])
        ]
        self._has_weights = sum(x.size * x.dtype.itemsize for x in specs) <= _MOST_WEIGHT_BYTES
        self.after_pass("imported", module)

    def after_pass(self, name: str, module: ir.Module) -> None:
        # In a local scope the printer names each weight, but leaves out its data.
        text = module.operation.get_asm(
            binary=True, enable_debug_info=True, use_local_scope=not self._has_weights
        )
        self._write(f"{self._stages:02}-{name}.mlir", text)
        self._stages += 1
        # Kernels have their records only from the pass that generates them until the next.
        for function in native.find_ops(module.operation, "func.func", ["func.func"]):
            if (record := get_record(function, KERNEL_INFO)) and "listing" in record:
                listing = "".join(f"{line}\n" for line in record["listing"])
                self._write(f"{function.attributes['sym_name'].value}.txt", listing.encode())

    def assembled(self, file_name: str, text: bytes) -> None:
        self._write(file_name, text)

    def _write(self, name: str, text: bytes) -> None:
        self._files.append(name if self._plans == 1 else f"plan{self._plans}-{name}")
        # Before the index names it, or the next compile would remove it.
        refuse_overwriting(self._folder / self._files[-1], self._inputs)
        index = "\n".join([_HEADING, *self._files, ""]).encode()
        for file_name, content in ((_INDEX, index), (self._files[-1], text)):
            with write_atomically(self._folder / file_name, is_durable=False) as file:
                file.write(content)
