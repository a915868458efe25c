"""Config spaces, where AutoTVM's users look for them."""
# ruff: noqa: F401

from baton.tuning.knobs import AnnotateEntity, OtherOptionEntity, ReorderEntity, SplitEntity
from baton.tuning.space import (
    ConfigEntity,
    ConfigSpace,
    FallbackConfigEntity,
    InstantiationError,
)
