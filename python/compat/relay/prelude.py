"""The standard data types, List, Option and Tree, and the functions on them."""

from baton.expr.module import IRModule
from baton.missing.hooks import ExplainsMissingMembers

__all__ = ["Prelude"]

# The older attributes for each type: its GlobalTypeVar, and then its constructors.
_TYPE_ATTRIBUTES = {
    "List": ("l", "cons", "nil"),
    "Option": ("optional", "some", "none"),
    "Tree": ("tree", "rose"),
}


class Prelude(ExplainsMissingMembers):
    """Adds the Prelude to `mod`, in place. Each function's GlobalVar is an attribute: `p.map`."""

    def __init__(self, mod: IRModule | None = None) -> None:
        self.mod = IRModule() if mod is None else mod
        self.load_prelude()

    def load_prelude(self) -> None:
        own = IRModule()
        own.import_from_std("prelude.rly")
        self.mod.update(own)
        for name in (key.name_hint for key in own.get_global_vars()):
            setattr(self, name, self.mod.get_global_var(name))
        for name, attributes in _TYPE_ATTRIBUTES.items():
            vars(self).update(zip(attributes, self.mod.get_type(name), strict=True))
