"""Distinct names for the variables and the symbols of one function, wherever it becomes text."""

import keyword
import re
from collections import Counter
from collections.abc import Hashable, Iterable

from baton import tir
from baton.relax.expr import Var


class Names:
    """Each name is an identifier in Python, and as close to its hint as that allows."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {*reserved, "min", "max", *keyword.kwlist}
        self._names: dict[Hashable, str] = {}
        self._counts: Counter[str] = Counter()

    def __call__(self, item: Var | tir.Var) -> str:
        if item not in self._names:
            self._names[item] = self.new(item.name_hint if isinstance(item, Var) else item.name)
        return self._names[item]

    def new(self, hint: str) -> str:
        stem = re.sub(r"\W", "_", hint, flags=re.ASCII)
        name = stem = stem if stem.isidentifier() else f"_{stem}"
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def alias(self, item: Var, other: Var) -> None:
        """Gives `item` the name of `other`."""
        self._names[item] = self(other)
