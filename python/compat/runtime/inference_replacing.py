"""Makes `import onnxruntime` give Baton, for code that cannot be edited.

The folder `stand_in` has a package of that name, with the metadata by which libraries tell that it
is installed. That is an `.egg-info` file, since a wheel's builder drops `.dist-info` folders. An
import hook would serve this process only, whereas `multiprocessing` passes `sys.path` on.
"""

import importlib
import sys
from pathlib import Path

from baton.errors import BatonError

_STAND_IN = Path(__file__).with_name("stand_in")


def replace_onnxruntime() -> None:
    """From now on, `import onnxruntime` gives Baton, whether or not ONNX Runtime is installed.

    Call it before importing whatever uses ONNX Runtime. Calling it again does nothing.
    """
    if loaded := sys.modules.get("onnxruntime"):
        origin = getattr(loaded, "__file__", None)
        if origin and Path(origin).is_relative_to(_STAND_IN):
            return
        # Its importers hold its classes, and would go on running models with them unnoticed.
        raise BatonError(
            "onnxruntime is already imported, so Baton cannot take its place; call "
            "`baton.runtime.replace_onnxruntime()` before importing the packages that use it"
        )
    if sys.path[:1] != [str(_STAND_IN)]:
        sys.path.insert(0, str(_STAND_IN))
    # Once it is loaded, a later change of `sys.path` cannot bring back the real one.
    importlib.import_module("onnxruntime")
