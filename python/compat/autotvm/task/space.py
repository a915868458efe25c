"""Config spaces, where AutoTVM's users look for them."""

from baton.tuning.knobs import AnnotateEntity, OtherOptionEntity, ReorderEntity, SplitEntity
from baton.tuning.space import (
    ConfigEntity,
    ConfigSpace,
    FallbackConfigEntity,
    InstantiationError,
)

__all__ = [
    "AnnotateEntity",
    "ConfigEntity",
    "ConfigSpace",
    "FallbackConfigEntity",
    "InstantiationError",
    "OtherOptionEntity",
    "ReorderEntity",
    "SplitEntity",
]
