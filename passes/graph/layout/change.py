"""How a tensor's storage changes, and the plan for an op whose tensors change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from baton.ir.layout import Layout


@dataclass(frozen=True)
class Change:
    """A tensor that the program stores as `old` is to be stored as `new`."""

    old: Layout
    new: Layout

    def position(self, axis: int) -> int:
        """Where the stored axis `axis` goes. If it becomes blocked, where the outer part goes."""
        return self.new.letters.index(self.old.letters[axis])

    def block(self, axis: int) -> int | None:
        """The size of the new block along `axis`, if there is one."""
        return self.new.blocks.get(self.old.letters[axis])

    def keeps_whole(self, axis: int) -> bool:
        """Whether both layouts store `axis` in one piece."""
        return self.old.letters[axis].upper() not in {*self.old.blocks, *self.new.blocks}

    def without(self, axes: str) -> Change:
        """The change for what is left once these axes are gone."""
        return self._map(lambda layout: sublayout(layout, _except(layout.letters, axes)))

    def with_unit_extents(self, axes: str) -> Change:
        """The change for a tensor that has extent 1 along these axes, and so blocks of 1."""

        def shrink(layout: Layout) -> Layout:
            blocks = {axis: 1 if axis in axes else size for axis, size in layout.blocks.items()}
            return Layout(layout.letters, blocks)

        return self._map(shrink)

    def seen_as(self, old: Layout) -> Change | None:
        """The same change for an op that calls the axes by other names, if they correspond."""
        if len(old.letters) != len(self.old.letters):
            return None
        pairs = zip(self.old.letters, old.letters, strict=True)
        names = {mine: theirs.upper() for mine, theirs in pairs if mine.isupper()}
        table = str.maketrans(names | {a.lower(): b.lower() for a, b in names.items()})

        def rename(layout: Layout) -> Layout:
            blocks = {names[axis]: size for axis, size in layout.blocks.items()}
            return Layout(layout.letters.translate(table), blocks)

        return self._map(rename) if rename(self.old) == old else None

    def _map(self, function: Callable[[Layout], Layout]) -> Change:
        return Change(function(self.old), function(self.new))


@dataclass(frozen=True)
class Plan:
    """A change for each tensor that an op takes or gives, counting a tuple's fields one by one.

    A tensor stays as it is if it has None, or lies past the end of the list.
    """

    operands: Sequence[Change | None]
    results: Sequence[Change | None]
    attrs: dict[str, Any] = field(default_factory=dict)  # those that change


def sublayout(layout: Layout, letters: str) -> Layout:
    blocks = {axis: size for axis, size in layout.blocks.items() if axis.lower() in letters}
    return Layout(letters, blocks)


def _except(letters: str, axes: str) -> str:
    return "".join(letter for letter in letters if letter.upper() not in axes)
