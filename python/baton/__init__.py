"""Baton, a deep-learning compiler on MLIR.

Names load on first use, so that running a compiled model never loads the compiler.
"""

from typing import TYPE_CHECKING

from baton.errors import (
    ArtifactError,
    BatonError,
    CompileError,
    DeviceError,
    InputError,
    ModelError,
    OptionError,
    OutputError,
    TVMError,
    UnsupportedError,
)
from baton.support.discovery import install_aliases as _install_aliases
from baton.support.discovery import lazy_names as _lazy_names
from baton.support.installation import VERSION as __version__  # noqa: F401
from baton.support.installation import explain_missing_compiler as _explain_missing_compiler

if TYPE_CHECKING:
    from baton.driver import compile, compile_library

__all__ = [
    "ArtifactError",
    "BatonError",
    "CompileError",
    "DeviceError",
    "InputError",
    "ModelError",
    "OptionError",
    "OutputError",
    "TVMError",
    "UnsupportedError",
    "compile",
    "compile_library",
]


__getattr__ = _lazy_names(
    __name__,
    {"compile": "baton.driver", "compile_library": "baton.driver", "Model": "baton.runtime"},
)

_explain_missing_compiler()
_install_aliases()
