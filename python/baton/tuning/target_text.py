"""A target as a log spells it, which may name a model and keys beside the compiler's options."""

import functools
import shlex
from collections.abc import Mapping
from typing import Any

from baton.errors import OptionError

_KEYS = {
    "llvm": ["cpu"],
    "c": ["cpu"],
    **{kind: [kind, "gpu"] for kind in ("cuda", "metal", "opencl", "rocm", "vulkan")},
    **{kind: [] for kind in ("tensorrt", "ext_dev")},
}
CODE_OPTIONS = {"llvm": ("mtriple", "mcpu", "mattr"), "cuda": ("arch",)}

type Label = tuple[str, str]


def split_target(text: str) -> tuple[str, dict[str, Any]]:
    """The kind and the options."""
    kind, *words = shlex.split(text) or [""]
    options: dict[str, Any] = {}
    for word in words:
        if not word.startswith("-"):
            raise OptionError(f"in the target {text!r}, {word!r} is not an option")
        name, has_value, value = word.lstrip("-").partition("=")
        flags = {"true": True, "false": False}
        parsed = int(value) if value.isdecimal() else flags.get(value.lower(), value)
        options[name] = parsed if has_value else True
    if kind not in _KEYS:
        raise OptionError(f"unknown target {text!r}; Baton compiles for llvm and cuda")
    if host := options.get("host"):
        split_target(str(host))  # raises if it is malformed
    return kind, options


def join_target(kind: str, options: Mapping[str, Any]) -> str:
    words = [kind]
    for name, value in options.items():
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        words.append(f"-{name}={shlex.quote(text)}")
    return " ".join(words)


def compiler_text(kind: str, options: Mapping[str, Any]) -> str:
    """The text for `Target.parse`, which has only the options that steer the compiler."""
    names = CODE_OPTIONS.get(kind, ())
    return join_target(kind, {name: options[name] for name in names if name in options})


def as_list(value: Any) -> list[str]:
    return value.split(",") if isinstance(value, str) else list(value or ())


def keys_of(kind: str, options: Mapping[str, Any]) -> list[str]:
    given = as_list(options.get("keys")) or as_list(options.get("device"))
    return list(dict.fromkeys([*given, *_KEYS[kind]]))


@functools.cache
def labels_of(text: str) -> tuple[Label, ...]:
    """What a target's records are looked up by, in order: its model, and then its keys."""
    kind, options = split_target(text)
    keys = tuple(("key", key) for key in keys_of(kind, options))
    model = options.get("model", "unknown")
    return keys if model == "unknown" else (("model", model), *keys)
