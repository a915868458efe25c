"""The standard library: the files of Relay text in this folder."""

import functools
from pathlib import Path

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.text.api import parse

PRELUDE = "prelude.rly"
_FILES = (PRELUDE, "nat.rly")


def import_from_std(module: IRModule, file_name: str) -> None:
    """Add a file's definitions to `module`, and those of the Prelude that it lacks."""
    if file_name not in _FILES:
        raise UnsupportedError(
            f"the standard library has {' and '.join(_FILES)}, not {file_name!r}"
        )
    whole, needed = _parsed(file_name), IRModule() if file_name == PRELUDE else _parsed(PRELUDE)
    for key in (*whole.get_global_type_vars(), *whole.get_global_vars()):
        if key not in needed or key not in module:
            module[key] = whole[key]


@functools.cache
def _parsed(file_name: str) -> IRModule:
    text = Path(__file__).with_name(file_name).read_text()
    return parse(text, file_name, None if file_name == PRELUDE else _parsed(PRELUDE))
