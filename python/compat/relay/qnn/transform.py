"""The passes that turn QNN's operators into ordinary ones."""

from baton.expr.module import IRModule
from baton.relay import transform
from baton.transform import Pass, PassContext, PassInfo, Sequential
from baton.transform.builtin.qnn import (
    RequantizeConfig,
    canonicalizing_text,
    current_requantize_config,
)
from baton.transform.builtin.table import TYPES, users_attributes
from baton.transform.passes import DialectPass

__all__ = ["CanonicalizeOps", "Legalize"]

LEGALIZE_HOOK = "FTVMQnnLegalize"
CANONICALIZE_HOOK = "FTVMQnnCanonicalize"


def Legalize() -> Pass:
    """Run users' `FTVMQnnLegalize` hooks. Baton's kernels take all of QNN's dtypes as they are."""
    return transform.Legalize(LEGALIZE_HOOK)


def CanonicalizeOps() -> Pass:
    """Spell QNN's calls in ordinary operators, under the current `requantize_config`."""
    own = DialectPass(PassInfo(1, "QnnCanonicalizeOps", TYPES), lambda _: canonicalizing_text())
    if not users_attributes(CANONICALIZE_HOOK):
        return own
    return Sequential([transform.Legalize(CANONICALIZE_HOOK), own], name=own.info.name)


def with_users_choices(mod: IRModule) -> IRModule:
    """Both passes, if a hook or a `requantize_config` steers them.

    Otherwise the compiler and the interpreter take QNN's calls as they are.
    """
    has_hooks = any(map(users_attributes, (LEGALIZE_HOOK, CANONICALIZE_HOOK)))
    if not has_hooks and current_requantize_config() == RequantizeConfig():
        return mod
    with PassContext():
        return CanonicalizeOps()(Legalize()(mod))
