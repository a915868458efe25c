"""Layouts such as "NCHW16c": a capital is an axis, and `16c` is an inner block of 16 along C."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.errors import OptionError

_PART = re.compile(r"([A-Z])|([1-9]\d*)([a-z])")


@dataclass(frozen=True)
class Layout:
    """`letters` has one letter for each stored axis, and `blocks` the size of each block."""

    letters: str
    blocks: Mapping[str, int]

    @staticmethod
    def parse(text: str) -> "Layout":
        parts = _PART.findall(text)
        letters = "".join(axis or inner for axis, _, inner in parts)
        blocks = {inner.upper(): int(size) for _, size, inner in parts if inner}
        is_whole = "".join(map("".join, parts)) == text
        if not is_whole or len(set(letters)) != len(letters) or not set(blocks) <= set(letters):
            raise OptionError(f"{text!r} is not a layout")
        return Layout(letters, blocks)

    def __str__(self) -> str:
        return "".join(
            letter if letter.isupper() else f"{self.blocks[letter.upper()]}{letter}"
            for letter in self.letters
        )

    @property
    def axes(self) -> str:
        return "".join(filter(str.isupper, self.letters))

    def extents(self, shape: Sequence[Any]) -> dict[str, Any]:
        """The whole extent of each axis of a tensor that is stored with `shape`."""
        stored = dict(zip(self.letters, shape, strict=True))
        return {axis: stored[axis] * self.blocks.get(axis, 1) for axis in self.axes}

    def shape(self, extents: Mapping[str, Any]) -> tuple[Any, ...]:
        """The inverse of `extents`."""
        return tuple(
            extents[letter] // self.blocks.get(letter, 1)
            if letter.isupper()
            else self.blocks[letter.upper()]
            for letter in self.letters
        )

    def coordinates(self, index: Sequence[Any]) -> dict[str, Any]:
        """The position along each axis of the element at `index`, which may be symbolic."""
        stored = dict(zip(self.letters, index, strict=True))
        return {
            axis: stored[axis] * self.blocks[axis] + stored[axis.lower()]
            if axis in self.blocks
            else stored[axis]
            for axis in self.axes
        }

    def index(self, coordinates: Mapping[str, Any]) -> tuple[Any, ...]:
        """The inverse of `coordinates`."""

        def along(letter: str) -> Any:
            axis = letter.upper()
            if axis not in self.blocks:
                return coordinates[axis]
            outer, inner = divmod(coordinates[axis], self.blocks[axis])
            return outer if letter == axis else inner

        return tuple(map(along, self.letters))


def spatial_axes(rank: int) -> str:
    return "DHW"[3 - rank :]


def convert_layout(array: np.ndarray, source: str, destination: str) -> np.ndarray:
    """`array`, which is stored as `source` says, stored as `destination` says."""
    old, new = Layout.parse(source), Layout.parse(destination)
    extents = old.extents(array.shape)

    def paired(layout: Layout) -> list[str]:
        letters = (letter for axis in old.axes for letter in (axis, axis.lower()))
        return [letter for letter in letters if letter in layout.letters]

    sizes = dict(zip(new.letters, new.shape(extents), strict=True))
    array = array.transpose([old.letters.index(letter) for letter in paired(old)])
    array = array.reshape([sizes[letter] for letter in paired(new)])
    return array.transpose([paired(new).index(letter) for letter in new.letters])
