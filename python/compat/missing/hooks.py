"""Makes a missing name in a module that stands for one of TVM's raise `UnsupportedError`.

The error must also be the `AttributeError` or `ImportError` that Python's own code expects, and no
class can be both. Nor does Python tell a `__getattr__` that it serves `from x import y`, or a
finder that it serves `find_spec`, which must not raise. So the hooks look at their callers' frames.
Where they do not recognise a caller, Python's plain error results.
"""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from baton.errors import UnsupportedError
from baton.support.discovery import lazy_names


class MissingAttributeError(UnsupportedError, AttributeError):
    """A program has read a name that Baton lacks."""


class MissingImportError(UnsupportedError, ModuleNotFoundError):
    """A program has imported a name that Baton lacks."""


class ExplainsMissingMembers:
    """A base for a class that has only some of the members of TVM's."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(type(self), name):
            return object.__getattribute__(self, name)  # It raises Python's own error.
        path = f"{type(self).__module__}.{type(self).__name__}.{name}"
        raise _named(MissingAttributeError(_explain(path)), name)


class Finder:
    """An entry of `sys.meta_path` for the modules that `is_covered` accepts.

    `other_paths` has further modules, each with the one whose names it shows.
    """

    def __init__(self, is_covered: Callable[[str], bool], other_paths: Mapping[str, str]) -> None:
        self._is_covered, self._other_paths = is_covered, other_paths

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if not (self._is_covered(name) or self._is_covered(parent)):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            # Before Python 3.12, a finder need not have this method.
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader and self._is_covered(name):
                    spec.loader = _CoveringLoader(spec.loader, self.cover)  # type: ignore[assignment]
                return spec
        if name in self._other_paths:
            loader: Any = _CoveringLoader(_ForwardingLoader(self._other_paths[name]), self.cover)
            return ModuleSpec(name, loader, is_package=True)
        if _is_loading_a_module(sys._getframe(1).f_back):
            raise _named(MissingImportError(_explain(name)), name)
        return None

    def cover(self, module: ModuleType) -> None:
        """Give `module` a `__getattr__` that tries its own, its aliases and its submodules."""
        own, find_lazily = vars(module).get("__getattr__"), lazy_names(module.__name__)

        def find(name: str) -> Any:
            caller, path = sys._getframe().f_back, f"{module.__name__}.{name}"
            if name == "__path__" and _is_loading_a_module(caller):
                return []  # Python would say "not a package" without asking any finder.
            if name.startswith("__"):
                if own:
                    return own(name)
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            message = None
            for lookup in filter(None, (own, find_lazily)):
                try:
                    return lookup(name)
                except AttributeError as error:
                    if error.name not in (None, name):
                        raise  # A fault in a module that was imported on the way.
                    if isinstance(error, UnsupportedError):
                        message = str(error)
            if path in self._other_paths:
                return importlib.import_module(path)
            if _is_importing_a_name(caller):
                raise _named(MissingImportError(message or _explain(path)), path)
            raise _named(MissingAttributeError(message or _explain(path)), name)

        vars(module)["__getattr__"] = find
        # A namespace such as `relay.nn` is built by its parent, so no finder meets it.
        for name, value in list(vars(module).items()):
            is_built = isinstance(value, ModuleType) and value.__spec__ is None
            if is_built and value.__name__ == f"{module.__name__}.{name}":
                self.cover(value)


class _CoveringLoader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, loader: Any, cover: Callable[[ModuleType], None]) -> None:
        self._loader, self._cover = loader, cover

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._cover(module)


class _ForwardingLoader:
    """Makes a module that shows the names of the module `home`."""

    def __init__(self, home: str) -> None:
        self._home = home

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = importlib.import_module(self._home)
        names = getattr(home, "__all__", None) or [x for x in vars(home) if not x.startswith("_")]
        vars(module).update(__all__=names, __getattr__=lambda name: getattr(home, name))


def _is_loading_a_module(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_name == "_find_and_load_unlocked"


def _is_importing_a_name(frame: FrameType | None) -> bool:
    from opcode import opmap

    return frame is not None and frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_FROM"]


def _named(error: AttributeError | ImportError, name: str) -> Exception:
    error.name = name
    return error


def _explain(path: str) -> str:
    # Every program loads the hooks, and few need the advice.
    from baton.missing.advice import explain

    return explain(path)
