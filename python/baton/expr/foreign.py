"""What a second language, such as Relax, provides to share `IRModule` and structural equality."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

from mlir import ir

from baton.expr.values import DictAttrs
from baton.support.discovery import lazy_names

RELAX_MODULE = "relax.module"
"""On a module of the dialect that was written from Relax: the module's own attributes."""


FOREIGN_OPERATORS: dict[str, Any] = {}
"""The operators of other languages, by name, for `Op.get`."""


class Numbering(Protocol):
    def __call__(self, variable: Hashable, binds: bool = False) -> Hashable:
        """A variable's token: its number from where it is bound, and else its identity."""


class Foreign:
    """A node of another language than Relay."""

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        """For structural equality: a token for the node itself, and then its parts."""
        raise NotImplementedError

    @staticmethod
    def call(callee: Any, args: Sequence[Any]) -> Any:
        """A call in this language, which is what calling a GlobalVar on its nodes gives."""
        raise NotImplementedError

    def same_as(self, other: object) -> bool:
        return self is other

    def __deepcopy__(self, memo: object) -> Any:
        return self


class ForeignFunction(Foreign):
    """A global function of another language. A module's functions are all of one language."""

    attrs: DictAttrs
    struct_info: Any

    @staticmethod
    def module_to_dialect(
        functions: Mapping[str, Any], attrs: DictAttrs, context: ir.Context | None
    ) -> ir.Module:
        raise NotImplementedError

    @staticmethod
    def module_text(functions: Mapping[str, Any], attrs: DictAttrs) -> str:
        raise NotImplementedError


# Serves `from_relax_marks`, the reader of such a module.
__getattr__ = lazy_names(__name__)
