"""Distinct names for the variables and the symbols of one function, wherever it becomes text."""

import itertools
import keyword
import re
from collections.abc import Hashable, Iterable

from baton import tir
from baton.relax.expr import Var


class Names:
    """Each name is an identifier in Python, and as close to its hint as that allows."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {*reserved, "min", "max", *keyword.kwlist}
        self._names: dict[Hashable, str] = {}

    def __call__(self, item: Var | tir.Var) -> str:
        if item not in self._names:
            self._names[item] = self.new(item.name_hint if isinstance(item, Var) else item.name)
        return self._names[item]

    def new(self, hint: str) -> str:
        stem = re.sub(r"\W", "_", hint, flags=re.ASCII)
        stem = stem if stem.isidentifier() else f"_{stem}"
        candidates = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(1)))
        self._taken.add(name := next(each for each in candidates if each not in self._taken))
        return name

    def alias(self, item: Var, other: Var) -> None:
        """Gives `item` the name of `other`."""
        self._names[item] = self(other)
