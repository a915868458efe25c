"""A builder for each operator of the dialect, as in `relay.op.add` and `relay.op.nn.conv2d`."""

import sys
from types import ModuleType
from typing import Any

from baton.relay.op import builders, image_builders, op  # noqa: F401
from baton.relay.op.generated import BUILDERS
from baton.relay.op.op import *  # noqa: F403
from baton.support.discovery import lazy_names as _lazy_names

__all__ = list(op.__all__)


def _namespace(path: str) -> ModuleType:
    """The module for a prefix such as "nn". It can also be imported straight from `relay`."""
    if not path:
        return sys.modules[__name__]
    name = f"{__name__}.{path}"
    if name not in sys.modules:
        module = ModuleType(name, f"The builders of the operators `{path}.*`.")
        vars(module).update(__all__=[], __path__=[], __getattr__=_lazy_names(name))
        sys.modules[name] = sys.modules[f"baton.relay.{path}"] = module
        _export(path, module)
    return sys.modules[name]


def _export(path: str, value: Any) -> None:
    prefix, _, name = path.rpartition(".")
    namespace = _namespace(prefix)
    setattr(namespace, name, value)
    namespace.__all__.append(name)


for _path, _builder in BUILDERS.items():
    _export(_path, _builder)

# TVM spreads the builders over these modules.
tensor = transform = reduce = algorithm = sys.modules[__name__]
for _name in ("tensor", "transform", "reduce", "algorithm"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]

__getattr__ = _lazy_names(__name__)
