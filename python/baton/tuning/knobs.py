"""The kinds of knob, and the choices that each offers."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from baton.errors import OptionError, UnsupportedError


class _Choice:
    def apply(self, *_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(
            "a knob has no apply; give its size, perm or anns to a stage's tile, parallel, "
            "reorder or vectorize, as docs/tuning.md shows"
        )


@dataclass
class SplitEntity(_Choice):
    """Tile sizes, outermost first. The first is -1, for whatever is left."""

    tag: ClassVar = "sp"
    size: Sequence[int]


@dataclass
class ReorderEntity(_Choice):
    tag: ClassVar = "re"
    perm: Sequence[int]


@dataclass
class AnnotateEntity(_Choice):
    tag: ClassVar = "an"
    anns: Sequence[str]


@dataclass
class OtherOptionEntity:
    tag: ClassVar = "ot"
    val: Any


type Entity = SplitEntity | ReorderEntity | AnnotateEntity | OtherOptionEntity

ENTITIES: dict[str, Callable[[Any], Entity]] = {
    kind.tag: kind for kind in (SplitEntity, ReorderEntity, AnnotateEntity, OtherOptionEntity)
}


def value_of(entity: Entity) -> Any:
    (value,) = vars(entity).values()
    return value


@dataclass(frozen=True, eq=False)
class Axis:
    """A loop to split or reorder. One that a split gives has no fixed extent."""

    extent: int | None = None

    @staticmethod
    def of(source: Any) -> "Axis":
        """From an extent, or from an axis of `te`."""
        if isinstance(source, Axis):
            return source
        return Axis(operator.index(getattr(source, "extent", source)))


@dataclass(frozen=True)
class Knob:
    """`extent` is that of the axis, for a split."""

    entities: Sequence[Entity]
    extent: int | None = None

    def __len__(self) -> int:
        return len(self.entities)

    def __getitem__(self, position: int) -> Entity:
        return self.entities[position]


def divisors(number: int) -> list[int]:
    small = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def splits(
    extent: int,
    policy: str,
    num_outputs: int,
    max_factor: int | None = None,
    filter: Callable[[SplitEntity], bool] | None = None,
    no_tail: bool | None = None,
    candidate: Sequence[Sequence[int]] = (),
) -> list[SplitEntity]:
    policy = "factors" if policy == "all" else policy  # its name until 2019
    powers = [1 << n for n in range(extent.bit_length())]
    offers = {"factors": divisors(extent), "power2": powers, "candidate": []}
    offers["verbose"] = sorted({*offers["factors"], *powers})
    factors = [n for n in _by_policy("a split", offers, policy) if n <= (max_factor or n)]

    def fitting(count: int, room: int) -> Iterator[list[int]]:
        if count == 0:
            yield []
            return
        for innermost in (n for n in factors if n <= room):
            yield from ([*rest, innermost] for rest in fitting(count - 1, room // innermost))

    if policy == "candidate":
        if any(len(size) != num_outputs for size in candidate):
            raise OptionError(f"each candidate of this split must have {num_outputs} sizes")
        sizes = [list(size) for size in candidate]
    else:
        is_exact = policy == "factors" if no_tail is None else no_tail
        inner = fitting(num_outputs - 1, extent)
        sizes = [[-1, *each] for each in inner if not is_exact or extent % math.prod(each) == 0]
    return [entity for entity in map(SplitEntity, sizes) if not filter or filter(entity)]


def orders(
    axes: Sequence[Any], policy: str, candidate: Sequence[Sequence[Any]] = ()
) -> list[ReorderEntity]:
    # An axis of `te` overloads `==`.
    positions = {id(axis): position for position, axis in enumerate(axes)}
    offers = {
        "identity": [range(len(axes))],
        "all": itertools.permutations(range(len(axes))),
        "candidate": ([positions[id(axis)] for axis in order] for order in candidate),
    }
    return [ReorderEntity(list(order)) for order in _by_policy("a reordering", offers, policy)]


def markings(count: int, policy: str) -> list[AnnotateEntity]:
    """At most one axis is vectorised."""
    offers = {
        "try_unroll": ("none", "unroll"),
        "try_vec": ("none", "vec"),
        "try_unroll_vec": ("none", "unroll", "vec"),
    }
    every = itertools.product(_by_policy("an annotation", offers, policy), repeat=count)
    return [AnnotateEntity(list(each)) for each in every if each.count("vec") <= 1]


def _by_policy(what: str, offers: dict[str, Any], policy: str) -> Any:
    if policy not in offers:
        raise OptionError(f"the policy of {what} is one of {', '.join(offers)}, not {policy!r}")
    return offers[policy]
