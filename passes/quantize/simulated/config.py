"""The settings of Relay's quantization flow."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum

from baton.errors import OptionError
from baton.expr.values import dtype_name

SIMULATED = "annotation.simulated_quantize"

_CHOICES = {
    "calibrate_mode": ("global_scale", "kl_divergence", "percentile"),
    "weight_scale": ("power2", "max"),
    "rounding": ("UPWARD", "TONEAREST"),
    "partition_conversions": ("disabled", "enabled", "fully_integral"),
}


class QAnnotateKind(IntEnum):
    IDENTITY = 0
    INPUT = 1
    WEIGHT = 2
    ACTIVATION = 3


@dataclass(frozen=True)
class QConfig:
    """Within a `with`, it is what `current_qconfig` gives."""

    nbit_input: int = 8
    nbit_weight: int = 8
    nbit_activation: int = 32
    dtype_input: str = "int8"
    dtype_weight: str = "int8"
    dtype_activation: str = "int32"
    calibrate_mode: str = "global_scale"
    global_scale: float = 8.0
    weight_scale: str = "power2"
    skip_dense_layer: bool = True
    skip_conv_layers: Sequence[int] | None = (0,)
    do_simulation: bool = False
    round_for_shift: bool = True
    debug_enabled_ops: Sequence[str] | None = None
    rounding: str = "UPWARD"
    calibrate_chunk_by: int = -1
    partition_conversions: str = "disabled"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if not 0 < self.global_scale < float("inf"):
            raise OptionError(f"global_scale must be positive, not {self.global_scale}")
        for kind in ("input", "weight", "activation"):
            bits, dtype = getattr(self, f"nbit_{kind}"), dtype_name(getattr(self, f"dtype_{kind}"))
            if not 2 <= bits <= 64:
                raise OptionError(f"nbit_{kind} must be from 2 to 64, not {bits}")
            if "int" not in dtype:
                raise OptionError(f"dtype_{kind} must be an integer type, not {dtype}")
            object.__setattr__(self, f"dtype_{kind}", dtype)
        if self.skip_conv_layers is not None:
            object.__setattr__(self, "skip_conv_layers", list(map(int, self.skip_conv_layers)))

    def get_nbit_by_kind(self, kind: int) -> int:
        return getattr(self, f"nbit_{QAnnotateKind(kind).name.lower()}")

    def get_dtype_by_kind(self, kind: int) -> str:
        return getattr(self, f"dtype_{QAnnotateKind(kind).name.lower()}")

    def __enter__(self) -> QConfig:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])


_entered: ContextVar[tuple[QConfig, ...]] = ContextVar("qconfigs", default=(QConfig(),))


def current_qconfig() -> QConfig:
    return _entered.get()[-1]
