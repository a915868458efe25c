"""`R`: all of `relax_builder`, and the decorator that parses a function."""
# ruff: noqa: F403

import sys as _sys
import typing as _typing

from baton.script import parsing as _parsing
from baton.script.ir_builder.relax import *
from baton.script.parsing import Cast as match_cast  # noqa: F401


def function(  # type: ignore[no-redef]
    f: _typing.Any = None, pure: bool = True, private: bool = False, check_well_formed: bool = True
) -> _typing.Any:
    """Parses the source of the Python function that it decorates, and gives a `relax.Function`."""
    options = _parsing.FunctionOptions(pure, private, check_well_formed)
    return options if f is None else options.apply(f, _sys._getframe(1))


if _typing.TYPE_CHECKING:
    # A type checker cannot see the operators, since many are made from tables.
    def __getattr__(name: str) -> _typing.Any: ...
