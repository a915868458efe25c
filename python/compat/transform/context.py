"""`PassContext`: the level, options and instruments under which passes run."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from baton.errors import OptionError
from baton.instrument import PassInstrument
from baton.nd import Device

_CONFIGS: dict[str, type] = {
    "relay.FuseOps.max_depth": int,
    "relay.ToMixedPrecision.keep_orig_output_dtype": bool,
    "relay.FuseOps.link_params": bool,
    "relax.backend.use_cuda_graph": bool,
    # Scripts often set these, which steer parts of TVM that Baton does not have.
    "relax.transform.apply_legalize_ops": bool,
    "relay.backend.use_auto_scheduler": bool,
    "relay.backend.use_meta_schedule": bool,
    "relay.fallback_device_type": int,
    "tir.disable_assert": bool,
    "tir.disable_vectorize": bool,
}

_entered: ContextVar[tuple[PassContext, ...]] = ContextVar("entered", default=())
_thread = threading.local()


class ConfigError(OptionError, AttributeError):
    """A context's `config` has an unknown key, or a value of the wrong type."""


def register_config(name: str, type_: type) -> None:
    """Let contexts have this key in their `config`."""
    _CONFIGS[name] = type_


class PassContext:
    """A context manager. An inner context inherits nothing from the outer one."""

    def __init__(
        self,
        opt_level: int = 2,
        required_pass: Iterable[str] | None = None,
        disabled_pass: Iterable[str] | None = None,
        instruments: Iterable[PassInstrument] | None = None,
        config: Mapping[str, Any] | None = None,
        trace: Callable[..., None] | None = None,
    ) -> None:
        self.opt_level = int(opt_level)
        self.required_pass = _names("required_pass", required_pass)
        self.disabled_pass = _names("disabled_pass", disabled_pass)
        self.instruments = _checked_instruments(instruments)
        self.config = _checked_config(config or {})
        self.trace = trace
        self._announced: Any = None  # the pass that `run_before_pass` was last called for

    @staticmethod
    def current() -> PassContext:
        if entered := _entered.get():
            return entered[-1]
        if not hasattr(_thread, "default"):
            _thread.default = PassContext()
        return _thread.default

    @staticmethod
    def list_configs() -> dict[str, dict[str, str]]:
        return {name: {"type": type_.__name__} for name, type_ in _CONFIGS.items()}

    def __enter__(self) -> PassContext:
        self._enter_instruments()
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])
        self._exit_instruments()

    def override_instruments(self, instruments: Iterable[PassInstrument] | None) -> None:
        """Exit the present instruments, and enter these."""
        new = _checked_instruments(instruments)
        self._exit_instruments()
        self.instruments = new
        self._enter_instruments()

    def _enter_instruments(self) -> None:
        for position, instrument in enumerate(instruments := self.instruments):
            try:
                instrument.enter_pass_ctx()
            except BaseException:
                self.instruments = []
                for entered in reversed(instruments[:position]):
                    entered.exit_pass_ctx()
                raise

    def _exit_instruments(self) -> None:
        try:
            for instrument in self.instruments:
                instrument.exit_pass_ctx()
        except BaseException:
            self.instruments = []
            raise

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"PassContext({fields})"


def build_config(
    opt_level: int = 2, *args: Any, fallback_device: Any = None, **kwargs: Any
) -> PassContext:
    """A `PassContext` of `required_pass`, `disabled_pass` and `trace`, after a fallback device."""
    message = "relay.build_config is the old name of transform.PassContext"
    warnings.warn(message, DeprecationWarning, stacklevel=2)
    if args and isinstance(args[0], Device | int | str):
        args = args[1:]
    named = dict(zip(("required_pass", "disabled_pass", "trace"), args, strict=False))
    return PassContext(opt_level, **named, **kwargs)


def _names(what: str, names: Iterable[str] | None) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"{what} must be a list of names, not one string")
    return list(names or ())


def _checked_instruments(instruments: Iterable[PassInstrument] | None) -> list[PassInstrument]:
    instruments = list(instruments or ())
    if wrong := [each for each in instruments if not isinstance(each, PassInstrument)]:
        raise TypeError(
            f"{wrong[0]!r} is not an instrument; decorate its class with pass_instrument"
        )
    return instruments


def _checked_config(config: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in config.items():
        if name not in _CONFIGS:
            raise ConfigError(f"unknown config option {name!r}; there are {', '.join(_CONFIGS)}")
        is_flag = _CONFIGS[name] is bool and isinstance(value, int) and value in (0, 1)
        if not is_flag and not isinstance(value, _CONFIGS[name]):
            raise ConfigError(
                f"{name} must be of the type {_CONFIGS[name].__name__}, not {value!r}"
            )
    return dict(config)
