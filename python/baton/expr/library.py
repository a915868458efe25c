"""The standard library: the Relay text in the folder `std`, for `IRModule.import_from_std`."""

import functools
from pathlib import Path

from baton.expr.module import STANDARD_FILES, IRModule

_PRELUDE = "prelude.rly"


def _add(file_name: str, module: IRModule) -> None:
    """Add a file's definitions to `module`, and those of the Prelude that it lacks."""
    whole, needed = _parsed(file_name), _needed_by(file_name)
    for key in (*whole.get_global_type_vars(), *whole.get_global_vars()):
        if key not in needed or key not in module:
            module[key] = whole[key]


def _needed_by(file_name: str) -> IRModule:
    return IRModule() if file_name == _PRELUDE else _parsed(_PRELUDE)


@functools.cache
def _parsed(file_name: str) -> IRModule:
    # The parser is slow to import, and few programs need it.
    from baton.expr.text import parse

    text = (Path(__file__).parent / "std" / file_name).read_text()
    return parse(text, file_name, _needed_by(file_name))


STANDARD_FILES.update({name: functools.partial(_add, name) for name in (_PRELUDE, "nat.rly")})
