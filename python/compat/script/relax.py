"""`R`: all of `relax_builder`, and the decorator that parses a function."""
# ruff: noqa: F403

import sys as _sys
import typing as _typing

from baton.script import parser as _parser
from baton.script.ir_builder.relax import *
from baton.script.parser import Cast as match_cast  # noqa: F401


def function(  # type: ignore[no-redef]
    f: _typing.Any = None, pure: bool = True, private: bool = False, check_well_formed: bool = True
) -> _typing.Any:
    """Parses the source of the Python function that it decorates, and gives a `relax.Function`."""
    options = _parser.FunctionOptions(pure, private, check_well_formed)
    return options if f is None else options.apply(f, _sys._getframe(1))
