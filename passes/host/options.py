"""A pass's options are its function's keyword-only parameters. MLIR carries them as text."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from baton.errors import OptionError
from baton.ir.target import Target
from baton.passes.host.callbacks import callback_name

_NONE = "none"
_FLAGS = {"": True, "true": True, "1": True, "false": False, "0": False}


def _parse_list(text: str) -> tuple[str, ...]:
    return () if text == _NONE else tuple(filter(None, text.split(",")))


_PARSERS: dict[Any, tuple[Callable[[str], Any], str]] = {
    bool: (lambda text: _FLAGS[text.lower()], "true or false"),
    int: (int, "an integer"),
    float: (float, "a number"),
    str: (str, "text"),
    str | None: (lambda text: None if text == _NONE else text, "text"),
    tuple[str, ...]: (_parse_list, "a list"),
    Target: (Target.parse, "a target"),
    Target | None: (lambda text: None if text == _NONE else Target.parse(text), "a target"),
}


@dataclass(frozen=True)
class Option:
    name: str  # in kebab case
    type: Any
    default: str

    @property
    def parameter(self) -> str:
        return self.name.replace("-", "_")

    @property
    def summary(self) -> str:
        """What kind of value the option takes."""
        return _PARSERS[self.type][1]

    @property
    def help(self) -> str:
        """The option's line in `--help`."""
        return f"{self.summary.capitalize()}; by default {self.default or 'empty'}"

    def parse(self, text: str) -> Any:
        parser, wanted = _PARSERS[self.type]
        try:
            return parser(text)
        except OptionError:
            raise
        except (KeyError, ValueError):
            raise OptionError(f"the option {self.name} must be {wanted}, not {text!r}") from None


def option_text(value: Any) -> str:
    if value is None or value == ():
        return _NONE
    if callable(value):
        return callback_name(value)
    if isinstance(value, bool):
        return str(value).lower()
    return ",".join(value) if isinstance(value, tuple | list) else str(value)


def quote(text: str) -> str:
    """`text` as one value in a pipeline string."""
    if text and all(character.isalnum() or character in "-_." for character in text):
        return text
    for mark in "\"'":
        if mark not in text:
            return mark + text + mark
    raise OptionError(f"an option cannot hold both kinds of quotation mark: {text!r}")


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    hints = typing.get_type_hints(function)
    options = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            continue
        type_ = hints.get(name, type(parameter.default))
        if type_ not in _PARSERS or parameter.default is parameter.empty:
            known = ", ".join(map(inspect.formatannotation, _PARSERS))
            raise TypeError(f"the option {name} needs a default, and one of these types: {known}")
        option = Option(name.replace("_", "-"), type_, option_text(parameter.default))
        options[option.name] = option
    return options
